//! `--timeout`: waits for the current count, and notices when the desired one is taken back.

use std::time::Duration;

use serde_json::Value;

use super::preflight::Known;
use super::request::{Chosen, ScaleError};
use crate::analysis::decode::{self, Node};
use crate::analysis::model::{FieldPath, ScalePath, ScaleState};
use crate::analysis::workload::following::{Counts, Following};
use crate::cluster::wait::{self, Look};
use crate::cluster::{Connection, Progress};
use crate::output::terminal;

/// The field managers that now own the desired count.
pub(super) fn writer(object: &Value, known: &Known) -> String {
    let path = known
        .spec
        .clone()
        .unwrap_or_else(|| ScalePath::Spec.usual_path());
    let managers: Vec<String> = decode::writers(object, &path.segments())
        .into_iter()
        .map(|writer| writer.manager)
        .collect();
    if managers.is_empty() {
        "a writer that left no record".to_owned()
    } else {
        managers.join(" and ")
    }
}

/// From `/scale`, or from the object for an account that may only write `/scale`.
async fn counts(
    connection: &Connection,
    chosen: &Chosen,
    known: &Known,
) -> Result<ScaleState, ScaleError> {
    match (
        chosen.scale_client(connection).read().await,
        &known.spec,
        &known.status,
    ) {
        (Err(error), Some(spec), Some(status)) if error.is_denial() => {
            let object: Value = connection.get(&chosen.address()).await?;
            let count = |path: &FieldPath| {
                object
                    .at(&path.segments())
                    .and_then(Node::integer)
                    .unwrap_or_default()
            };
            Ok(ScaleState {
                desired: count(spec),
                current: count(status),
                selector: String::new(),
            })
        }
        (Ok(scale), ..) => Ok(scale.state()),
        (Err(error), ..) => Err(ScaleError::CannotWait(error.to_string())),
    }
}

pub(super) async fn until_current(
    connection: &Connection,
    chosen: &Chosen,
    known: &Known,
    wanted: i64,
    timeout: Duration,
) -> Result<(), ScaleError> {
    if let Some(cause) = known.dead_status.as_ref().filter(|_| wanted != 0) {
        return Err(ScaleError::CannotWait(cause.clone()));
    }
    let (progress, mut last) = (terminal::spinner(), None);
    let followed = wait::until(timeout, async || {
        let ScaleState {
            desired, current, ..
        } = counts(connection, chosen, known).await?;
        if desired != wanted {
            let object = connection.get(&chosen.address()).await.unwrap_or_default();
            return Err(ScaleError::Reverted {
                count: desired,
                writer: writer(&object, known),
            });
        }
        if Counts::without_pods(wanted, Some(current)).following() == Following::Done {
            return Ok(Look::Met(()));
        }
        if last.replace(current) != Some(current) {
            let line = format!("waiting for {chosen}: the current count is {current} of {wanted}");
            if progress.is_hidden() {
                terminal::say(line)
            } else {
                progress.status(&line)
            }
        }
        Ok(Look::NotYet(current))
    });
    match followed.await? {
        Look::Met(()) => Ok(()),
        Look::NotYet(current) => Err(ScaleError::TimedOut {
            current,
            waited: timeout,
        }),
    }
}

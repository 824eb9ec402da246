//! `--timeout`: waits for the current count, and notices when the desired one is taken back.

use std::time::Duration;

use serde_json::Value;

use super::preflight::CountPaths;
use super::request::{Chosen, ScaleError};
use crate::analysis::decode::{self, Node};
use crate::analysis::model::{FieldPath, ScalePath};
use crate::analysis::workload::following::{Counts, Following};
use crate::cluster::wait::{self, Look};
use crate::cluster::{Connection, Progress};
use crate::output::terminal;

/// The field managers that now own the desired count.
pub(super) fn writer(object: &Value, paths: &CountPaths) -> String {
    let path = paths.spec.clone().unwrap_or(ScalePath::Spec.usual_path());
    let writers = decode::writers(object, &path.segments()).into_iter();
    let managers = Vec::from_iter(writers.map(|writer| writer.manager));
    if managers.is_empty() {
        "a writer that left no record".to_owned()
    } else {
        managers.join(" and ")
    }
}

/// The desired and the current count: from `/scale`, or from the object for an account that may
/// only write `/scale`.
async fn counts(
    connection: &Connection,
    chosen: &Chosen,
    paths: &CountPaths,
) -> Result<[i64; 2], ScaleError> {
    let scale = chosen.scale_client(connection).read().await;
    match (scale.map(|scale| scale.state()), &paths.spec, &paths.status) {
        (Err(error), Some(spec), Some(status)) if error.is_denial() => {
            let object: Value = connection.get(&chosen.address()).await?;
            let count = |path: &FieldPath| object.at(&path.segments()).and_then(Node::integer);
            Ok([spec, status].map(|path| count(path).unwrap_or_default()))
        }
        (Ok(scale), ..) => Ok([scale.desired, scale.current]),
        (Err(error), ..) => Err(ScaleError::CannotWait(error.to_string())),
    }
}

pub(super) async fn until_current(
    connection: &Connection,
    chosen: &Chosen,
    paths: &CountPaths,
    wanted: i64,
    timeout: Duration,
) -> Result<(), ScaleError> {
    if let (Some(cause), 1..) = (&paths.status_fault, wanted) {
        return Err(ScaleError::CannotWait(cause.clone()));
    }
    let (progress, mut last) = (terminal::spinner(), None);
    let followed = wait::until(timeout, async || {
        let [desired, current] = counts(connection, chosen, paths).await?;
        if desired != wanted {
            let object = connection.get(&chosen.address()).await.unwrap_or_default();
            return Err(ScaleError::Reverted {
                count: desired,
                writer: writer(&object, paths),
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

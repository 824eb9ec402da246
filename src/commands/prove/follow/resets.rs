//! Watches every write to an object for one that changes the count and is not ours. A look now and
//! then misses one that an HPA or the next step writes over.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::Target;
use crate::analysis::decode::{self, Node};
use crate::analysis::model::{Failure, FieldPath, Listing};
use crate::cluster::{ApiError, Connection, FIELD_MANAGER};

/// The field managers of the steps, and of their HPA.
const OURS: [&str; 2] = [FIELD_MANAGER, "kube-controller-manager"];
const WATCH_SECONDS: u64 = 300;
const RETRY_AFTER: Duration = Duration::from_millis(500);

/// It watches until dropped.
pub(crate) struct Resets {
    seen: mpsc::UnboundedReceiver<Failure>,
    _watch: JoinSet<()>,
}

impl Resets {
    pub(crate) async fn from_now_on(
        target: &Target<'_>,
        path: FieldPath,
    ) -> Result<Self, ApiError> {
        let (sender, seen) = mpsc::unbounded_channel();
        let (connection, listing) = (
            target.connection.apart(),
            target.beside(target.resource.clone()),
        );
        let watch = watch(connection, listing, target.read().await?, path, sender);
        Ok(Self {
            seen,
            _watch: JoinSet::from_iter([watch]),
        })
    }

    /// The first that has not been given yet.
    pub(crate) fn next(&mut self) -> Option<Failure> {
        self.seen.try_recv().ok()
    }
}

async fn watch(
    connection: Connection,
    listing: Listing,
    mut last: Value,
    path: FieldPath,
    resets: mpsc::UnboundedSender<Failure>,
) {
    let mut version = (&last).string_at(&["metadata", "resourceVersion"]);
    loop {
        if let Ok(mut events) = connection.watch(&listing, &version, WATCH_SECONDS).await {
            loop {
                let object = match events.next().await {
                    Ok(Some((_, object))) => object,
                    Ok(None) => break,
                    // The version may be too old, so the next watch starts from the present.
                    Err(_) => break version.clear(),
                };
                version = (&object).string_at(&["metadata", "resourceVersion"]);
                if object["metadata"]["uid"] == last["metadata"]["uid"] {
                    let _ = reset(&last, &object, &path).map(|it| resets.send(it));
                    last = object;
                }
            }
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
}

fn reset(before: &Value, after: &Value, path: &FieldPath) -> Option<Failure> {
    let segments = path.segments();
    let [wrote, found] = [before, after].map(|it| it.at(&segments).and_then(Value::as_i64));
    let writers = decode::writers(after, &segments).into_iter();
    let writers = Vec::from_iter(writers.map(|writer| writer.manager));
    let is_tracked = !after.items_at(&["metadata", "managedFields"]).is_empty();
    // A Scale leaves a zero out, so one that is written through it has no manager.
    let is_ours = writers.is_empty() && found == Some(0)
        || writers.iter().any(|it| OURS.contains(&it.as_str()));
    (wrote != found && is_tracked && !is_ours).then_some(Failure::Reverted {
        wrote: wrote?,
        found,
        writers,
    })
}

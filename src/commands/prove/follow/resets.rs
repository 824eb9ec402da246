//! Watches every write to an object for one that changes the count and is not ours. A look now and
//! then misses one that an HPA or the next step writes over.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::Target;
use crate::analysis::decode::{self, Node};
use crate::analysis::model::{Failure, FieldPath, Listing};
use crate::cluster::{ApiError, Connection};

/// The field manager of the steps' HPA, which may stop at a count on its way.
const HPA: &str = "kube-controller-manager";
const WATCH_SECONDS: u64 = 300;
const RETRY_AFTER: Duration = Duration::from_millis(500);

struct Change {
    from: i64,
    to: Option<i64>,
    writers: Vec<String>,
}

/// It watches until dropped.
pub(crate) struct Resets {
    seen: mpsc::UnboundedReceiver<Change>,
    /// The counts that were asked for, and whose write has not been seen yet. The field's managers
    /// would not do: the server records none for a scale to or from zero.
    expected: VecDeque<i64>,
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
            expected: VecDeque::new(),
            _watch: JoinSet::from_iter([watch]),
        })
    }

    /// For before each write, and each move of the HPA.
    pub(crate) fn expect(&mut self, count: i64) {
        self.expected.push_back(count);
    }

    /// The first that has not been given yet.
    pub(crate) fn next(&mut self) -> Option<Failure> {
        loop {
            let Change { from, to, writers } = self.seen.try_recv().ok()?;
            match self.expected.iter().position(|&count| Some(count) == to) {
                Some(index) => drop(self.expected.drain(..=index)),
                None if writers.iter().any(|it| it == HPA) => {}
                None => {
                    return Some(Failure::Reverted {
                        wrote: from,
                        found: to,
                        writers,
                    });
                }
            }
        }
    }
}

async fn watch(
    connection: Connection,
    listing: Listing,
    mut last: Value,
    path: FieldPath,
    changes: mpsc::UnboundedSender<Change>,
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
                    let _ = change(&last, &object, &path).map(|it| changes.send(it));
                    last = object;
                }
            }
        }
        tokio::time::sleep(RETRY_AFTER).await;
    }
}

fn change(before: &Value, after: &Value, path: &FieldPath) -> Option<Change> {
    let segments = path.segments();
    let [from, to] = [before, after].map(|it| it.at(&segments).and_then(Value::as_i64));
    let writers = decode::writers(after, &segments).into_iter();
    (from != to).then_some(Change {
        from: from?,
        to,
        writers: writers.map(|writer| writer.manager).collect(),
    })
}

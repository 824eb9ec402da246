//! Catches the other writer of a count in the act. `managedFields` names it only until the HPA's
//! next write.

use std::time::Duration;

use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::decode::WantedFields;
use crate::analysis::model::{Item, Listing, ObjectKey, ScalePath, Writer};
use crate::cluster::{Connection, Progress};

/// For how many seconds it waits. That is a little more than one sync of the HPA.
const PATIENCE: u8 = 20;

/// `None` at once, unless an HPA of the subject is in a quick fight with a writer that has no name.
pub(super) async fn catch<'a>(
    connection: &Connection,
    cx: &'a Context<'a>,
    target: &ScaleTarget<'a>,
    progress: &dyn Progress,
) -> Option<(ObjectKey, Writer)> {
    cx.repeats(target)
        .filter(|it| it.pause <= PATIENCE.into())?;
    let (key, field) = (
        target.autoscaler.target_key(),
        target.scaled(cx)?.field(ScalePath::Spec)?,
    );
    if field.writers.is_empty() || target.rival(field).is_some() {
        return None;
    }
    progress.status("watching for the other writer of the count");
    let listing = Listing {
        resource: cx.preferred(&key.kind)?.clone(),
        namespace: key.namespace.clone(),
        name: None,
    };
    let fields = WantedFields::of(&cx.inventory.crds);
    let watching = async {
        let mut changes = connection
            .watch(&listing, "0", PATIENCE.into())
            .await
            .ok()?;
        loop {
            let (_, object) = changes.next().await.ok()??;
            if let Some(Item::Object(object)) =
                connection.decode(&object, &listing.resource, &fields)
                && object.meta.key() == key
                && let Some(writer) = object.field(&field.path).and_then(|it| target.rival(it))
            {
                return Some(writer.clone());
            }
        }
    };
    let writer = tokio::time::timeout(Duration::from_secs(PATIENCE.into()), watching).await;
    Some((key, writer.ok()??))
}

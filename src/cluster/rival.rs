//! Catches the other writer of a count in the act. `managedFields` names it only until the HPA's
//! next write.

use std::time::Duration;

use super::scanner::Scanner;
use crate::analysis::context::Context;
use crate::analysis::decode::WantedFields;
use crate::analysis::hpa::rival_of;
use crate::analysis::model::{Autoscaler, FieldPath, Item, Listing, ObjectKey, Rival, ScalePath};

/// For how many seconds it waits. That is a little more than one sync of the HPA.
const PATIENCE: u8 = 20;

/// A quick fight with a writer that has no name.
struct Fight {
    listing: Listing,
    target: ObjectKey,
    path: FieldPath,
    autoscaler: Autoscaler,
    hpa: Autoscaler,
    times: i64,
}

fn fight_of<'a>(cx: &'a Context<'a>, subject: &ObjectKey) -> Option<Fight> {
    let mut horizontal = cx.targets.iter().filter(|it| it.autoscaler.is_horizontal());
    let found = horizontal.find(|it| it.concerns(subject))?;
    let repeats = cx.repeats(found).filter(|it| it.pause <= PATIENCE.into())?;
    let (target, field) = (
        found.autoscaler.target_key(),
        found.scaled?.field(ScalePath::Spec)?,
    );
    if field.writers.is_empty() || found.rival(field).is_some() {
        return None;
    }
    Some(Fight {
        listing: Listing::within(
            cx.preferred(&target.kind)?.clone(),
            target.namespace.as_deref(),
        ),
        target,
        path: field.path.clone(),
        autoscaler: found.autoscaler.clone(),
        hpa: found.hpa?.clone(),
        times: repeats.times,
    })
}

impl Scanner<'_> {
    /// It only puts a name to the writer, so only a single answer waits for that.
    pub(super) async fn catch_rival(&mut self) -> Option<()> {
        let subject = self.scope.subject()?;
        let fight = self.with_context(|cx, _| fight_of(cx, &subject))?;
        self.progress
            .status("watching for the other writer of the count");
        let (connection, fields) = (self.connection, WantedFields::of(&self.inventory.crds));
        let watching = async {
            let mut changes = connection
                .watch(&fight.listing, "0", PATIENCE.into())
                .await
                .ok()?;
            loop {
                let (_, object) = changes.next().await.ok()??;
                if let Some(Item::Object(object)) =
                    connection.decode(&object, &fight.listing.resource, &fields)
                    && object.meta.key() == fight.target
                    && let Some(field) = object.field(&fight.path)
                    && let Some(writer) = rival_of(&fight.autoscaler, &fight.hpa, field)
                {
                    return Some(writer.clone());
                }
            }
        };
        let writer = tokio::time::timeout(Duration::from_secs(PATIENCE.into()), watching)
            .await
            .ok()??;
        self.facts.rivals.insert(
            fight.target,
            Rival {
                writer,
                times: fight.times,
            },
        );
        Some(())
    }
}

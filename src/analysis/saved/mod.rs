//! The file of `why --save`: a `List` of what an answer read, with a record of how it was read.

mod cut;
mod record;
mod secrets;

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::analysis::model::{ApiKind, GroupKind, Inventory, Item, Origin, Problem, Secrets};
use record::Record;

pub(crate) use cut::{CutDown, pod_spec_of};
pub(crate) use record::{Question, RECORD, RecordError};

/// The whole file. `objects` are those of the inventory, in every version that was read.
pub(crate) fn list(inventory: &Inventory, mut objects: Vec<CutDown>, question: Question) -> Value {
    let known = HashSet::<_>::from_iter(
        inventory
            .metas()
            .map(|it| (it.namespace.as_deref(), &*it.kind.kind, &*it.name)),
    );
    let kinds = kinds_in_use(inventory);
    // The warnings of a namespace speak of all else that runs there, and a cluster has many CRDs.
    let matters = |item: &Item| match item {
        Item::Event(event) => known.contains(&event.subject()) || event.is_about_a_node_claim(),
        Item::Crd(crd) => kinds.contains(&crd.kind),
        _ => true,
    };
    let names = HashSet::<&str>::from_iter(
        known
            .iter()
            .flat_map(|(namespace, _, name)| namespace.iter().copied().chain([*name])),
    );
    let private = objects.iter().flat_map(|it| &it.private);
    let secrets = Secrets::from_iter(private.filter(|value| !names.contains(value.as_str())));
    objects.retain(|it| matters(&it.item));
    let counts = counts(objects.iter().map(|it| &it.item));
    let record = Record::new(inventory, &kinds, counts, question).into_item();
    let mut items =
        Value::from_iter(std::iter::once(record).chain(objects.into_iter().map(|it| it.object)));
    secrets::mask_messages(&mut items, &secrets);
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

/// The kinds of its objects, of their owners and of its autoscalers' targets.
fn kinds_in_use(inventory: &Inventory) -> HashSet<&GroupKind> {
    let own = inventory
        .metas()
        .flat_map(|meta| meta.owner.iter().map(|it| &it.kind).chain([&meta.kind]));
    let targets = inventory.autoscalers.iter().map(|it| &it.target.kind);
    own.chain(targets)
        .chain(inventory.asked.iter().map(|it| &it.kind))
        .collect()
}

fn counts<'i>(items: impl Iterator<Item = &'i Item>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item.meta().kind.to_string()).or_default() += 1;
    }
    counts
}

/// The record in a dump, with the name of its file.
pub(crate) struct Saved {
    pub(crate) file: String,
    record: Record,
}

impl Saved {
    /// The latest first.
    pub(crate) fn all_in(inventory: &Inventory) -> Result<Vec<Self>, RecordError> {
        let all = inventory.records.iter().map(|it| {
            let file = it.meta.origin.file_name().unwrap_or_default().to_owned();
            Ok(Self {
                record: Record::read(it)?,
                file,
            })
        });
        let mut all = all.collect::<Result<Vec<_>, _>>()?;
        all.sort_by_key(|it| std::cmp::Reverse(it.record.time));
        Ok(all)
    }

    pub(crate) fn question(&self) -> &Question {
        &self.record.question
    }

    /// What kept its question from being answered, such as a name that was not found.
    pub(crate) fn problems(&self) -> &[Problem] {
        &self.record.problems
    }

    /// Makes of the file's objects the inventory that the cluster gave.
    pub(crate) fn restore(&self, mut dump: Inventory) -> Inventory {
        let (problems, not_checked) = (
            std::mem::take(&mut dump.problems),
            std::mem::take(&mut dump.not_checked),
        );
        let mut items = Vec::from_iter(dump.into_items());
        for meta in items.iter_mut().map(Item::meta_mut) {
            (meta.origin, meta.at) = (Origin::Cluster, None);
        }
        let present = counts(items.iter());
        // Where objects were taken out of the file, it no longer shows that there were no others.
        let is_whole = |kind: &GroupKind| {
            let name = kind.to_string();
            ApiKind::CRD.is(kind) || present.get(&name) == self.record.counts.get(&name)
        };
        let mut inventory = self.record.to_inventory(is_whole);
        inventory.problems.extend(problems);
        inventory.not_checked.extend(not_checked);
        inventory.extend(items);
        inventory
    }
}

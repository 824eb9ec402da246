//! What each round of reading looks for.
//!
//! The first round reads the CRDs that declare scale, and the consumers. Later rounds read what
//! those refer to, until nothing new is referred to.

use std::collections::BTreeSet;

use super::sniff::{self, Head, Pattern};
use crate::analysis::consumers;
use crate::analysis::decode::{TypeMeta, WantedFields};
use crate::analysis::model::{ApiKind, GroupKind, Inventory, Load};
use crate::analysis::rules::loads;

#[derive(Debug)]
pub(super) struct Wants {
    pub(super) first: bool,

    kinds: BTreeSet<GroupKind>,
    /// The groups whose CRDs are wanted although they do not scale.
    groups: BTreeSet<String>,
    /// A role or an admission rule matters only if it names one of these.
    plurals: BTreeSet<String>,
    kind_entries: Pattern,
    pub(super) fields: WantedFields,
}

/// What earlier rounds have read.
#[derive(Debug, Default)]
pub(super) struct Had {
    kinds: BTreeSet<GroupKind>,
    groups: BTreeSet<String>,
}

fn is_rule_set(kind: &GroupKind) -> bool {
    Load::of(kind).is_some_and(Load::is_about_types)
}

impl Wants {
    fn new(
        first: bool,
        kinds: BTreeSet<GroupKind>,
        groups: BTreeSet<String>,
        inventory: &Inventory,
    ) -> Self {
        Self {
            first,

            kind_entries: Pattern::kinds(kinds.iter().map(|kind| kind.kind.as_str())),
            kinds,
            groups,
            plurals: inventory
                .crds
                .iter()
                .map(|crd| crd.plural.clone())
                .collect(),
            fields: WantedFields::of(&inventory.crds),
        }
    }

    pub(super) fn first() -> Self {
        let kinds = consumers::kinds().map(|kind| kind.group_kind());
        Self::new(
            true,
            kinds.collect(),
            BTreeSet::new(),
            &Inventory::default(),
        )
    }

    /// What the inventory refers to and no round has read. `named` are CRDs that are wanted anyway.
    pub(super) fn next(inventory: &Inventory, named: &[String], had: &mut Had) -> Option<Self> {
        let targets = inventory
            .autoscalers
            .iter()
            .map(|autoscaler| &autoscaler.target.kind);
        let metas = inventory
            .pods
            .iter()
            .map(|pod| &pod.meta)
            .chain(inventory.objects.iter().map(|object| &object.meta));
        let owners = metas.filter_map(|meta| Some(&meta.owner.as_ref()?.kind));
        let referred: BTreeSet<GroupKind> = targets.chain(owners).cloned().collect();

        let scalable: Vec<_> = inventory
            .crds
            .iter()
            .filter(|crd| crd.means_to_scale())
            .collect();
        let mut kinds: BTreeSet<GroupKind> = scalable.iter().map(|crd| crd.kind.clone()).collect();
        kinds.extend(
            referred
                .iter()
                .filter(|kind| !consumers::has_kind(kind))
                .cloned(),
        );
        let has_consumers = !inventory.autoscalers.is_empty() || !inventory.pdbs.is_empty();
        let matters = |load: &Load| {
            if load.is_about_types() {
                !scalable.is_empty()
            } else {
                has_consumers
            }
        };
        kinds.extend(
            loads()
                .filter(matters)
                .flat_map(Load::kinds)
                .map(ApiKind::group_kind),
        );
        let mut groups: BTreeSet<String> = referred
            .into_iter()
            .filter(|kind| !kind.is_built_in())
            .map(|kind| kind.group)
            .collect();
        groups.extend(
            named
                .iter()
                .filter_map(|name| Some(name.split_once('.')?.1.to_owned())),
        );
        // An object is judged by every copy of its CRD, also by one that does not scale.
        groups.extend(
            inventory
                .objects
                .iter()
                .map(|object| &object.meta.kind)
                .filter(|kind| !kind.is_built_in())
                .map(|kind| kind.group.clone()),
        );

        kinds.retain(|kind| had.kinds.insert(kind.clone()));
        groups.retain(|group| had.groups.insert(group.clone()));
        (!kinds.is_empty() || !groups.is_empty())
            .then(|| Self::new(false, kinds, groups, inventory))
    }

    pub(super) fn takes_object(&self, of: &TypeMeta) -> bool {
        self.kinds.contains(&of.kind)
    }

    pub(super) fn takes_group(&self, group: &str) -> bool {
        self.groups.contains(group)
    }

    /// Whether a document with this head is worth fetching again from its file.
    pub(super) fn may_want(&self, head: &Head) -> bool {
        match head {
            Head::Crd { group: Some(group) } => self.groups.contains(&**group),
            Head::Crd { group: None } => !self.groups.is_empty(),
            Head::Kind(name) => self.kinds.iter().any(|kind| kind.kind == **name),
            Head::Unclear => true,
        }
    }

    /// Whether a document is worth parsing.
    pub(super) fn may_be_in(&self, head: &Head, text: &[u8]) -> bool {
        let is_definition =
            || matches!(head, Head::Crd { .. }) || sniff::contains(text, "ResourceDefinition");
        if self.first
            && (sniff::may_declare_scale(text) && is_definition()
                || !matches!(head, Head::Crd { .. }) && sniff::has_scale_paths(text))
        {
            return true;
        }
        let has_crd =
            || self.groups.iter().any(|group| sniff::contains(text, group)) && is_definition();
        let has = |kind: &GroupKind| {
            sniff::contains(text, &kind.kind)
                && sniff::contains(text, &kind.group)
                && (!is_rule_set(kind)
                    || self
                        .plurals
                        .iter()
                        .any(|plural| sniff::contains(text, plural)))
        };
        self.may_want(head)
            && match head {
                Head::Crd { .. } => has_crd(),
                Head::Kind(name) => self
                    .kinds
                    .iter()
                    .any(|kind| kind.kind == **name && has(kind)),
                Head::Unclear => {
                    has_crd() || self.kind_entries.is_in(text) && self.kinds.iter().any(has)
                }
            }
    }
}

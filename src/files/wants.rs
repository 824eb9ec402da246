//! What each round of reading looks for.
//!
//! The first round reads the CRDs that declare scale, and the consumers. Later rounds read what
//! those refer to, until nothing new is referred to.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use super::sniff::{self, Contents, Names};
use crate::analysis::consumers;
use crate::analysis::decode::{TypeMeta, WantedFields};
use crate::analysis::model::{ApiKind, GroupKind, Inventory, KINDS, Load, WELL_KNOWN};
use crate::analysis::rules::loads;
use crate::analysis::validation::takes_kind;

#[derive(Debug)]
pub(super) struct Wants {
    pub(super) first: bool,
    /// A dump is read whole. Its first round takes all but custom objects, and its second those.
    pub(super) is_of_dump: bool,
    kinds: BTreeSet<GroupKind>,
    /// The same without their groups, each with whether it is only ever a role or an admission rule.
    kind_names: HashMap<String, bool>,
    /// The groups whose CRDs are wanted although they do not scale.
    groups: BTreeSet<String>,
    /// The kinds of the markers that name no group. Their CRDs are wanted in one round, whatever the group.
    marked: BTreeSet<String>,
    takes_marked: bool,
    /// A role or an admission rule matters only if it names one of these.
    plurals: HashSet<Box<[u8]>>,
    pub(super) fields: WantedFields,
}

/// What earlier rounds have read.
#[derive(Debug, Default)]
pub(super) struct Had {
    kinds: BTreeSet<GroupKind>,
    marked: bool,
    groups: BTreeSet<String>,
}

fn is_rule_set(kind: &GroupKind) -> bool {
    Load::of(kind).is_some_and(Load::is_about_types)
}

/// Whether a CRD says which fields of such an object are kept.
fn needs_its_crd(kind: &GroupKind) -> bool {
    !kind.is_built_in()
        && !consumers::has_kind(kind)
        && Load::of(kind).is_none_or(|it| it == Load::NodePools)
}

impl Wants {
    fn new(
        first: bool,
        kinds: BTreeSet<GroupKind>,
        groups: BTreeSet<String>,
        inventory: &Inventory,
    ) -> Self {
        let mut kind_names = HashMap::new();
        for kind in &kinds {
            *kind_names.entry(kind.kind.clone()).or_insert(true) &= is_rule_set(kind);
        }
        Self {
            first,
            is_of_dump: false,
            kind_names,
            kinds,
            groups,
            marked: inventory
                .markers
                .iter()
                .filter(|it| it.group.is_none())
                .map(|it| it.kind.clone())
                .collect(),
            takes_marked: false,
            plurals: inventory
                .crds
                .iter()
                .map(|crd| crd.plural.as_bytes().into())
                .collect(),
            fields: WantedFields::of(&inventory.crds),
        }
    }

    pub(super) fn first() -> Self {
        let kinds = consumers::kinds()
            .chain([ApiKind::SCALED_JOB])
            .map(|kind| kind.group_kind());
        Self::new(
            true,
            kinds.collect(),
            BTreeSet::new(),
            &Inventory::default(),
        )
    }

    pub(super) fn all_but_custom_objects() -> Self {
        Self {
            is_of_dump: true,
            ..Self::first()
        }
    }

    pub(super) fn custom_objects(crds: &Inventory) -> Self {
        Self {
            is_of_dump: true,
            ..Self::new(false, BTreeSet::new(), BTreeSet::new(), crds)
        }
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
        let referred: HashSet<&GroupKind> = targets.chain(owners).collect();
        let referred: Vec<GroupKind> = referred.into_iter().cloned().collect();

        let scalable: Vec<_> = inventory
            .crds
            .iter()
            .filter(|crd| crd.means_to_scale())
            .collect();
        let mut kinds: BTreeSet<GroupKind> = scalable.iter().map(|crd| crd.kind.clone()).collect();
        kinds.extend(
            referred
                .iter()
                .filter(|kind| !consumers::has_rows(kind))
                .cloned(),
        );
        let has_consumers = !inventory.autoscalers.is_empty() || !inventory.pdbs.is_empty();
        let has_saved = inventory
            .autoscalers
            .iter()
            .any(|it| it.meta.origin.is_stored());
        let matters = |load: &Load| match load {
            _ if load.is_about_types() => !scalable.is_empty(),
            // The first round has read them.
            Load::ScaledJobs => false,
            Load::Authentications => {
                !inventory.autoscalers.is_empty() || !inventory.scaled_jobs.is_empty()
            }
            Load::Events(_) | Load::Usage | Load::MetricsServers => has_saved,
            _ if load.is_about_placement() => has_saved,
            _ if load.is_about_room() => !inventory.autoscalers.is_empty(),
            _ => has_consumers,
        };
        kinds.extend(
            loads()
                .filter(matters)
                .flat_map(Load::kinds)
                .map(ApiKind::group_kind),
        );
        // A selector may take the pods of any of them.
        let workloads = KINDS.iter().filter(|it| it.makes_pods && has_consumers);
        kinds.extend(workloads.map(ApiKind::group_kind));
        let with_templates = WELL_KNOWN
            .iter()
            .filter(|known| known.has_template && has_consumers);
        kinds.extend(with_templates.map(|known| known.kind.group_kind()));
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
        groups.extend(inventory.markers.iter().filter_map(|it| it.group.clone()));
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
        let wants = Self::new(false, kinds, groups, inventory);
        let takes_marked = !wants.marked.is_empty() && !std::mem::replace(&mut had.marked, true);
        (!wants.kinds.is_empty() || !wants.groups.is_empty() || takes_marked).then_some(Self {
            takes_marked,
            ..wants
        })
    }

    pub(super) fn takes_object(&self, of: &TypeMeta) -> bool {
        match self.is_of_dump {
            true => self.first != needs_its_crd(&of.kind),
            false => self.kinds.contains(&of.kind),
        }
    }

    pub(super) fn takes_crd(&self, kind: &GroupKind) -> bool {
        match self.marked.contains(&kind.kind) {
            _ if self.is_of_dump => self.first,
            true => self.takes_marked,
            false => self.groups.contains(&kind.group),
        }
    }

    /// Whether a kind of this name is wanted, or its list, and whether only as a role or the like.
    fn kind_named(&self, name: &str) -> Option<bool> {
        let of_members = || self.kind_names.get(name.strip_suffix("List")?);
        self.kind_names.get(name).or_else(of_members).copied()
    }

    fn may_want_crds(&self, contents: &Contents) -> bool {
        let is_wanted = |groups: &Names| groups.may_have(|group| self.groups.contains(group));
        !self.groups.is_empty() && contents.defines.as_ref().is_some_and(is_wanted)
    }

    /// Whether a document is worth fetching again from its file.
    pub(super) fn may_want(&self, contents: &Contents) -> bool {
        self.may_want_crds(contents)
            || self.takes_marked && contents.defines.is_some()
            || contents
                .kinds
                .may_have(|name| self.kind_named(name).is_some())
    }

    /// Whether a document may have a CRD, or something that is wanted.
    pub(super) fn concerns(&self, contents: &Contents, text: &[u8]) -> bool {
        contents.defines.is_some() || self.may_be_in(contents, text)
    }

    /// Whether a document is worth parsing.
    pub(super) fn may_be_in(&self, contents: &Contents, text: &[u8]) -> bool {
        let may_scale = || {
            if contents.defines.is_some() {
                sniff::may_declare_scale(text)
            } else {
                sniff::has_scale_paths(text)
                    || sniff::contains(text, "ResourceDefinition") && sniff::may_declare_scale(text)
            }
        };
        let names_a_type =
            LazyCell::new(|| sniff::words(text).any(|word| self.plurals.contains(word)));
        let is_wanted = |name: &str| {
            self.kind_named(name)
                .is_some_and(|is_rule_set| !is_rule_set || *names_a_type)
        };
        let may_have_objects = || match contents.kinds {
            Names::Among(_) => contents
                .kinds
                .may_have(|name| is_wanted(name) || self.first && takes_kind(name)),
            Names::Any => sniff::words(text)
                .filter_map(|word| str::from_utf8(word).ok())
                .any(is_wanted),
        };
        self.first && may_scale()
            || self.may_want_crds(contents)
            || self.takes_marked
                && contents.defines.is_some()
                && self.marked.iter().any(|kind| sniff::contains(text, kind))
            || may_have_objects()
    }
}

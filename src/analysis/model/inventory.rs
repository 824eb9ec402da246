//! Everything that the rules look at, whether it came from files or from a cluster.

use std::sync::Arc;

use super::{
    Autoscaler, ClusterFacts, Crd, FileCounts, Fragment, GroupKind, LiveTest, Meta, NotChecked,
    Object, Pdb, Pod, Problem, Proof, RuleSet,
};

/// One decoded object. Shared, so that a long-running watch can fill an inventory cheaply.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Item {
    Crd(Arc<Crd>),
    Object(Arc<Object>),
    Pod(Arc<Pod>),
    Autoscaler(Arc<Autoscaler>),
    Pdb(Arc<Pdb>),
    Role(Arc<RuleSet>),
    Admission(Arc<RuleSet>),
}

impl Item {
    pub(crate) fn meta(&self) -> &Meta {
        match self {
            Self::Crd(crd) => &crd.meta,
            Self::Object(object) => &object.meta,
            Self::Pod(pod) => &pod.meta,
            Self::Autoscaler(autoscaler) => &autoscaler.meta,
            Self::Pdb(pdb) => &pdb.meta,
            Self::Role(rules) | Self::Admission(rules) => &rules.meta,
        }
    }
}

/// A kustomize patch, with the kind and name of its target where they are known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Patched {
    pub(crate) kind: Option<String>,
    pub(crate) name: Option<String>,
    pub(crate) text: String,
}

/// Objects come in through [`Inventory::add`], which ties autoscalers to the kinds they mean.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inventory {
    pub(crate) crds: Vec<Arc<Crd>>,
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) objects: Vec<Arc<Object>>,
    pub(crate) pods: Vec<Arc<Pod>>,
    pub(crate) autoscalers: Vec<Arc<Autoscaler>>,
    pub(crate) pdbs: Vec<Arc<Pdb>>,
    pub(crate) roles: Vec<Arc<RuleSet>>,
    /// Admission webhooks and policies.
    pub(crate) admission_rules: Vec<Arc<RuleSet>>,
    pub(crate) patched: Vec<Patched>,
    /// What a cluster answered, if it is from one.
    pub(crate) cluster: Option<ClusterFacts>,
    /// How many files were read, if it is from files.
    pub(crate) files: Option<FileCounts>,
    pub(crate) proofs: Vec<Proof>,
    pub(crate) live_tests: Vec<LiveTest>,
    pub(crate) not_checked: Vec<NotChecked>,
    pub(crate) problems: Vec<Problem>,
}

impl Inventory {
    pub(crate) fn add(&mut self, item: Item) {
        match item {
            Item::Crd(crd) => {
                for autoscaler in &mut self.autoscalers {
                    respell_target(autoscaler, &crd.kind.group, &crd.kind.kind);
                }
                self.crds.push(crd);
            }
            Item::Object(object) => self.objects.push(object),
            Item::Pod(pod) => self.pods.push(pod),
            Item::Autoscaler(mut autoscaler) => {
                let custom = self
                    .crds
                    .iter()
                    .map(|crd| (&*crd.kind.group, &*crd.kind.kind));
                for (group, kind) in GroupKind::SCALABLE.into_iter().chain(custom) {
                    respell_target(&mut autoscaler, group, kind);
                }
                self.autoscalers.push(autoscaler);
            }
            Item::Pdb(pdb) => self.pdbs.push(pdb),
            Item::Role(role) => self.roles.push(role),
            Item::Admission(admission) => self.admission_rules.push(admission),
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        let (crds, autoscalers) = (other.crds.into_iter(), other.autoscalers.into_iter());
        crds.map(Item::Crd)
            .chain(autoscalers.map(Item::Autoscaler))
            .for_each(|item| self.add(item));
        self.fragments.extend(other.fragments);
        self.objects.extend(other.objects);
        self.pods.extend(other.pods);

        self.pdbs.extend(other.pdbs);
        self.roles.extend(other.roles);
        self.admission_rules.extend(other.admission_rules);
        self.patched.extend(other.patched);
        self.not_checked.extend(other.not_checked);
        self.problems.extend(other.problems);
    }

    /// Whether a mutating webhook sees the CRD's objects, and so may fill in what they leave out.
    pub(crate) fn is_mutated(&self, crd: &Crd) -> bool {
        let mut webhooks = self
            .admission_rules
            .iter()
            .filter(|admission| admission.meta.kind.kind == "MutatingWebhookConfiguration");
        webhooks.any(|admission| admission.naming(&crd.kind.group, &crd.plural).is_some())
    }

    /// Whether some overlay may set `field` on the object, so that its manifest is not the whole of it.
    pub(crate) fn is_patched(&self, meta: &Meta, field: &str) -> bool {
        self.patched.iter().any(|patched| {
            patched.text.contains(field)
                && patched
                    .kind
                    .as_ref()
                    .is_none_or(|kind| *kind == meta.kind.kind)
                && patched.name.as_ref().is_none_or(|name| *name == meta.name)
        })
    }
}

/// Gives a target that names this kind in lower case the kind's real name. Scale clients take
/// that one other spelling.
fn respell_target(autoscaler: &mut Arc<Autoscaler>, group: &str, kind: &str) {
    let written = &autoscaler.target.kind;
    if written.group == group && written.kind == kind.to_lowercase() && autoscaler.is_horizontal() {
        kind.clone_into(&mut Arc::make_mut(autoscaler).target.kind.kind);
    }
}

impl FromIterator<Item> for Inventory {
    fn from_iter<I: IntoIterator<Item = Item>>(items: I) -> Self {
        let mut inventory = Self::default();
        items.into_iter().for_each(|item| inventory.add(item));
        inventory
    }
}

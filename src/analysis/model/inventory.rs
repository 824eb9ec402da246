//! Everything that the rules look at, whether it came from files or from a cluster.

use std::sync::Arc;

use super::{
    Autoscaler, ClusterFacts, Crd, Fragment, GroupKind, Meta, NotChecked, Object, Pdb, Pod,
    Problem, RuleSet,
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
    /// `None` for files.
    pub(crate) cluster: Option<ClusterFacts>,
    pub(crate) not_checked: Vec<NotChecked>,
    pub(crate) problems: Vec<Problem>,
}

impl Inventory {
    pub(crate) fn add(&mut self, item: Item) {
        match item {
            Item::Crd(crd) => self.crds.push(crd),
            Item::Object(object) => self.objects.push(object),
            Item::Pod(pod) => self.pods.push(pod),
            Item::Autoscaler(autoscaler) => self.autoscalers.push(autoscaler),
            Item::Pdb(pdb) => self.pdbs.push(pdb),
            Item::Role(role) => self.roles.push(role),
            Item::Admission(admission) => self.admission_rules.push(admission),
        }
    }

    pub(crate) fn append(&mut self, other: Self) {
        self.crds.extend(other.crds);
        self.fragments.extend(other.fragments);
        self.objects.extend(other.objects);
        self.pods.extend(other.pods);
        self.autoscalers.extend(other.autoscalers);
        self.pdbs.extend(other.pdbs);
        self.roles.extend(other.roles);
        self.admission_rules.extend(other.admission_rules);
        self.patched.extend(other.patched);
        self.not_checked.extend(other.not_checked);
        self.problems.extend(other.problems);
    }

    /// Gives each target that is named by its kind in lower case the kind's real name. Scale
    /// clients take that one other spelling. Call it once the CRDs and autoscalers are in.
    pub(crate) fn respell_targets(&mut self) {
        for autoscaler in self
            .autoscalers
            .iter_mut()
            .filter(|autoscaler| autoscaler.is_horizontal())
        {
            let written = &autoscaler.target.kind;
            let custom = self
                .crds
                .iter()
                .map(|crd| (crd.kind.group.as_str(), crd.kind.kind.as_str()));
            let mut kinds = GroupKind::SCALABLE.into_iter().chain(custom);
            if let Some((_, kind)) = kinds.find(|(group, kind)| {
                *group == written.group && kind.to_lowercase() == written.kind
            }) {
                kind.clone_into(&mut Arc::make_mut(autoscaler).target.kind.kind);
            }
        }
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

//! Resolves each consumer's target as that consumer does.

use std::cell::OnceCell;

use crate::analysis::crd::{Copies, Definition};
use crate::analysis::decode::is_placeholder;
use crate::analysis::headroom::Reach;
use crate::analysis::keda::Delegates;
use crate::analysis::lookup::Lookup;
use crate::analysis::model::{
    ApiKind, Autoscaler, GroupKind, Link, Meta, Object, ObjectKey, ScalePath, Selector, Workloads,
};
use crate::analysis::workload::Scaled;

#[derive(Clone, Debug)]
pub(crate) enum TargetType<'a> {
    /// The copies of its CRD that count.
    Custom(Copies<'a>),
    /// Served with no CRD that can be seen: built in, aggregated, or hidden by RBAC.
    Other {
        scales: bool,
    },
    Missing,
    Unchecked(String),
}

impl<'a> TargetType<'a> {
    pub(crate) fn of(lookup: &Lookup<'a>, kind: &GroupKind, user: &Meta) -> Self {
        let copies = lookup.copies(kind, user);
        let is_patched = |copy: &&Definition<'_>| {
            lookup.has_fragment(&copy.crd.meta.name) && !copy.crd.meta.shares_file(user)
        };
        if copies.iter().any(|copy| {
            is_patched(copy)
                && copy
                    .preferred()
                    .is_none_or(|subresource| !subresource.faults().is_empty())
        }) {
            return Self::Unchecked(
                "a patch or template in the input changes how its CRD scales".to_owned(),
            );
        }
        if !copies.is_empty() {
            return Self::Custom(copies);
        }
        match lookup.cluster().map(|cluster| &cluster.discovery) {
            Some(discovery) => match (
                lookup.preferred(kind),
                discovery.dead_groups.get(&kind.group),
            ) {
                (Some(resource), _) => Self::Other {
                    scales: resource.has_scale,
                },
                (None, Some(reason)) => Self::Unchecked(reason.clone()),
                (None, None) => Self::Missing,
            },
            None if is_placeholder(&kind.to_string()) => {
                Self::Unchecked("its kind is a variable that has yet to be filled in".to_owned())
            }
            None if !kind.is_built_in() => {
                Self::Unchecked("its CRD is not in the input".to_owned())
            }
            None if ApiKind::of(kind).is_some() => Self::Other {
                scales: kind.is_scalable_workload(),
            },
            None => Self::Missing,
        }
    }

    fn is_reached(&self) -> bool {
        match self {
            Self::Custom(copies) => copies.iter().any(|copy| {
                copy.crd.namespaced
                    && copy.preferred().is_some_and(|subresource| {
                        subresource.working_path(ScalePath::Spec).is_some()
                    })
            }),
            Self::Other { scales } => *scales,
            Self::Missing => false,
            Self::Unchecked(_) => true,
        }
    }

    pub(crate) fn copies(&self) -> &[&'a Definition<'a>] {
        match self {
            Self::Custom(copies) => copies,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct ScaleTarget<'a> {
    pub(crate) autoscaler: &'a Autoscaler,
    /// The HPA that does the work: the autoscaler itself, or its delegate.
    pub(crate) hpa: Option<&'a Autoscaler>,
    pub(crate) type_info: TargetType<'a>,
    /// Whether the autoscaler gets as far as reading the target's `/scale`.
    pub(crate) reaches: bool,
    /// The target in a cluster, or the variant that stands nearest to the autoscaler.
    pub(crate) scaled: Option<Scaled<'a>>,
    /// Kept by [`Context::reach`](crate::analysis::context::Context::reach).
    pub(in crate::analysis) reach: OnceCell<Option<Box<Reach>>>,
}

impl<'a> ScaleTarget<'a> {
    pub(crate) fn all(lookup: &Lookup<'a>) -> Vec<Self> {
        let autoscalers = || {
            lookup
                .inventory
                .autoscalers
                .iter()
                .map(|autoscaler| &**autoscaler)
        };
        let delegates = Delegates::new(autoscalers());
        let target = |autoscaler: &'a Autoscaler| {
            let type_info = TargetType::of(lookup, &autoscaler.target.kind, &autoscaler.meta);
            let object = lookup.resolve(&autoscaler.target, &autoscaler.meta);
            Self {
                autoscaler,
                hpa: match autoscaler.consumer.delegate {
                    Some(_) => delegates.of(autoscaler),
                    None => autoscaler.is_horizontal().then_some(autoscaler),
                },
                reaches: type_info.is_reached(),
                type_info,
                scaled: object.map(|it| lookup.scaled(it)),
                reach: OnceCell::new(),
            }
        };
        let stands_alone = |hpa: &&'a Autoscaler| !hpa.meta.deleting && !delegates.is_one(hpa);
        autoscalers().filter(stands_alone).map(target).collect()
    }

    /// Whether the subject is this autoscaler, its HPA or its target.
    pub(crate) fn concerns(&self, subject: &ObjectKey) -> bool {
        self.autoscaler.meta.key() == *subject
            || self.hpa.is_some_and(|hpa| hpa.meta.key() == *subject)
            || self.autoscaler.target_key() == *subject
    }

    /// Whether the autoscaler knows the target as a built-in workload, and needs no `/scale` of it.
    pub(crate) fn is_known_by_kind(&self) -> bool {
        let kind = &self.autoscaler.target.kind;
        self.autoscaler.consumer.workloads == Workloads::ByKindAlone && kind.is_workload()
    }

    /// Whether it takes a custom kind for the built-in one of the same name.
    pub(crate) fn mistakes_kind(&self) -> bool {
        let kind = &self.autoscaler.target.kind;
        self.autoscaler.consumer.workloads == Workloads::ByKindAlone
            && !kind.is_built_in()
            && GroupKind::workload_called(&kind.kind).is_some()
    }

    /// Why nothing can be said of the target, if a variable stands for its kind.
    pub(crate) fn variable(&self) -> Option<&str> {
        match &self.type_info {
            TargetType::Unchecked(reason)
                if !self.autoscaler.meta.origin.is_live()
                    && is_placeholder(&self.autoscaler.target.kind.to_string()) =>
            {
                Some(reason)
            }
            _ => None,
        }
    }

    /// What the autoscaler's user sees when this link is broken.
    pub(crate) fn stops(&self, link: Link) -> &'static str {
        (self.autoscaler.consumer.stops)(link)
    }

    /// The object whose metrics and behavior count: the HPA, or until there is one the autoscaler.
    pub(crate) fn measurer(&self) -> &'a Autoscaler {
        let stored = self.hpa.filter(|hpa| hpa.meta.origin.is_stored());
        stored.unwrap_or(self.autoscaler)
    }

    pub(crate) fn object(&self) -> Option<&'a Object> {
        Some(self.scaled?.object)
    }

    pub(crate) fn selector(&self) -> Option<Selector> {
        self.scaled?.selector().usable()
    }
}

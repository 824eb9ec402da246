//! Resolves each consumer's target as that consumer does.

use super::{Context, Scaled};
use crate::analysis::model::{
    Autoscaler, Consumer, Definition, Finding, GroupKind, Meta, Object, Pdb, Pod, Reference,
    RuleId, ScaleSubresource, Selector, Severity,
};

/// The kinds of the core group and of the groups that hold workloads.
const BUILT_IN: [(&str, &str); 5] = [
    (
        "",
        "Binding ComponentStatus ConfigMap Endpoints Event LimitRange Namespace Node PersistentVolume \
          PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount",
    ),
    (
        "apps",
        "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet",
    ),
    ("autoscaling", "HorizontalPodAutoscaler"),
    ("batch", "CronJob Job"),
    ("policy", "PodDisruptionBudget"),
];

/// The built-in group that has this kind.
pub(super) fn built_in_group(kind: &str) -> Option<&'static str> {
    BUILT_IN
        .iter()
        .find(|(_, kinds)| kinds.split_whitespace().any(|known| known == kind))
        .map(|(group, _)| *group)
}

#[derive(Clone, Debug)]
pub(crate) enum TargetType<'a> {
    /// The copies of its CRD that count.
    Custom(Vec<&'a Definition<'a>>),
    /// Served with no CRD that can be seen: built in, aggregated, or hidden by RBAC.
    Other {
        scales: bool,
    },
    Missing,
    Unchecked(String),
}

impl<'a> TargetType<'a> {
    fn of(cx: &Context<'a>, kind: &GroupKind, user: &Meta) -> Self {
        let copies = cx.copies(kind, user);
        let is_patched = |copy: &&Definition<'_>| {
            let patches = cx.inventory.fragments.iter();
            !copy.crd.meta.shares_file(user)
                && patches
                    .filter_map(|patch| patch.crd.as_ref())
                    .any(|name| *name == copy.crd.meta.name)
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
        match cx.cluster().map(|cluster| &cluster.discovery) {
            Some(discovery) => match (
                discovery.preferred(kind),
                discovery.dead_groups.get(&kind.group),
            ) {
                (Some(resource), _) => Self::Other {
                    scales: resource.has_scale,
                },
                (None, Some(reason)) => Self::Unchecked(reason.clone()),
                (None, None) => Self::Missing,
            },
            None if !kind.is_built_in()
                || crate::analysis::decode::is_placeholder(&kind.to_string()) =>
            {
                Self::Unchecked("its CRD is not in the input".to_owned())
            }
            None if built_in_group(&kind.kind) == Some(&kind.group) => Self::Other {
                scales: kind.is_scalable_workload(),
            },
            None => Self::Missing,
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
pub(crate) struct Link<'a> {
    pub(crate) autoscaler: &'a Autoscaler,
    /// The HPA that does the work: the autoscaler itself, or a ScaledObject's own.
    pub(crate) hpa: Option<&'a Autoscaler>,
    pub(crate) target: TargetType<'a>,
    /// The target, or its variants; none when it was not seen.
    pub(crate) objects: Vec<&'a Object>,
}

impl<'a> Link<'a> {
    pub(super) fn all(cx: &Context<'a>) -> Vec<Self> {
        let autoscalers = || {
            cx.inventory
                .autoscalers
                .iter()
                .map(|autoscaler| &**autoscaler)
        };
        let keda: Vec<_> = autoscalers()
            .filter(|autoscaler| autoscaler.consumer == Consumer::Keda)
            .collect();
        let link = |autoscaler: &'a Autoscaler| Self {
            autoscaler,
            hpa: match autoscaler.consumer {
                Consumer::Hpa => Some(autoscaler),
                Consumer::Keda => autoscalers().find(|hpa| autoscaler.works_through(hpa)),
                _ => None,
            },
            target: TargetType::of(cx, &autoscaler.target.kind, &autoscaler.meta),
            objects: cx.resolve(&autoscaler.target, &autoscaler.meta),
        };
        let stands_alone = |hpa: &&Autoscaler| {
            !hpa.meta.deleting && !keda.iter().any(|owner| owner.works_through(hpa))
        };
        autoscalers().filter(stands_alone).map(link).collect()
    }

    /// A finding on the autoscaler, at its target, that stops it.
    pub(super) fn finding(&self, rule: RuleId, severity: Severity, message: String) -> Finding {
        let finding = Finding::new(rule, severity, &self.autoscaler.meta, message)
            .at(&self.autoscaler.target_at);
        let crd = self
            .target
            .copies()
            .first()
            .map(|copy| copy.crd.meta.name.clone());
        Finding { crd, ..finding }.breaks([self.autoscaler.consumer])
    }

    /// The finding, if the version in use gives it in every copy of the target's CRD.
    pub(super) fn check(
        &self,
        mut check: impl FnMut(&'a ScaleSubresource<'a>) -> Option<Finding>,
    ) -> Option<Finding> {
        super::for_all(self.target.copies(), |copy| {
            let subresource = copy.preferred()?;
            Some(check(subresource)?.of_version(&subresource.version.name))
        })
    }

    /// Whether the autoscaler gets as far as reading the target's `/scale`.
    pub(crate) fn reaches(&self) -> bool {
        match &self.target {
            TargetType::Custom(copies) => copies.iter().any(|copy| {
                copy.crd.namespaced
                    && copy.preferred().is_some_and(|subresource| {
                        subresource
                            .working_path(crate::analysis::model::Role::Spec)
                            .is_some()
                    })
            }),
            TargetType::Other { scales } => *scales,
            TargetType::Missing => false,
            TargetType::Unchecked(_) => true,
        }
    }

    /// The target in a cluster, or the variant that stands nearest to the autoscaler.
    pub(crate) fn object(&self) -> Option<&'a Object> {
        let own = &self.autoscaler.meta;
        let distance = |object: &&Object| (!object.meta.shares_file(own), !object.meta.meets(own));
        self.objects.iter().copied().min_by_key(distance)
    }

    pub(crate) fn scaled(&self, cx: &Context<'a>) -> Option<Scaled<'a>> {
        Some(cx.scaled(self.object()?))
    }

    pub(crate) fn selector(&self, cx: &Context<'a>) -> Option<Selector> {
        self.scaled(cx)?.selector().usable()
    }
}

/// A PDB that needs the desired count of one owner of its pods.
#[derive(Clone, Debug)]
pub(crate) struct Claim<'a> {
    pub(crate) pdb: &'a Pdb,
    pub(crate) owner: &'a Reference,
    /// One of the owner's pods that the PDB selects.
    pub(crate) pod: &'a Pod,
    pub(crate) target: TargetType<'a>,
}

impl<'a> Claim<'a> {
    pub(super) fn all(cx: &Context<'a>) -> Vec<Self> {
        let mut claims = Vec::new();
        for pdb in cx
            .inventory
            .pdbs
            .iter()
            .filter(|pdb| pdb.needs_scale.is_some())
        {
            let first = claims.len();
            let pods = pdb
                .selector
                .iter()
                .flat_map(|selector| cx.selected(&pdb.meta, selector));
            for (pod, owner) in pods.filter_map(|pod| Some((pod, pod.meta.owner.as_deref()?))) {
                if !claims
                    .iter()
                    .skip(first)
                    .any(|claim: &Self| claim.owner.same_object(owner))
                {
                    claims.push(Self {
                        pdb,
                        owner,
                        pod,
                        target: TargetType::of(cx, &owner.kind, &pdb.meta),
                    });
                }
            }
        }
        claims
    }
}

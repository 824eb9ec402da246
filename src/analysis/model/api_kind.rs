//! The kinds that are read without asking a cluster what it serves.

use super::GroupKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ApiKind {
    pub(crate) group: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) plural: &'static str,
}

impl ApiKind {
    pub(crate) const fn new(group: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self {
            group,
            kind,
            plural,
        }
    }

    pub(crate) fn is(&self, kind: &GroupKind) -> bool {
        kind.is(self.group, self.kind)
    }

    pub(crate) fn group_kind(&self) -> GroupKind {
        GroupKind::new(self.group, self.kind)
    }
}

/// What a rule can need, beside CRDs, their objects, and consumers with their targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Load {
    Pods,
    /// DaemonSets, Deployments and StatefulSets, also those that nothing names.
    Workloads,
    Events,
    /// What the metrics API has on each pod.
    Usage,
    LimitRanges,
    Roles,
    /// Admission webhooks and policies.
    Admission,
    /// Mutating admission policies.
    Mutation,
    /// What Argo CD and Flux are told to sync.
    Applications,
}

impl Load {
    pub(crate) const ALL: [Self; 9] = [
        Self::Pods,
        Self::Workloads,
        Self::Events,
        Self::Usage,
        Self::LimitRanges,
        Self::Roles,
        Self::Admission,
        Self::Mutation,
        Self::Applications,
    ];

    pub(crate) fn of(kind: &GroupKind) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|load| load.kinds().iter().any(|known| known.is(kind)))
    }

    pub(crate) fn kinds(self) -> &'static [ApiKind] {
        const RBAC: &str = "rbac.authorization.k8s.io";
        const ADMISSION: &str = "admissionregistration.k8s.io";
        const PODS: &[ApiKind] = &[ApiKind::new("", "Pod", "pods")];
        const WORKLOADS: &[ApiKind] = &[
            ApiKind::new("apps", "DaemonSet", "daemonsets"),
            ApiKind::new("apps", "Deployment", "deployments"),
            ApiKind::new("apps", "StatefulSet", "statefulsets"),
        ];
        const EVENTS: &[ApiKind] = &[ApiKind::new("", "Event", "events")];
        const USAGE: &[ApiKind] = &[ApiKind::new("metrics.k8s.io", "PodMetrics", "pods")];
        const LIMIT_RANGES: &[ApiKind] = &[ApiKind::new("", "LimitRange", "limitranges")];
        const ROLES: &[ApiKind] = &[
            ApiKind::new(RBAC, "ClusterRole", "clusterroles"),
            ApiKind::new(RBAC, "Role", "roles"),
        ];
        const WEBHOOKS_AND_POLICIES: &[ApiKind] = &[
            ApiKind::new(
                ADMISSION,
                "MutatingWebhookConfiguration",
                "mutatingwebhookconfigurations",
            ),
            ApiKind::new(
                ADMISSION,
                "ValidatingAdmissionPolicy",
                "validatingadmissionpolicies",
            ),
            ApiKind::new(
                ADMISSION,
                "ValidatingWebhookConfiguration",
                "validatingwebhookconfigurations",
            ),
        ];
        const MUTATION: &[ApiKind] = &[ApiKind::new(
            ADMISSION,
            "MutatingAdmissionPolicy",
            "mutatingadmissionpolicies",
        )];
        const APPLICATIONS: &[ApiKind] = &[
            ApiKind::new("argoproj.io", "Application", "applications"),
            ApiKind::new("argoproj.io", "ApplicationSet", "applicationsets"),
            ApiKind::new("helm.toolkit.fluxcd.io", "HelmRelease", "helmreleases"),
        ];
        match self {
            Self::Pods => PODS,
            Self::Mutation => MUTATION,
            Self::Applications => APPLICATIONS,
            Self::Workloads => WORKLOADS,
            Self::Events => EVENTS,
            Self::Usage => USAGE,
            Self::LimitRanges => LIMIT_RANGES,
            Self::Roles => ROLES,
            Self::Admission => WEBHOOKS_AND_POLICIES,
        }
    }

    /// Whether its objects speak of whole types. Otherwise they matter only near a consumer.
    pub(crate) fn is_about_types(self) -> bool {
        matches!(self, Self::Roles | Self::Admission | Self::Mutation)
    }

    /// Whether `scan` and `watch` list it. Events and usage are too many, so `why` reads those of
    /// its subject. In a cluster the objects themselves show what a LimitRange, a mutation or a sync did.
    pub(crate) fn is_scanned(self) -> bool {
        !matches!(
            self,
            Self::Events | Self::Usage | Self::LimitRanges | Self::Mutation | Self::Applications
        )
    }
}

//! Types that autoscalers often target, and whose CRD a user's repository seldom holds.

use super::{ApiKind, GroupKind};

pub(crate) struct WellKnown {
    pub(crate) kind: ApiKind,
    pub(crate) versions: &'static [&'static str],
    pub(crate) namespaced: bool,
    /// The desired count, the current count, and the selector if there is one.
    pub(crate) paths: &'static [&'static str],
    pub(crate) unset: Unset,
    /// The least count that its schema allows.
    pub(crate) minimum: Option<i64>,
    /// Whether it has `.spec.selector` and `.spec.template`, as a Deployment has.
    pub(crate) has_template: bool,
    /// What all this was read from.
    pub(crate) release: &'static str,
}

/// What comes of an object that leaves its count out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unset {
    Stays,
    /// The schema has a default of 1.
    Defaulted,
    /// Its controller or webhook sets the count.
    Filled,
    /// Its controller then goes by demand, and the count cannot be set later.
    ByDemand,
}

const USUAL: WellKnown = WellKnown {
    kind: ApiKind::new("", "", ""),
    versions: &["v1"],
    namespaced: true,
    paths: &[".spec.replicas", ".status.replicas", ".status.selector"],
    unset: Unset::Defaulted,
    minimum: None,
    has_template: false,
    release: "",
};

const KRUISE: WellKnown = WellKnown {
    versions: &["v1alpha1"],
    paths: &[
        ".spec.replicas",
        ".status.replicas",
        ".status.labelSelector",
    ],
    unset: Unset::Filled,
    has_template: true,
    release: "OpenKruise v1.9.0",
    ..USUAL
};

const PROMETHEUS: WellKnown = WellKnown {
    paths: &[".spec.shards", ".status.shards", ".status.selector"],
    release: "Prometheus Operator v0.93.0",
    ..USUAL
};

pub(crate) const WELL_KNOWN: &[WellKnown] = &[
    WellKnown {
        kind: ApiKind::new("argoproj.io", "Rollout", "rollouts"),
        versions: &["v1alpha1"],
        paths: &[".spec.replicas", ".status.HPAReplicas", ".status.selector"],
        unset: Unset::Filled,
        has_template: true,
        release: "Argo Rollouts v1.9.1",
        ..USUAL
    },
    WellKnown {
        kind: ApiKind::new("apps.kruise.io", "CloneSet", "clonesets"),
        ..KRUISE
    },
    WellKnown {
        kind: ApiKind::new("apps.kruise.io", "StatefulSet", "statefulsets"),
        versions: &["v1beta1", "v1alpha1"],
        ..KRUISE
    },
    WellKnown {
        kind: ApiKind::new(
            "leaderworkerset.x-k8s.io",
            "LeaderWorkerSet",
            "leaderworkersets",
        ),
        paths: &[
            ".spec.replicas",
            ".status.replicas",
            ".status.hpaPodSelector",
        ],
        minimum: Some(0),
        release: "LeaderWorkerSet v0.10.0",
        ..USUAL
    },
    WellKnown {
        kind: ApiKind::new(
            "opentelemetry.io",
            "OpenTelemetryCollector",
            "opentelemetrycollectors",
        ),
        versions: &["v1beta1", "v1alpha1"],
        paths: &[
            ".spec.replicas",
            ".status.scale.replicas",
            ".status.scale.selector",
        ],
        release: "OpenTelemetry Operator v0.158.0",
        ..USUAL
    },
    WellKnown {
        kind: ApiKind::new("monitoring.coreos.com", "Prometheus", "prometheuses"),
        ..PROMETHEUS
    },
    WellKnown {
        kind: ApiKind::new(
            "monitoring.coreos.com",
            "PrometheusAgent",
            "prometheusagents",
        ),
        versions: &["v1alpha1"],
        ..PROMETHEUS
    },
    WellKnown {
        kind: ApiKind::new("monitoring.coreos.com", "Alertmanager", "alertmanagers"),
        paths: USUAL.paths,
        unset: Unset::Stays,
        ..PROMETHEUS
    },
    WellKnown {
        kind: ApiKind::new("postgresql.cnpg.io", "Cluster", "clusters"),
        paths: &[".spec.instances", ".status.instances", ".status.selector"],
        minimum: Some(1),
        release: "CloudNativePG v1.30.0",
        ..USUAL
    },
    WellKnown {
        kind: ApiKind::new("postgresql.cnpg.io", "Pooler", "poolers"),
        paths: &[".spec.instances", ".status.instances"],
        release: "CloudNativePG v1.30.0",
        ..USUAL
    },
    WellKnown {
        kind: ApiKind::new("karpenter.sh", "NodePool", "nodepools"),
        namespaced: false,
        paths: &[".spec.replicas", ".status.nodes"],
        unset: Unset::ByDemand,
        minimum: Some(0),
        release: "Karpenter v1.14.1",
        ..USUAL
    },
];

impl WellKnown {
    pub(crate) fn of(kind: &GroupKind) -> Option<&'static Self> {
        WELL_KNOWN.iter().find(|known| known.kind.is(kind))
    }

    pub(crate) fn may_go_by_demand(kind: &GroupKind) -> bool {
        Self::of(kind).is_some_and(|known| known.unset == Unset::ByDemand)
    }

    pub(crate) fn fills_count(kind: &GroupKind) -> bool {
        Self::of(kind).is_some_and(|known| known.unset == Unset::Filled)
    }
}

//! The VerticalPodAutoscaler.

mod owners;
mod requests;
mod validation;

pub(crate) use owners::Climb;
pub(crate) use requests::Requests;
pub(crate) use validation::{API, validate};

use crate::analysis::decode::{self, Node, Shape, TargetDefaults};
use crate::analysis::model::{
    Account, ApiKind, Capability, Complaint, Consumer, ConsumerId, GroupKind, Item, Link, Meaning,
    Meta, Options, Recommendation, Resizing, UpdateMode, VersionUsed, Workloads,
};

pub(crate) static CONSUMER: Consumer = Consumer {
    id: ConsumerId::new("vpa"),
    name: "the VPA",
    column: Some("VPA"),
    kind: Some(ApiKind::VPA),
    needs: &[
        Capability::Read,
        Capability::Selector,
        Capability::Namespace,
    ],
    version: VersionUsed::Preferred,
    workloads: Workloads::ByKindAlone,
    accounts: &[
        Account::AddOn("vpa-recommender"),
        Account::Applier("vpa-admission-controller", UpdateMode::Initial),
        Account::Applier("vpa-updater", UpdateMode::Running),
    ],
    delegate: None,
    below_top_owner: Some(
        "the VPA accepts only the topmost owner that scales, and reports ConfigUnsupported",
    ),
    stops: |_| "the VPA finds no pods, and recommends nothing",
    meaning,
};

fn meaning(kind: &str, status: &str, _reason: &str) -> Meaning {
    let recommends = kind == "RecommendationProvided";
    Meaning {
        question: recommends
            .then_some("has it worked out requests? It says nothing of whether pods get them"),
        vouches_for: recommends.then_some(Link::Metrics),
        complaint: match (kind, status) {
            ("ConfigUnsupported", "True") => Some(Complaint::Other),
            ("NoPodsMatched", "True") => Some(Complaint::NoPods),
            _ => None,
        },
        signal: None,
    }
}

pub(super) fn decode<'a>(node: impl Node<'a>, meta: Meta, _version: &str) -> Option<Item> {
    let mut vpa = decode::autoscaler(
        node,
        meta,
        &CONSUMER,
        "targetRef",
        TargetDefaults::default(),
    )?;
    // It knows a workload by its kind, under an old apiVersion or none.
    if let Some(workload) =
        GroupKind::workload_called(&vpa.target.kind.kind).filter(|_| vpa.target.kind.is_built_in())
    {
        vpa.target.kind = workload;
    }
    vpa.options = Some(Box::new(Options {
        resizing: Some(resizing(node)),
        ..Options::default()
    }));
    if let Some(status) = &mut vpa.status {
        let containers = node.items_at(&["status", "recommendation", "containerRecommendations"]);
        status.recommendations = containers.into_iter().flat_map(recommendations).collect();
        status.recommends_since = node
            .condition("RecommendationProvided")
            .and_then(|it| it.time_at(&["lastTransitionTime"]));
    }
    Some(Item::Autoscaler(vpa.into()))
}

const RESOURCES: [&str; 2] = ["cpu", "memory"];

fn resizing<'a, N: Node<'a>>(node: N) -> Resizing {
    // Without quotes, YAML reads `Off` as false.
    let is_off = |mode: Option<N>| {
        matches!(
            mode.map(Node::shape),
            Some(Shape::Text("Off") | Shape::Bool(false))
        )
    };
    let policy = |policy: N| {
        let resources = match policy.get("controlledResources") {
            _ if is_off(policy.get("mode")) => Vec::new(),
            Some(named) => named.strings_at(&[]),
            None => RESOURCES.map(str::to_owned).into(),
        };
        (policy.string_at(&["containerName"]), resources)
    };
    let mode = node.at(&["spec", "updatePolicy", "updateMode"]);
    Resizing {
        mode: match mode.and_then(Node::text) {
            _ if is_off(mode) => UpdateMode::Off,
            Some("Initial") => UpdateMode::Initial,
            _ => UpdateMode::Running,
        },
        least_pods: node.count_at(&["spec", "updatePolicy", "minReplicas"]),
        policies: node
            .items_at(&["spec", "resourcePolicy", "containerPolicies"])
            .into_iter()
            .map(policy)
            .collect(),
        created: node.time_at(&["metadata", "creationTimestamp"]),
    }
}

fn recommendations<'a>(container: impl Node<'a>) -> impl Iterator<Item = Recommendation> {
    RESOURCES.into_iter().filter_map(move |resource| {
        let quantity = |key| container.at(&[key, resource])?.quantity();
        let amount = quantity("target")?;
        Some(Recommendation {
            container: container.string_at(&["containerName"]),
            resource,
            amount,
            uncapped: quantity("uncappedTarget").unwrap_or(amount),
            lower: quantity("lowerBound"),
            upper: quantity("upperBound"),
        })
    })
}

//! KEDA's ScaledObject. KEDA moves the count between 0 and 1, and an HPA of its own does the rest.

mod activation;
mod cron;
mod delegates;
mod formula;
mod jobs;
mod trigger_metadata;
mod triggers;
mod validation;

pub(crate) use activation::{activation_threshold, thresholds_in_words};
pub(crate) use delegates::Delegates;
pub(crate) use jobs::{JobScaler, scaled_job};
pub(crate) use triggers::TRIGGER_FAILED;
pub(crate) use validation::{
    SCALED_JOB_API, SCALED_OBJECT_API, validate_scaled_job, validate_scaled_object,
};

use crate::analysis::decode::{self, Node, TargetDefaults};
use crate::analysis::hpa;
use crate::analysis::model::{
    Account, ApiKind, Bound, Capability, Complaint, Consumer, ConsumerId, Direction, Extent,
    Fallback, Goal, Item, Link, Meaning, Meta, Metric, MetricSource, Options, Pause, Signal,
    VersionUsed, Workloads,
};

pub(crate) static CONSUMER: Consumer = Consumer {
    id: ConsumerId::new("keda"),
    name: "KEDA",
    // It would repeat the HPA's.
    column: None,
    kind: Some(ApiKind::SCALED_OBJECT),
    needs: &[
        Capability::Read,
        Capability::Write,
        Capability::CurrentCount,
        Capability::Selector,
        Capability::Namespace,
        Capability::Zero,
    ],
    version: VersionUsed::PreferredIfNamedIsServed,
    workloads: Workloads::Directly,
    accounts: &[Account::AddOn("keda-operator")],
    delegate: Some(&hpa::CONSUMER),
    below_top_owner: None,
    stops,
    meaning,
};

fn stops(link: Link) -> &'static str {
    match link {
        Link::Selector => {
            "KEDA moves the count between 0 and 1, and its HPA gets InvalidSelector and never goes \
             higher"
        }
        _ => "KEDA cannot use the target, and the ScaledObject is not Ready",
    }
}

fn meaning(kind: &str, status: &str, reason: &str) -> Meaning {
    let question = match kind {
        "Ready" => "has KEDA accepted it, and do its triggers answer? It says nothing of its HPA",
        "Active" => "does a trigger have work for the target?",
        "HPAActive" => "can its HPA work out a count?",
        _ => "",
    };
    Meaning {
        question: Some(question).filter(|question| !question.is_empty()),
        vouches_for: (kind == "Ready").then_some(Link::Controller),
        complaint: match (kind, status, reason) {
            ("Ready", "False", _) => Some(Complaint::Other),
            ("Ready", _, "PartialTriggerError") => Some(Complaint::SomeTriggers),
            ("Fallback", "True", _) => Some(Complaint::Fallback),
            // It passes on the reason of its HPA.
            ("HPAActive", "False", _) => Some(hpa::complaint(reason)),
            _ => None,
        },
        signal: match (kind, status, reason) {
            ("Active", "True", _) => Some(Signal::Active),
            ("Active", "False", "ScalerCooldown") => Some(Signal::CoolingDown),
            ("Active", "False", _) => Some(Signal::Inactive),
            _ => None,
        },
    }
}

pub(super) fn decode<'a>(node: impl Node<'a>, meta: Meta, _version: &str) -> Option<Item> {
    let defaults = TargetDefaults {
        api_version: "apps/v1",
        kind: "Deployment",
    };
    let mut found = decode::autoscaler(node, meta, &CONSUMER, "scaleTargetRef", defaults)?;
    let triggers = node.items_at(&["spec", "triggers"]);
    found.metrics = triggers.into_iter().map(trigger).collect();
    found.maximum = decode::bound(node, "maxReplicaCount", Some(100));
    // CPU and memory cannot wake a workload, so with nothing else KEDA never goes to zero.
    let wakes = !found.metrics.iter().all(Metric::is_resource);
    found.minimum = decode::bound(node, "minReplicaCount", Some(0)).map(|low| Bound {
        value: low.value.max(i64::from(!wakes)),
        ..low
    });
    found.delegate = own_hpa(node, &found.meta);
    found.options = Some(Box::new(Options {
        behavior: node
            .at(&[
                "spec",
                "advanced",
                "horizontalPodAutoscalerConfig",
                "behavior",
            ])
            .map(hpa::behavior),
        idle: decode::bound(node, "idleReplicaCount", None),
        fallback: node.at(&["spec", "fallback"]).and_then(fallback),
        activation: Some(activation::decode(node, wakes)),
        pauses: pauses(node),
        ..Options::default()
    }));
    if let Some(status) = &mut found.status {
        let health = node.entries_at(&["status", "health"]).into_iter();
        let failing = health.filter(|(_, health)| health.text_at(&["status"]) == Some("Failing"));
        status.failing_triggers = failing.map(|(name, _)| name.to_owned()).collect();
    }
    Some(Item::Autoscaler(found.into()))
}

fn fallback<'a>(written: impl Node<'a>) -> Option<Fallback> {
    let count = written.count_at(&["replicas"]);
    match written.text_at(&["behavior"]) {
        Some("currentReplicas") => Some(Fallback::Current),
        Some("currentReplicasIfHigher") => count.map(Fallback::AtLeast),
        Some("currentReplicasIfLower") => count.map(Fallback::AtMost),
        Some("scalingModifiers") => Some(Fallback::Formula),
        _ => count.map(Fallback::Static),
    }
}

/// The text of an annotation that is a switch. Whatever does not plainly say no turns it on.
fn switch<'a>(written: impl Node<'a>) -> (String, bool) {
    const NO: [&str; 6] = ["0", "f", "F", "false", "False", "FALSE"];
    let text = written
        .text()
        .map_or_else(|| written.to_json().to_string(), str::to_owned);
    let is_on = !NO.contains(&text.as_str());
    (text, is_on)
}

fn pauses<'a>(node: impl Node<'a>) -> Vec<Pause> {
    let switches = [
        ("autoscaling.keda.sh/paused-replicas", None),
        ("autoscaling.keda.sh/paused", Some(Extent::Whole)),
        (
            "autoscaling.keda.sh/paused-scale-out",
            Some(Extent::One(Direction::Up)),
        ),
        (
            "autoscaling.keda.sh/paused-scale-in",
            Some(Extent::One(Direction::Down)),
        ),
    ];
    let pauses = switches.into_iter().filter_map(|(annotation, extent)| {
        let written = node
            .at(&["metadata", "annotations", annotation])
            .filter(|it| it.placeholder().is_none())?;
        let (text, is_on) = switch(written);
        let extent = match (extent, text.parse::<i32>()) {
            (Some(_), _) if !is_on => return None,
            (Some(extent), _) => extent,
            (None, Ok(count @ 0..)) => Extent::At(count.into()),
            (None, _) => Extent::AtNoCount(text),
        };
        Some(Pause {
            annotation,
            extent,
            at: written.place(),
        })
    });
    pauses.collect()
}

/// An HPA that happens to have the configured name is KEDA's only if KEDA is told to take it
/// over, or says that it has.
fn own_hpa<'a>(node: impl Node<'a>, meta: &Meta) -> Option<String> {
    let told = node.text_at(&[
        "metadata",
        "annotations",
        "scaledobject.keda.sh/transfer-hpa-ownership",
    ]);
    let configured = node.text_at(&["spec", "advanced", "horizontalPodAutoscalerConfig", "name"]);
    match (node.text_at(&["status", "hpaName"]), configured) {
        (Some(name), _) => Some(name.to_owned()),
        (None, Some(name)) => (told == Some("true")).then(|| name.to_owned()),
        (None, None) => Some(format!("keda-hpa-{}", meta.name)),
    }
}

/// Each kind of trigger has its own key for the target. These are those of the common ones.
pub(crate) const TARGET_KEYS: [&str; 9] = [
    "value",
    "threshold",
    "targetValue",
    "lagThreshold",
    "queueLength",
    "listLength",
    "messageCount",
    "targetQueryValue",
    "targetMetricValue",
];

fn trigger<'a>(node: impl Node<'a>) -> Metric {
    let name = node.string_at(&["type"]);
    let (source, goal) = match name.as_str() {
        "cpu" | "memory" => (
            MetricSource::Resource {
                container: node
                    .text_at(&["metadata", "containerName"])
                    .map(str::to_owned),
            },
            node.text_at(&["metricType"])
                .or(node.text_at(&["metadata", "type"])),
        ),
        _ => (MetricSource::External, node.text_at(&["metricType"])),
    };
    let goal = match goal {
        Some("Utilization") => Goal::Utilization,
        Some("Value") => Goal::Value,
        _ => Goal::AverageValue,
    };
    let target = TARGET_KEYS
        .iter()
        .find_map(|key| node.at(&["metadata", key])?.quantity());
    Metric {
        source,
        name,
        goal,
        target,
    }
}

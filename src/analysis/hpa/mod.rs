//! The HorizontalPodAutoscaler, in every version of its API.

mod decision;
mod fields;
mod fight;
mod flapping;
mod forecast;
mod limits;
mod old_fields;
mod proposal;
mod samples;
mod silence;
mod thresholds;
mod timeline;
mod validation;

pub(crate) use decision::{Decision, Hold};
pub(crate) use fields::behavior;
pub(crate) use fight::{LONGEST_PAUSE, fight_goes_on, rival_of};
pub(crate) use flapping::Flapping;
pub(crate) use limits::{OutOfReach, Strain};
pub(crate) use old_fields::{explain_old_fields, explain_upgrade};
pub(crate) use thresholds::Thresholds;
pub(crate) use timeline::DOWNSCALE_WINDOW;
pub(crate) use validation::{API, BEHAVIOR, GROUP_IS_REQUIRED, validate, validate_behavior};

use crate::analysis::decode::{self, Node, TargetDefaults};
use crate::analysis::model::{
    Account, ApiKind, Capability, Complaint, Consumer, ConsumerId, Direction, Item, Link, Meaning,
    Meta, Options, Signal, VersionUsed, Workloads,
};

pub(crate) static CONSUMER: Consumer = Consumer {
    id: ConsumerId::new("hpa"),
    name: "the HPA",
    column: Some("HPA"),
    kind: Some(ApiKind::HPA),
    needs: &[
        Capability::Read,
        Capability::Write,
        Capability::CurrentCount,
        Capability::Selector,
        Capability::Namespace,
    ],
    version: VersionUsed::Preferred,
    workloads: Workloads::ThroughScale,
    accounts: &[Account::Controller("horizontal-pod-autoscaler")],
    delegate: None,
    below_top_owner: None,
    stops,
    meaning,
};

fn stops(link: Link) -> &'static str {
    match link {
        Link::Selector => {
            "the HPA is listed as usual, gets InvalidSelector and never scales on a metric"
        }
        Link::Writes => {
            "the HPA is listed as usual, gets FailedUpdateScale and never scales on a metric"
        }
        _ => "the HPA is listed as usual, gets FailedGetScale and never scales on a metric",
    }
}

fn meaning(kind: &str, status: &str, reason: &str) -> Meaning {
    let (question, vouches_for) = match kind {
        "AbleToScale" => (
            "can it read and write /scale? It says nothing of the selector or the metrics",
            Some(Link::Scale),
        ),
        "ScalingActive" => (
            "can it work out a count from its metrics? That takes a selector first",
            Some(Link::Metrics),
        ),
        "ScalingLimited" => (
            "does its minimum, its maximum or a rate policy hold it back?",
            None,
        ),
        _ => return Meaning::default(),
    };
    Meaning {
        question: Some(question),
        vouches_for,
        complaint: (status == "False" && vouches_for.is_some()).then(|| complaint(reason)),
        signal: signal(reason).filter(|_| status == "True"),
    }
}

pub(super) fn complaint(reason: &str) -> Complaint {
    match reason {
        "FailedGetScale" => Complaint::CannotRead,
        "FailedUpdateScale" => Complaint::CannotWrite,
        "InvalidSelector" => Complaint::NoSelector,
        "AmbiguousSelector" => Complaint::PodsShared,
        "ScalingDisabled" => Complaint::AtZero,
        _ if reason.starts_with("FailedGet") && reason.ends_with("Metric") => Complaint::NoMetric,
        _ => Complaint::Other,
    }
}

fn signal(reason: &str) -> Option<Signal> {
    Some(match reason {
        "SucceededRescale" => Signal::Rescaled,
        "ScaleUpStabilized" => Signal::Stabilized(Direction::Up),
        "ScaleDownStabilized" => Signal::Stabilized(Direction::Down),
        "ScaleUpLimit" => Signal::RateLimited(Direction::Up),
        "ScaleDownLimit" => Signal::RateLimited(Direction::Down),
        "TooManyReplicas" => Signal::OutOfRange(Direction::Up),
        "TooFewReplicas" => Signal::OutOfRange(Direction::Down),
        _ => return None,
    })
}

pub(super) fn decode<'a>(node: impl Node<'a>, meta: Meta, _version: &str) -> Option<Item> {
    let mut hpa = decode::autoscaler(
        node,
        meta,
        &CONSUMER,
        "scaleTargetRef",
        TargetDefaults::default(),
    )?;
    hpa.minimum = decode::bound(node, "minReplicas", Some(1));
    hpa.maximum = decode::bound(node, "maxReplicas", None);
    hpa.metrics = fields::metrics(node);
    hpa.options = node.at(&["spec", "behavior"]).map(|written| {
        Box::new(Options {
            behavior: Some(behavior(written)),
            ..Options::default()
        })
    });
    if let Some(status) = &mut hpa.status {
        status.conditions.extend(decode::conditions(
            fields::annotated(node, "conditions").items(),
            &CONSUMER,
        ));
        status.readings = fields::readings(node, &hpa.metrics);
    }
    Some(Item::Autoscaler(hpa.into()))
}

//! An HPA's metrics, their readings and its behavior, in every version of its API.

use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::analysis::decode::Node;
use crate::analysis::model::{
    Behavior, Direction, Goal, Metric, MetricSource, Quantity, RatePolicy, Reading, ScalingRules,
    SelectPolicy,
};

/// autoscaling/v1 carries what it has no fields for as JSON in annotations.
pub(crate) fn annotated<'a>(hpa: impl Node<'a>, name: &str) -> Value {
    let text = hpa.text_at(&[
        "metadata",
        "annotations",
        &format!("autoscaling.alpha.kubernetes.io/{name}"),
    ]);
    text.and_then(|text| serde_json::from_str(text).ok())
        .unwrap_or_default()
}

fn cpu(target: Option<Quantity>) -> Metric {
    Metric {
        source: MetricSource::Resource { container: None },
        name: "cpu".to_owned(),
        goal: Goal::Utilization,
        target,
    }
}

pub(crate) fn metrics<'a>(hpa: impl Node<'a>) -> Arc<[Metric]> {
    static DEFAULT: LazyLock<Arc<[Metric]>> = LazyLock::new(|| [cpu(Quantity::whole(80))].into());
    let mut metrics = Vec::from_iter(
        hpa.items_at(&["spec", "metrics"])
            .into_iter()
            .filter_map(metric),
    );
    metrics.extend(
        annotated(hpa, "metrics")
            .items()
            .into_iter()
            .filter_map(metric),
    );
    metrics.extend(
        hpa.at(&["spec", "targetCPUUtilizationPercentage"])
            .map(|target| cpu(target.quantity())),
    );
    if metrics.is_empty() {
        DEFAULT.clone()
    } else {
        metrics.into()
    }
}

/// What an entry of the spec or of the status is about, and the block that has its numbers.
fn identity<'a, N: Node<'a>>(entry: N) -> Option<(MetricSource, String, N)> {
    let resource = |key| {
        (
            MetricSource::Resource {
                container: entry.text_at(&[key, "container"]).map(str::to_owned),
            },
            key,
        )
    };
    let (source, key) = match entry.text_at(&["type"])? {
        "Resource" => resource("resource"),
        "ContainerResource" => resource("containerResource"),
        "Pods" => (MetricSource::Pods, "pods"),
        "Object" => (MetricSource::Object, "object"),
        "External" => (MetricSource::External, "external"),
        _ => return None,
    };
    let block = entry.get(key)?;
    let name = block
        .text_at(&["metric", "name"])
        .or(block.text_at(&["metricName"]))
        .or(block.text_at(&["name"]));
    Some((source, name.unwrap_or_default().to_owned(), block))
}

/// A number of the `target` or `current` of v2 and v2beta2, or its flat field in v2beta1.
fn number<'a, N: Node<'a>>(block: N, part: &str, goal: Goal) -> Option<N> {
    let (key, flat) = match goal {
        Goal::Utilization => ("averageUtilization", "AverageUtilization"),
        Goal::AverageValue => ("averageValue", "AverageValue"),
        Goal::Value => ("value", "Value"),
    };
    block
        .at(&[part, key])
        .or_else(|| block.get(&format!("{part}{flat}")))
        .or(block.get(key))
}

fn metric<'a>(entry: impl Node<'a>) -> Option<Metric> {
    let (source, name, block) = identity(entry)?;
    let goals = match (&source, block.text_at(&["target", "type"])) {
        (MetricSource::Resource { .. }, _) => [Goal::AverageValue, Goal::Utilization],
        // Only here does the controller go by the type, and not by the field that is set.
        (MetricSource::Object, Some("Value")) => [Goal::Value; 2],
        _ => [Goal::AverageValue, Goal::Value],
    };
    let found = goals
        .into_iter()
        .find_map(|goal| Some((goal, number(block, "target", goal)?.quantity())));
    let (goal, target) = found.unwrap_or((Goal::Value, None));
    Some(Metric {
        source,
        name,
        goal,
        target,
    })
}

fn reading<'a>(entry: impl Node<'a>, of: &Metric) -> Option<Reading> {
    let (_, _, block) =
        identity(entry).filter(|(source, name, _)| *source == of.source && *name == of.name)?;
    let current = |goal| number(block, "current", goal)?.quantity();
    Some(Reading {
        value: current(of.goal)?,
        average: current(Goal::AverageValue),
    })
}

/// The status has them in the order of the spec, with a blank for one that failed.
pub(crate) fn readings<'a>(hpa: impl Node<'a>, metrics: &[Metric]) -> Vec<Option<Reading>> {
    let (entries, of_v1) = (
        hpa.items_at(&["status", "currentMetrics"]),
        annotated(hpa, "current-metrics"),
    );
    let (of_v1, percent) = (
        of_v1.items(),
        hpa.at(&["status", "currentCPUUtilizationPercentage"]),
    );
    let of = |(index, metric): (usize, &Metric)| {
        let own = entries.get(index).and_then(|entry| reading(*entry, metric));
        let flat = || {
            Some(Reading {
                value: percent
                    .filter(|_| *metric == cpu(metric.target))?
                    .quantity()?,
                average: None,
            })
        };
        own.or_else(|| of_v1.iter().find_map(|entry| reading(*entry, metric)))
            .or_else(flat)
    };
    metrics.iter().enumerate().map(of).collect()
}

pub(crate) fn behavior<'a>(written: impl Node<'a>) -> Behavior {
    Behavior {
        up: rules(written.get("scaleUp"), Direction::Up),
        down: rules(written.get("scaleDown"), Direction::Down),
    }
}

fn rules<'a, N: Node<'a>>(written: Option<N>, direction: Direction) -> ScalingRules {
    let field = |key| written?.get(key);
    let policy = |it: N| {
        Some(RatePolicy {
            is_percent: it.text_at(&["type"])? == "Percent",
            value: it.count_at(&["value"])?,
            period: it.count_at(&["periodSeconds"])?,
        })
    };
    let default = |is_percent, value| RatePolicy {
        is_percent,
        value,
        period: 15,
    };
    ScalingRules {
        window: field("stabilizationWindowSeconds").and_then(|it| it.count_at(&[])),
        tolerance: field("tolerance").and_then(Node::quantity),
        select: match field("selectPolicy").and_then(Node::text) {
            Some("Min") => SelectPolicy::Min,
            Some("Disabled") => SelectPolicy::Disabled,
            _ => SelectPolicy::Max,
        },
        policies: match (field("policies"), direction) {
            (Some(policies), _) => policies.items().into_iter().filter_map(policy).collect(),
            (None, Direction::Up) => vec![default(false, 4), default(true, 100)],
            (None, Direction::Down) => vec![default(true, 100)],
        },
    }
}

//! Fields of one version of the HPA that are written in another, and their right form.

use serde_json::json;

use super::validation::SOURCES;
use crate::analysis::decode::Node;
use crate::analysis::model::{Defect, Edit};
use crate::analysis::validation::Entry;

const OF_V1: &str = "targetCPUUtilizationPercentage";

/// The targets of v2beta1, each with its type and its key in v2.
const TARGETS: [(&str, &str, &str); 4] = [
    (
        "targetAverageUtilization",
        "Utilization",
        "averageUtilization",
    ),
    ("targetAverageValue", "AverageValue", "averageValue"),
    ("targetValue", "Value", "value"),
    ("averageValue", "AverageValue", "averageValue"),
];

/// The other fields of v2beta1, each with its key under `metric` in v2.
const IDENTIFIERS: [(&str, &str); 3] = [
    ("metricName", "name"),
    ("metricSelector", "selector"),
    ("selector", "selector"),
];

/// One field, with the help and the edits that bring it to v2.
type Upgrade<'a, N> = (Entry<'a, N>, String, Vec<Edit>);

fn upgrades<'a, N: Node<'a>>(root: &Entry<'a, N>) -> Vec<Upgrade<'a, N>> {
    let mut all = Vec::new();
    let metrics = root.members_at(&["spec", "metrics"]);
    if let Some(old) = root.field_at(&["spec", OF_V1]) {
        let target = json!({"type": "Utilization", "averageUtilization": old.to_json()});
        let metric = json!({"type": "Resource", "resource": {"name": "cpu", "target": target}});
        let help = format!(
            "it is a field of autoscaling/v1. Write it under metrics: {{type: Resource, resource: {{name: cpu, target: {{type: Utilization, averageUtilization: {}}}}}}}",
            old.shown()
        );
        let edits = [
            old.removed(),
            Edit::at(&["spec", "metrics"], json!([metric])),
        ];
        let edits = edits.into_iter().filter(|_| metrics.is_empty()).collect();
        all.push((old, help, edits));
    }
    let blocks = metrics
        .iter()
        .flat_map(|it| SOURCES.map(|(_, key)| it.field(key)));
    for block in blocks.flatten() {
        let has_target = block.at(&["target", "type"]).is_some();
        // There `target` is the object that the metric describes.
        if let Some(old) = block.field("target").filter(|it| it.get("kind").is_some()) {
            let edits = vec![old.renamed("describedObject")];
            all.push((old, "call it describedObject".to_owned(), edits));
        }
        for (key, name) in IDENTIFIERS {
            if let Some(old) = block.field(key) {
                let set = Edit::within(block.path().key("metric"), name, old.to_json());
                let help =
                    format!("it is a field of autoscaling/v2beta1. Write it as metric.{name}");
                let is_vacant = block.at(&["metric", name]).is_none();
                let edits = [set, old.removed()].into_iter().filter(|_| is_vacant);
                all.push((old, help, edits.collect()));
            }
        }
        for (key, kind, name) in TARGETS {
            if let Some(old) = block.field(key) {
                let target = json!({"type": kind, name: old.to_json()});
                let help = format!(
                    "it is a field of autoscaling/v2beta1. Write target: {{type: {kind}, {name}: {}}}",
                    old.shown()
                );
                let edits = [Edit::within(block.path(), "target", target), old.removed()];
                all.push((
                    old,
                    help,
                    edits.into_iter().filter(|_| !has_target).collect(),
                ));
            }
        }
    }
    all
}

/// Gives the unknown keys that another version has their right form in this one.
pub(crate) fn explain_old_fields<'a, N: Node<'a>>(
    root: &Entry<'a, N>,
    version: &str,
    unknown: &mut [Defect],
) {
    if unknown.is_empty() {
        return;
    }
    let of_v2 = ["metrics", "behavior"].into_iter().filter_map(|key| {
        let (field, written) = (root.field_at(&["spec", key])?, root.field("apiVersion")?);
        let help = "it is a field of autoscaling/v2, so write that as the apiVersion";
        Some((
            field,
            help.to_owned(),
            vec![written.becoming("autoscaling/v2")],
        ))
    });
    let upgrades = match version {
        "v1" => of_v2.collect(),
        _ => upgrades(root),
    };
    for (old, help, edits) in upgrades {
        let path = old.path();
        if let Some(defect) = unknown.iter_mut().find(|it| it.field == path) {
            (defect.help, defect.edits) = (help, edits);
        }
    }
}

/// For a version that is gone. Its fields have to change with it.
pub(crate) fn explain_upgrade<'a, N: Node<'a>>(root: &Entry<'a, N>, mut defect: Defect) -> Defect {
    let upgrades = upgrades(root);
    if let Some((old, ..)) = upgrades.first() {
        let (_, key) = old.path().split_last();
        defect.help += &format!(", which has the target of a metric under target, and no {key}");
    }
    defect
        .edits
        .extend(upgrades.into_iter().flat_map(|(_, _, edits)| edits));
    defect
}

//! The HPAs of a dump, and the load that each of them saw.

use serde_json::{Value, json};

use super::{Copy, Dump, Stage, like, namespace_of};
use crate::analysis;
use crate::analysis::decode::{self, Node, TypeMeta, WantedFields};
use crate::analysis::model::{
    ApiKind, Autoscaler, Goal, GroupKind, Item, Metric, MetricSource, Origin, PodSpec, Quantity,
    ScalePath, Selector, listed,
};
use crate::sandbox::{CopiedLoad, LOAD_LABEL, Measure};

/// As a cluster's object, so that its status counts.
fn decoded(object: &Value) -> Option<Item> {
    let fields = WantedFields::of(&[]);
    analysis::item(object, &TypeMeta::of(object)?, &fields, &Origin::Sandbox)
}

impl Dump {
    fn selector_of(&self, kind: &GroupKind, target: &Value) -> Option<Selector> {
        if kind.is_built_in() {
            let Item::Object(workload) = decoded(target)? else {
                return None;
            };
            return workload.pods()?.selector.clone();
        }
        let mut crds = self.of(ApiKind::CRD).map(|it| &it["spec"]);
        let crd =
            crds.find(|it| it["group"] == *kind.group && it["names"]["kind"] == *kind.kind)?;
        let mut versions = crd.items_at(&["versions"]).into_iter();
        let path = versions
            .find_map(|it| it.text_at(&["subresources", "scale", ScalePath::Selector.key()]))?;
        Selector::parse(target.pointer(&path.replace('.', "/"))?.as_str()?).ok()
    }
}

impl Copy {
    pub(super) fn add_autoscalers(&mut self, dump: &Dump) {
        let mut converted = Vec::new();
        for original in dump.of(ApiKind::HPA) {
            let Some(Item::Autoscaler(hpa)) = decoded(original) else {
                continue;
            };
            let (namespace, mut spec) = (namespace_of(original), original["spec"].clone());
            let label = |index| format!("{}", self.loads.len() + index);
            let metrics = hpa
                .metrics
                .iter()
                .enumerate()
                .map(|(index, it)| metric_spec(it, &label(index)));
            if let Some(spec) = spec.as_object_mut() {
                spec.remove("targetCPUUtilizationPercentage");
                spec.insert("metrics".to_owned(), metrics.collect());
            }
            let is_custom =
                |it: &Metric| matches!(it.source, MetricSource::Pods | MetricSource::Object);
            converted.extend(
                hpa.metrics
                    .iter()
                    .any(is_custom)
                    .then(|| hpa.meta.subject().short()),
            );
            let mut copy = like(original, spec);
            copy["apiVersion"] = ApiKind::HPA.resource().api_version().into();

            let target = dump.get(hpa.target.kind.clone(), namespace, &hpa.target.name);
            let selector = target.and_then(|it| dump.selector_of(&hpa.target.kind, it));
            let pod = selector
                .as_ref()
                .and_then(|it| self.spec_among(namespace, it));
            let count = hpa.status().current_replicas.filter(|&count| count > 0);
            let count = count.or(target.and_then(|it| it.count_at(&["spec", "replicas"])));
            let count = count
                .or(hpa.minimum.as_ref().map(|it| it.value))
                .unwrap_or(1);
            for index in 0..hpa.metrics.len() {
                self.loads.push(CopiedLoad {
                    namespace: namespace.to_owned(),
                    selector: selector.as_ref().map(ToString::to_string),
                    measure: measure(&hpa, index, count, pod.as_ref()),
                });
            }
            self.add(Stage::Autoscalers, ApiKind::HPA.plural, copy);
        }
        if !converted.is_empty() {
            let names = listed(converted);
            self.remarks.push(format!(
                "The custom metrics of {names} are served as external ones."
            ));
        }
    }

    /// That of a copied pod that a selector takes, or else of a template.
    fn spec_among(&self, namespace: &str, selector: &Selector) -> Option<PodSpec> {
        let stages = [Stage::Workloads, Stage::Pods].into_iter();
        let all = stages
            .filter_map(|it| self.objects.get(&it))
            .flatten()
            .map(|it| &it.object);
        let mut holders = all
            .filter(|it| namespace_of(it) == namespace)
            .map(|it| it.at(&["spec", "template"]).unwrap_or(it));
        let holder =
            holders.find(|it| selector.matches(&decode::labels(*it, &["metadata", "labels"])))?;
        let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "spec": holder["spec"]});
        match decoded(&pod)? {
            Item::Pod(pod) => Some(PodSpec::clone(&pod.spec)),
            _ => None,
        }
    }
}

/// In autoscaling/v2. What no pod's CPU or memory gives is an external metric, told from others by a label.
fn metric_spec(metric: &Metric, label: &str) -> Value {
    let amount = metric.target.map(|it| format!("{}m", it.0));
    let target = match metric.goal {
        Goal::Utilization => {
            json!({"type": "Utilization", "averageUtilization": metric.target.map(|it| it.0 / 1000)})
        }
        Goal::AverageValue => json!({"type": "AverageValue", "averageValue": amount}),
        Goal::Value => json!({"type": "Value", "value": amount}),
    };
    let name = &metric.name;
    match metric.container() {
        Some(container) => {
            json!({"type": "ContainerResource", "containerResource": {"name": name, "container": container, "target": target}})
        }
        None if metric.is_resource() => {
            json!({"type": "Resource", "resource": {"name": name, "target": target}})
        }
        None => {
            json!({"type": "External", "external": {"metric": {"name": name, "selector": {"matchLabels": {LOAD_LABEL: label}}}, "target": target}})
        }
    }
}

/// What the HPA saw last. One that has seen nothing starts at its target.
fn measure(hpa: &Autoscaler, index: usize, count: i64, pod: Option<&PodSpec>) -> Measure {
    let reading = hpa.status().readings.get(index).copied().flatten();
    let Some(metric) = hpa.metrics.get(index) else {
        return Measure::Total(0.0);
    };
    let value = reading
        .map(|it| it.value)
        .or(metric.target)
        .unwrap_or(Quantity(0));
    let total = value.0 as f64 * count as f64;
    if !metric.is_resource() {
        return match metric.goal {
            Goal::Value => Measure::Shared(total),
            _ => Measure::Total(total),
        };
    }
    let containers = pod.iter().flat_map(|it| &it.containers);
    let measured = containers.filter(|it| metric.container().is_none_or(|name| name == it.name));
    let requests = measured.map(|it| {
        (
            it.name.clone(),
            it.amounts.of(&metric.name).value().unwrap_or(0).max(1) as f64,
        )
    });
    let requests = Vec::from_iter(requests);
    let requested: f64 = requests.iter().map(|(_, request)| request).sum();
    let per_request = match metric.goal {
        Goal::Utilization => total / 100_000.0,
        _ => total / requested,
    };
    Measure::Use {
        resource: metric.name.clone(),
        containers: requests
            .into_iter()
            .map(|(name, request)| (name, request * per_request))
            .collect(),
    }
}

//! The load that a sandbox's metrics APIs report.
//!
//! The pods of one owner share a load evenly, so more pods mean less for each, as under real
//! traffic, and an HPA settles.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pods::Millicores;
use crate::analysis::decode::{self, Node};
use crate::analysis::model::{LoadFactor, Selector};

/// An HPA asks for an external metric by this label, whose value is the index of a copied load.
pub(crate) const LOAD_LABEL: &str = "scalecheck/load";

/// What one metric of one HPA saw in a dump.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct CopiedLoad {
    pub(crate) namespace: String,
    /// That of the pods which bear it.
    pub(crate) selector: Option<String>,
    pub(crate) measure: Measure,
}

/// In thousandths, for all pods together.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Measure {
    /// Of CPU or memory, by container.
    Use {
        resource: String,
        containers: Vec<(String, f64)>,
    },
    /// An external value that stays as pods are added, such as a backlog.
    Total(f64),
    /// One that falls as they are, such as a latency.
    Shared(f64),
}

#[derive(Default)]
pub(super) struct Loads {
    pub(super) everywhere: Millicores,
    pub(super) by_namespace: HashMap<String, Millicores>,
    /// What each pod uses that a selector matches in a namespace, however many they are. Where
    /// several match it, the most.
    pub(super) of_each: HashMap<(String, Selector), Millicores>,
    /// Each with its selector, parsed.
    pub(super) copied: Vec<(CopiedLoad, Option<Selector>)>,
    /// What those are multiplied by. With none, pods bear the other loads alone.
    pub(super) factor: Option<LoadFactor>,
}

fn is_among(pod: &Value, namespace: &str, selector: &Selector) -> bool {
    pod["metadata"]["namespace"] == namespace
        && selector.matches(&decode::labels(pod, &["metadata", "labels"]))
}

/// How many of the running pods share a copied load. One at the least.
fn bearers(running: &[Value], namespace: &str, selector: Option<&Selector>) -> f64 {
    let bears = |pod: &&Value| selector.is_some_and(|it| is_among(pod, namespace, it));
    running.iter().filter(bears).count().max(1) as f64
}

/// A pod that nothing owns has a whole load to itself.
fn owner(pod: &Value) -> &Value {
    let metadata = &pod["metadata"];
    &metadata["ownerReferences"].get(0).unwrap_or(metadata)["uid"]
}

impl Loads {
    /// Gives the `containers` of the sample of any of the pods that run.
    pub(super) fn usage<'l>(&'l self, running: &'l [Value]) -> impl Fn(&Value) -> Vec<Value> + 'l {
        let mut sharers = HashMap::<_, u32>::new();
        for pod in running {
            *sharers.entry(owner(pod)).or_default() += 1;
        }
        let copied_on = self.copied_on(running);
        move |pod| {
            let copied = copied_on(pod);
            let cpu = self.of_owner(pod, *sharers.get(owner(pod)).unwrap_or(&1));
            let sidecars = pod.items_at(&["spec", "initContainers"]).into_iter();
            let sidecars = sidecars.filter(|it| it["restartPolicy"] == "Always");
            let containers = pod
                .items_at(&["spec", "containers"])
                .into_iter()
                .chain(sidecars);
            let sample = |(index, container): (usize, &Value)| {
                let used = |resource: &str| {
                    let share = copied.get(&(resource, container.text_at(&["name"])?))?;
                    let limit = container
                        .at(&["resources", "limits", resource])
                        .and_then(Node::quantity);
                    Some((share.round() as i64).min(limit.map_or(i64::MAX, |it| it.0)))
                };
                // The first container uses all of its owner's load.
                let of_owner = if index == 0 && copied.is_empty() {
                    cpu.0.into()
                } else {
                    0
                };
                let (cpu, bytes) = (
                    used("cpu").unwrap_or(of_owner),
                    used("memory").unwrap_or(0) / 1000,
                );
                json!({"name": container["name"], "usage": {"cpu": format!("{cpu}m"), "memory": bytes.to_string()}})
            };
            containers.enumerate().map(sample).collect()
        }
    }

    /// The CPU that a pod uses, where it is one of `sharers` pods of its owner.
    fn of_owner(&self, pod: &Value, sharers: u32) -> Millicores {
        let namespace = pod.string_at(&["metadata", "namespace"]);
        let Millicores(load) = self
            .by_namespace
            .get(&namespace)
            .unwrap_or(&self.everywhere);
        let fixed =
            (self.of_each.iter()).filter(|((namespace, pods), _)| is_among(pod, namespace, pods));
        Millicores(fixed.map(|(_, cpu)| cpu.0).max().unwrap_or(load / sharers))
    }

    /// Gives a pod's share of the copied loads, by resource and container.
    fn copied_on<'l>(
        &'l self,
        running: &'l [Value],
    ) -> impl Fn(&Value) -> HashMap<(&'l str, &'l str), f64> + 'l {
        let borne = self.copied.iter().filter_map(|(load, selector)| {
            let Measure::Use {
                resource,
                containers,
            } = &load.measure
            else {
                return None;
            };
            let (factor, selector) = self.factor.zip(selector.as_ref())?;
            let pods = bearers(running, &load.namespace, Some(selector));
            let each = containers.iter();
            let each = each.map(|(name, total)| ((&**resource, &**name), factor.of(*total) / pods));
            Some((&load.namespace, selector, Vec::from_iter(each)))
        });
        let borne = Vec::from_iter(borne);
        move |pod| {
            let own = borne
                .iter()
                .filter(|(namespace, pods, _)| is_among(pod, namespace, pods));
            own.flat_map(|(.., each)| each.iter().copied()).collect()
        }
    }

    /// The value of the external metric with this index, in thousandths.
    pub(super) fn external(&self, index: usize, running: &[Value]) -> Option<i64> {
        let (load, selector) = self.copied.get(index)?;
        let value = match load.measure {
            Measure::Total(total) => total,
            Measure::Shared(total) => total / bearers(running, &load.namespace, selector.as_ref()),
            Measure::Use { .. } => return None,
        };
        Some(self.factor.unwrap_or(LoadFactor::PRESENT).of(value).round() as i64)
    }
}

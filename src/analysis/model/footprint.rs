//! About how much memory a decoded object takes, so that a run can stop before it has none.

use std::sync::Arc;

use hashbrown::HashSet;

use super::{Aim, Capacity, Container, Item, Labels, PodSpec, Schema, Selector, Test};

/// The allocator's share, and a short name, for each thing that stands on the heap.
const SMALL: usize = 64;
/// An object with its metadata, its places in a file and its entries in the indexes.
const OBJECT: usize = 1100;
/// An event has no owner, one place and one entry in an index.
const EVENT: usize = 750;
/// A pod's entry under one label in the index of labels.
const INDEXED: usize = 40;

impl Item {
    pub(crate) fn footprint(&self) -> usize {
        let parts = match self {
            Self::Crd(crd) => crd
                .versions
                .iter()
                .map(|version| OBJECT + schema(&version.schema))
                .sum(),
            Self::Object(object) => {
                let workload = object.pods().into_iter().map(|workload| {
                    labels(&workload.labels)
                        + selector(&workload.selector)
                        + pod_spec(&workload.spec)
                });
                let capacity = object.capacity.as_deref().map_or(0, capacity);
                object.fields.len() * 4 * SMALL + workload.sum::<usize>() + capacity
            }
            Self::Pod(pod) => {
                let holds = pod.holds.iter().map(|it| (3 + it.finalizers.len()) * SMALL);
                labels(&pod.labels)
                    + pod.labels.len() * INDEXED
                    + pod_spec(&pod.spec)
                    + holds.sum::<usize>()
            }
            Self::Application(it) => {
                let patches = it.patches.iter().map(|it| {
                    let aims = [&it.target.kind, &it.target.name].into_iter();
                    let patterns = aims.filter(|it| matches!(it, Aim::Matching(_))).count();
                    (3 + it.keys.len()) * SMALL + patterns * Aim::MOST_BYTES
                });
                (it.folders.len() + it.components.len() + 4 * it.ignored.len()) * SMALL
                    + patches.sum::<usize>()
            }
            Self::Defective(it) => it.defects.len() * 20 * SMALL,
            Self::Record(record) => record.json.to_string().len() * 8,
            Self::Event(event) => return EVENT + event.message.len(),
            Self::Usage(usage) => containers(&usage.containers),
            Self::Autoscaler(autoscaler) => {
                let (options, status) = (autoscaler.options(), autoscaler.status());
                let lists = autoscaler.metrics.len()
                    + 4 * status.conditions.len()
                    + status.recommendations.len()
                    + options
                        .resizing
                        .as_ref()
                        .map_or(0, |it| 2 * it.policies.len());
                let boxes = 4 * usize::from(autoscaler.options.is_some())
                    + 2 * usize::from(autoscaler.status.is_some());
                (lists + boxes) * 2 * SMALL
            }
            Self::Pdb(pdb) => selector(&pdb.selector) + pdb.conditions.len() * 8 * SMALL,
            Self::ScaledJob(job) => (2 * job.triggers.len() + 8 * job.conditions.len()) * SMALL,
            Self::Role(set) | Self::Admission(set) => {
                let names = set
                    .rules
                    .iter()
                    .map(|rule| 6 + rule.groups.len() + rule.resources.len());
                names.sum::<usize>() * SMALL
            }
        };
        OBJECT + self.meta().ignores.len() * 4 * SMALL + parts
    }
}

/// The label sets that pods have had, by namespace, and their specs. Those are most of a decoded
/// pod, and the replicas of a workload mostly have the same.
#[derive(Default)]
pub(crate) struct SharedParts {
    labels: HashSet<(Option<String>, Arc<Labels>)>,
    specs: HashSet<Arc<PodSpec>>,
}

impl SharedParts {
    /// Gives a pod the parts of earlier ones, where those are equal. Returns the footprint saved.
    pub(crate) fn share(&mut self, item: &mut Item) -> usize {
        let Item::Pod(pod) = item else {
            return 0;
        };
        let (pod, mut saved) = (Arc::make_mut(pod), 0);
        let own = (pod.meta.namespace.clone(), Arc::clone(&pod.labels));
        match self.labels.get(&own) {
            Some((_, shared)) => (pod.labels, saved) = (Arc::clone(shared), labels(shared)),
            None => drop(self.labels.insert(own)),
        }
        match self.specs.get(&pod.spec) {
            Some(shared) => (pod.spec, saved) = (Arc::clone(shared), saved + pod_spec(shared)),
            None => drop(self.specs.insert(Arc::clone(&pod.spec))),
        }
        saved
    }
}

fn schema(node: &Schema) -> usize {
    let fields = node
        .properties
        .iter()
        .map(|(_, field)| SMALL + size_of::<Schema>() + schema(field));
    fields.sum()
}

/// A map has room for eleven entries from its first on, and each label is indexed.
fn labels(labels: &Labels) -> usize {
    (8 * labels.len().min(1) + 4 * labels.len()) * SMALL
}

fn selector(selector: &Option<Selector>) -> usize {
    let tests = selector.iter().flat_map(|selector| &selector.0);
    let names = tests.map(|requirement| match &requirement.test {
        Test::In(values) | Test::NotIn(values) => 3 + values.len(),
        _ => 3,
    });
    names.sum::<usize>() * SMALL
}

fn containers(containers: &[Container]) -> usize {
    let others = containers
        .iter()
        .map(|it| it.amounts.others.len() + it.limits.others.len());
    (containers.len() * 3 + others.sum::<usize>() * 2) * SMALL
}

fn pod_spec(spec: &PodSpec) -> usize {
    let wishes = &spec.scheduling;
    let terms = wishes.affinity.iter().chain(&wishes.anti_affinity);
    let selectors = terms
        .map(|term| &term.selector)
        .chain(wishes.spread.iter().map(|spread| &spread.selector));
    let of_nodes = wishes.nodes.terms.iter().flatten();
    let of_nodes = of_nodes.map(|term| 2 + term.labels.0.len() + term.fields.0.len());
    let parts = wishes.nodes.tolerations.len()
        + wishes.nodes.selector.0.len()
        + of_nodes.sum::<usize>()
        + wishes.host_ports.len()
        + spec.inits.len()
        + spec.claims.len()
        + spec.ephemeral_claims.len();
    size_of::<PodSpec>()
        + containers(&spec.containers)
        + parts * 3 * SMALL
        + selectors.map(|it| 4 * SMALL + selector(it)).sum::<usize>()
}

fn capacity(capacity: &Capacity) -> usize {
    let parts = match capacity {
        Capacity::Node(node) => {
            return labels(&node.labels) + (8 + 3 * node.taints.len()) * 2 * SMALL;
        }
        Capacity::Namespace(own) => return labels(own),
        Capacity::Quota(quota) => quota.limits.len() + quota.scopes.len(),
        Capacity::LimitRange(limits) => 2 * limits.len(),
        Capacity::Claim(_) | Capacity::NodeClaim(_) => 1,
        Capacity::NodePool(pool) => 4 + pool.labels.len() + pool.taints.len() + pool.budgets.len(),
        Capacity::ScalerStatus(status) => status.iter().map(|it| it.groups.len()).sum(),
        Capacity::Volume(volume) => volume.nodes.iter().flatten().count() * 3,
    };
    (1 + parts) * 3 * SMALL
}

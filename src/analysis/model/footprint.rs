//! About how much memory a decoded object takes, so that a run can stop before it has none.

use super::{Container, Item, Labels, Schema, Selector, Test};

/// The allocator's share, and a short name, for each thing that stands on the heap.
const SMALL: usize = 64;
/// An object with its metadata, its places in a file and its entries in the indexes.
const OBJECT: usize = 1100;

impl Item {
    pub(crate) fn footprint(&self) -> usize {
        let parts = match self {
            Self::Crd(crd) => crd
                .versions
                .iter()
                .map(|version| OBJECT + schema(&version.schema))
                .sum(),
            Self::Object(object) => {
                let workload = object.workload.iter().map(|workload| {
                    labels(&workload.labels)
                        + selector(&workload.selector)
                        + containers(&workload.containers)
                });
                object.fields.len() * 4 * SMALL + workload.sum::<usize>()
            }
            Self::Pod(pod) => labels(&pod.labels) + containers(&pod.containers),
            Self::Autoscaler(autoscaler) => {
                (autoscaler.metrics.len() + 4 * autoscaler.status.conditions.len()) * 2 * SMALL
            }
            Self::Pdb(pdb) => selector(&pdb.selector) + pdb.conditions.len() * 8 * SMALL,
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
    containers
        .iter()
        .map(|container| (3 + container.requests.len()) * SMALL)
        .sum()
}

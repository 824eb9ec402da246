//! From documents to a report. Nothing here does I/O.

pub(crate) mod answer;
pub(crate) mod autoscaler;
pub(crate) mod consumers;
pub(crate) mod context;
pub(crate) mod crd;
pub(crate) mod decode;
pub(crate) mod drain;
pub(crate) mod headroom;
pub(crate) mod hpa;
pub(crate) mod keda;
pub(crate) mod kubectl;
pub(crate) mod lookup;
pub(crate) mod manifests;
pub(crate) mod metrics;
pub(crate) mod model;
pub(crate) mod names;
pub(crate) mod node_autoscaler;
pub(crate) mod pdb;
pub(crate) mod placement;
pub(crate) mod report;
pub(crate) mod rules;
pub(crate) mod saved;
pub(crate) mod validation;
pub(crate) mod vpa;
pub(crate) mod workload;

use decode::{Node, TypeMeta, WantedFields};
use model::{ApiKind, Item, Origin, RawRecord};

/// Decodes any object but a CRD. `None` when it is too partial to be an object.
pub(crate) fn item<'a>(
    node: impl Node<'a>,
    of: &TypeMeta,
    wanted: &WantedFields,
    origin: &Origin,
) -> Option<Item> {
    let meta = decode::meta(node, of.kind.clone(), origin)?;
    if consumers::has_kind(&of.kind) {
        consumers::decode(node, meta, &of.version)
    } else if ApiKind::SCALED_JOB.is(&of.kind) {
        Some(keda::scaled_job(node, meta))
    } else if saved::RECORD.is(&of.kind) {
        let json = node.get("record").map(Node::to_json).unwrap_or_default();
        Some(Item::Record(RawRecord { meta, json }.into()))
    } else {
        Some(decode::item(node, meta, &of.version, wanted))
    }
}

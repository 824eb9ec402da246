//! From documents to a report. Nothing here does I/O.

pub(crate) mod consumers;
pub(crate) mod context;
pub(crate) mod decode;
pub(crate) mod diagnose;
pub(crate) mod following;
pub(crate) mod model;
pub(crate) mod report;
pub(crate) mod rules;

use decode::{Node, TypeMeta, WantedFields};
use model::{Item, Origin};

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
    } else {
        Some(decode::item(node, meta, &of.version, wanted))
    }
}

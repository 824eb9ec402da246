//! Kubernetes documents to the model. Files and clusters come through the same code.

mod access;
mod autoscaler;
mod crd;
mod meta;
mod node;
mod object;
mod pod;
mod schema;
mod stray;

use std::sync::Arc;

use crate::analysis::model::{Autoscaler, GroupKind, Item, Origin, Pdb, split_api_version};

pub(crate) use access::{admission_kinds, role_kinds};
pub(crate) use crd::{CrdError, crd, is_definition};
pub(crate) use meta::labels;
pub(crate) use node::{Node, Shape, is_placeholder};
pub(crate) use object::{WantedFields, writers};
pub(crate) use stray::{find_scale, names_a_path_key};

/// The `kind` and `apiVersion` of a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TypeMeta {
    pub(crate) kind: GroupKind,
    pub(crate) version: String,
}

impl TypeMeta {
    pub(crate) fn of<'a>(node: impl Node<'a>) -> Option<Self> {
        Some(Self::new(
            node.text_at(&["apiVersion"])?,
            node.text_at(&["kind"])?,
        ))
    }

    pub(crate) fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = split_api_version(api_version);
        Self {
            kind: GroupKind::new(group, kind),
            version: version.to_owned(),
        }
    }
}

/// Whether objects of this kind use `/scale`.
pub(crate) fn is_consumer(kind: &GroupKind) -> bool {
    *kind == Pdb::kind() || Autoscaler::kinds().iter().any(|(_, known)| known == kind)
}

/// Decodes anything but a CRD. `None` when it is too partial to be an object.
pub(crate) fn item<'a>(
    node: impl Node<'a>,
    of: &TypeMeta,
    wanted: &WantedFields,
    origin: &Origin,
) -> Option<Item> {
    let meta = meta::meta(node, of.kind.clone(), origin)?;
    if let Some((consumer, _)) = Autoscaler::kinds()
        .into_iter()
        .find(|(_, kind)| *kind == of.kind)
    {
        return autoscaler::autoscaler(node, meta, consumer)
            .map(|found| Item::Autoscaler(Arc::new(found)));
    }
    Some(if of.kind == Pdb::kind() {
        Item::Pdb(Arc::new(autoscaler::pdb(node, meta, &of.version)))
    } else if of.kind.is("", "Pod") {
        Item::Pod(Arc::new(pod::pod(node, meta)))
    } else if role_kinds().contains(&of.kind) {
        Item::Role(Arc::new(access::role(node, meta)))
    } else if admission_kinds().contains(&of.kind) {
        Item::Admission(Arc::new(access::admission(node, meta)))
    } else {
        Item::Object(Arc::new(object::object(node, meta, &of.version, wanted)))
    })
}

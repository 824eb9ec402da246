//! Kubernetes documents to the model. Files and clusters come through the same code.

mod access;
mod api_service;
mod application;
mod autoscaler;
mod capacity;
mod crd;
mod deployer;
mod event;
mod meta;
mod node;
mod node_autoscaler;
mod object;
mod patch;
mod pod;
mod pod_spec;
mod scheduling;
mod schema;
mod stray;
mod well_known;

use std::sync::Arc;

use crate::analysis::model::{GroupKind, Item, Load, Meta, split_api_version};

pub(crate) use application::{application_sources, application_spec};
pub(crate) use autoscaler::{TargetDefaults, autoscaler, bound, conditions};
pub(crate) use capacity::UNATTACHED_SOURCES;
pub(crate) use crd::{CrdError, crd, is_definition};
pub(crate) use deployer::DEPLOYER_MARKS;
pub(crate) use meta::{equal_to, labels, meta, reference, selector, share};
pub(crate) use node::{Node, Shape, is_placeholder};
pub(crate) use node_autoscaler::LAST_UPDATED;
pub(crate) use object::{FAILING_CONDITIONS, LAST_APPLIED, WantedFields, writers};
pub(crate) use patch::{count_patches, keys_in, patch, patch_target};
pub(crate) use stray::{find_scale, names_a_path_key};
pub(crate) use well_known::well_known_crd;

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
        // Both APIs serve the same events.
        let group = if (group, kind) == ("events.k8s.io", "Event") {
            ""
        } else {
            group
        };
        Self {
            kind: GroupKind::new(group, kind),
            version: version.to_owned(),
        }
    }
}

/// Decodes anything but a CRD or a consumer.
pub(super) fn item<'a>(
    node: impl Node<'a>,
    meta: Meta,
    version: &str,
    wanted: &WantedFields,
) -> Item {
    match Load::of(&meta.kind) {
        Some(Load::Pods) => Item::Pod(Arc::new(pod::pod(node, meta))),
        Some(Load::Roles) => Item::Role(Arc::new(access::role(node, meta))),
        Some(Load::Admission) => Item::Admission(Arc::new(access::admission(node, meta))),
        Some(Load::Mutation) => Item::Admission(Arc::new(access::mutation(node, meta))),
        Some(Load::Applications) => {
            Item::Application(Arc::new(application::application(node, meta)))
        }
        Some(Load::Events(_)) => Item::Event(Arc::new(event::event(node, meta))),
        Some(Load::Usage) => Item::Usage(Arc::new(pod::usage(node, meta))),
        _ => Item::Object(Arc::new(object::object(node, meta, version, wanted))),
    }
}

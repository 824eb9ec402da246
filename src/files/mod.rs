//! Files: manifests to an inventory, the configuration, saved reports, and edits.

mod appended;
pub(crate) mod config;
mod document;
mod dump;
mod excludes;
mod extract;
mod feature_gates;
pub(crate) mod fix;
mod gitignore;
mod kindless;
mod kustomize;
mod layout;
mod limit;
mod load;
mod markers;
mod operands;
mod remote;
mod render;
pub(crate) mod saved_report;
mod sniff;
mod source;
mod sources;
mod synced;
mod template;
mod test_data;
pub(crate) mod text;
mod walk;
mod wants;
mod whole;
pub(crate) mod yaml;

pub(crate) use dump::load_dump;
pub(crate) use excludes::Excludes;
pub(crate) use extract::objects_in;
pub(crate) use gitignore::is_repository;
pub(crate) use limit::Limit;
pub(crate) use load::load;
pub(crate) use render::{Release, Renderers, Rendering, ToRender};
pub(crate) use source::Source;
pub(crate) use sources::{Input, Sources};
pub(crate) use walk::files_as_kubectl_finds;
pub(crate) use whole::{WholeDocument, as_json, whole_documents};

#[cfg(test)]
pub(crate) mod tests;

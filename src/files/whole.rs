//! Objects with nothing left out, for sending to an API server.

use rayon::prelude::*;
use serde_json::Value;

use super::yaml::{self, Cursor, Detail};
use super::{Source, Sources, extract, kustomize, text};
use crate::analysis::decode::{Node, TypeMeta};
use crate::analysis::model::{Inventory, Origin, Place, Problem};

#[derive(Clone, Debug)]
pub(crate) struct WholeDocument {
    pub(crate) of: TypeMeta,
    pub(crate) json: Value,
    pub(crate) origin: Origin,
    /// The place of its name, as in the `Meta` that is decoded from it.
    pub(crate) at: Place,
}

/// The objects whose type `keep` accepts, and what could not be read.
pub(crate) fn whole_documents(
    sources: &Sources,
    keep: impl Fn(&TypeMeta) -> bool + Sync,
) -> (Vec<WholeDocument>, Vec<Problem>) {
    let read = |source: &Source| {
        let mut buffer = Vec::new();
        let whole = match source.read(&mut buffer) {
            Ok(bytes) => text::decode(bytes),
            Err(problem) => return vec![Err(problem)],
        };
        let mut found = Vec::new();
        for (range, lines_before) in text::numbered(whole.as_bytes()) {
            let piece = whole.get(range).unwrap_or_default();
            let placed = source.text(piece, lines_before);
            match yaml::parse(piece, Detail::Whole) {
                Err(error) => found.push(Err(Problem::at(
                    placed.place(error.line, error.column),
                    error,
                ))),
                Ok(documents) => {
                    let objects = documents
                        .iter()
                        .flat_map(|document| extract::objects_in(document.root(&placed)));
                    found.extend(objects.filter_map(|(node, of)| {
                        let of = of.filter(&keep)?;
                        Some(Ok(WholeDocument {
                            of,
                            json: node.to_json(),
                            origin: node.origin().clone(),
                            at: node.at(&["metadata", "name"])?.place(),
                        }))
                    }));
                }
            }
        }
        found
    };
    let manifests = kustomize::set_patches_aside(&sources.found, &mut Inventory::default());
    let (mut documents, mut problems) = (Vec::new(), sources.problems.clone());
    for outcome in manifests
        .into_par_iter()
        .flat_map_iter(read)
        .collect::<Vec<_>>()
    {
        match outcome {
            Ok(document) => documents.push(document),
            Err(problem) => problems.push(problem),
        }
    }
    (documents, problems)
}

/// Visits each document of a source, and tells whether it could be read.
pub(super) fn with_documents(source: &Source, mut visit: impl FnMut(Cursor<'_>, &str)) -> bool {
    let mut buffer = Vec::new();
    let Ok(bytes) = source.read(&mut buffer) else {
        return false;
    };
    let text = text::decode(bytes);
    let Ok(documents) = yaml::parse(&text, Detail::Whole) else {
        return false;
    };
    let placed = source.text(&text, 0);
    for document in &documents {
        let root = document.root(&placed);
        visit(root, text.get(root.bytes()).unwrap_or_default());
    }
    true
}

/// The last document of a source. Null if it cannot be read.
pub(crate) fn as_json(source: &Source) -> Value {
    let mut read = Value::Null;
    with_documents(source, |root, _| read = root.to_json());
    read
}

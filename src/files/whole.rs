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
        let mut documents = Vec::new();
        let problems = with_objects(
            source,
            |_| true,
            |node, of| {
                if keep(&of)
                    && let Some(metadata) = node.get("metadata")
                    && let Some(name) = metadata.get("name").or(metadata.get("generateName"))
                {
                    documents.push(WholeDocument {
                        of,
                        json: node.to_json(),
                        origin: node.origin().clone(),
                        at: name.place(),
                    });
                }
            },
        );
        (documents, problems)
    };
    let (manifests, _) = kustomize::set_patches_aside(&sources.found, &mut Inventory::default());
    let (documents, problems): (Vec<_>, Vec<_>) = manifests.into_par_iter().map(read).unzip();
    (
        documents.into_iter().flatten().collect(),
        [sources.problems.clone(), problems.concat()].concat(),
    )
}

/// Visits the objects of the documents that `may_matter`, and returns what could not be read.
pub(super) fn with_objects(
    source: &Source,
    may_matter: impl Fn(&str) -> bool,
    mut visit: impl FnMut(Cursor<'_>, TypeMeta),
) -> Vec<Problem> {
    let whole = match source.to_text() {
        Ok(whole) => whole,
        Err(problem) => return vec![problem],
    };
    let mut problems = Vec::new();
    for (range, lines_before) in text::numbered(whole.as_bytes()) {
        let Some(piece) = whole.get(range).filter(|piece| may_matter(piece)) else {
            continue;
        };
        let placed = source.text(piece, lines_before);
        let documents = yaml::parse(piece, Detail::Whole).unwrap_or_else(|error| {
            problems.push(Problem::at(placed.place(error.line, error.column), error));
            Vec::new()
        });
        for document in &documents {
            for (node, of) in extract::objects_in(document.root(&placed)) {
                of.into_iter().for_each(|of| visit(node, of));
            }
        }
    }
    problems
}

/// Visits each document of a source, and tells whether it could be read.
pub(super) fn with_documents(source: &Source, mut visit: impl FnMut(Cursor<'_>)) -> bool {
    let Ok(text) = source.to_text() else {
        return false;
    };
    let Ok(documents) = yaml::parse(&text, Detail::Whole) else {
        return false;
    };
    let placed = source.text(&text, 0);
    for document in &documents {
        visit(document.root(&placed));
    }
    true
}

/// The last document of a source. Null if it cannot be read.
pub(crate) fn as_json(source: &Source) -> Value {
    let mut read = Value::Null;
    with_documents(source, |root| read = root.to_json());
    read
}

//! Makes one edit in the text of an object, and checks it against a fresh parse.

use std::sync::Arc;

use serde_json::Value;

use super::splice::{self, Obstacle};
use crate::analysis::decode::{self, Node, TypeMeta};
use crate::analysis::model::Generator;
use crate::analysis::model::{Change, Crd, Edit, KeyStep};
use crate::files::objects_in;
use crate::files::yaml::{self, Cursor, Detail, SourceText, YamlError};

/// Calls `read` with the objects among the documents of a text.
pub(super) fn with_objects<T>(
    text: &str,
    read: impl FnOnce(&[Cursor<'_>], Vec<(Cursor<'_>, TypeMeta)>) -> T,
) -> Result<T, YamlError> {
    let documents = yaml::parse(text, Detail::Whole)?;
    let placed = SourceText::unnamed(text);
    let roots: Vec<_> = documents
        .iter()
        .map(|document| document.root(&placed))
        .collect();
    let objects = roots.iter().flat_map(|&root| objects_in(root));
    Ok(read(
        &roots,
        objects.filter_map(|(node, of)| Some((node, of?))).collect(),
    ))
}

/// The `nth` object of a text, if it is a definition.
pub(super) fn crd_in(text: &str, nth: usize) -> Option<(Arc<Crd>, Option<Generator>)> {
    let read = with_objects(text, |_, found| {
        let (node, of) = found.get(nth).filter(|(_, of)| decode::is_definition(of))?;
        Some((
            decode::crd(*node, of, node.origin()).ok()?.into(),
            Generator::of(*node),
        ))
    });
    read.ok().flatten()
}

/// Every object of a text, and how many documents there are.
fn contents(text: &str) -> Option<(usize, Vec<Value>)> {
    with_objects(text, |roots, found| {
        (
            roots.len(),
            found.into_iter().map(|(node, _)| node.to_json()).collect(),
        )
    })
    .ok()
}

/// The same edit, from the last mapping on its way that the object has.
fn with_missing_parents(object: &Value, edit: &Edit) -> Edit {
    let mut edit = edit.clone();
    while let (Change::Set(value), Some(KeyStep::Key(_))) =
        (&edit.change, edit.parent.steps().last())
        && object
            .pointer(&edit.parent.pointer())
            .is_none_or(Value::is_null)
    {
        let (parent, key) = edit.parent.clone().split_last();
        edit = Edit::within(parent, &key, serde_json::json!({&edit.key: value}));
    }
    edit
}

/// The text with one edit made in its `nth` object.
pub(super) fn edited(text: &str, nth: usize, edit: &Edit) -> Result<String, Obstacle> {
    let mut expected = contents(text).ok_or(Obstacle::Unwritable)?;
    let object = expected.1.get_mut(nth).ok_or(Obstacle::Unwritable)?;
    let edit = &with_missing_parents(object, edit);
    let parent = object
        .pointer_mut(&edit.parent.pointer())
        .ok_or(Obstacle::Unwritable)?;
    match (parent, &edit.change) {
        (Value::Object(parent), Change::Set(value) | Change::Declare { schema: value, .. }) => {
            parent.insert(edit.key.clone(), value.clone())
        }
        (Value::Object(parent), Change::Rename(name)) => {
            let value = parent.remove(&edit.key).unwrap_or_default();
            parent.insert((*name).to_owned(), value)
        }
        (Value::Object(parent), Change::Remove) => parent.remove(&edit.key),
        (list @ Value::Array(_), Change::Set(value)) => {
            let item = list.pointer_mut(&format!("/{}", edit.key));
            item.map(|it| std::mem::replace(it, value.clone()))
        }
        _ => return Err(Obstacle::Unwritable),
    };
    let splices = with_objects(text, |_, found| {
        splice::splices(text, found.get(nth).ok_or(Obstacle::Unwritable)?.0, edit)
    });
    let mut candidates = splices
        .map_err(|_| Obstacle::Unwritable)??
        .into_iter()
        .filter_map(|splice| splice.applied_to(text));
    candidates
        .find(|candidate| contents(candidate).as_ref() == Some(&expected))
        .ok_or(Obstacle::Unwritable)
}

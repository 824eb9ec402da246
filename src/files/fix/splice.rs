//! Makes one edit in the text of a document, and changes no other byte.

use std::ops::Range;

use serde_json::Value;

use crate::analysis::decode::{Node, Shape};
use crate::analysis::model::KeyStep;
use crate::analysis::model::{Change, Edit};
use crate::files::yaml::{self, Cursor};

/// Puts `text` in the place of `bytes`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Splice {
    pub(super) bytes: Range<usize>,
    pub(super) text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Obstacle {
    #[error("the place is shared through a YAML anchor, so an edit would change others too")]
    Shared,
    #[error("it is written in a form that cannot be edited safely")]
    Unwritable,
    #[error("it would make a verdict worse, as the path that it brings in does not work")]
    Worsens,
    #[error(
        "the field cannot be added to its Go type from here, and the next generation would drop it"
    )]
    NotInSource,
    #[error("it would lose a comment")]
    Commented,
    #[error(
        "the object would be refused even then; make the change by hand, and `check` names what is left"
    )]
    Refused,
}

impl Splice {
    pub(super) fn applied_to(&self, text: &str) -> Option<String> {
        Some(
            [
                text.get(..self.bytes.start)?,
                &self.text,
                text.get(self.bytes.end..)?,
            ]
            .concat(),
        )
    }
}

/// The ways to write the edit, the tidiest first. The caller takes the first that reads back
/// as intended, which is what makes odd layouts safe.
pub(super) fn splices(
    text: &str,
    object: Cursor<'_>,
    edit: &Edit,
) -> Result<Vec<Splice>, Obstacle> {
    let mut parent = object;
    for step in edit.parent.steps() {
        parent = match step {
            KeyStep::Key(key) => parent.get(key),
            KeyStep::Index(index) => parent.items().get(*index).copied(),
        }
        .ok_or(Obstacle::Unwritable)?;
    }
    let item = || parent.items().get(edit.key.parse::<usize>().ok()?).copied();
    let existing = parent.entry(&edit.key).or_else(item);
    let value = match &edit.change {
        Change::Rename(name) => {
            let key = existing.and_then(Cursor::key).ok_or(Obstacle::Unwritable)?;
            return unshared(parent, key).map(|()| vec![replacing(text, key, &Value::from(*name))]);
        }
        Change::Remove => {
            let old = existing.ok_or(Obstacle::Unwritable)?;
            unshared(parent, old)?;
            return removals(text, parent, old).ok_or(Obstacle::Unwritable);
        }
        Change::Set(value) | Change::Declare { schema: value, .. } => value,
    };
    unshared(parent, existing.unwrap_or(parent))?;
    Ok(match existing {
        Some(old) if old.shape() == Shape::Null && !is_spelt_out(text, old) => {
            after_colon(text, old, value)
        }
        Some(old) => vec![replacing(text, old, value)],
        None if parent.is_flow_map() => vec![into_flow(text, parent, &edit.key, value)],
        None => into_block(text, parent, &edit.key, value),
    })
}

/// The ways to take an entry out: with its own lines, up to the next entry, or from the one before.
fn removals(text: &str, map: Cursor<'_>, value: Cursor<'_>) -> Option<Vec<Splice>> {
    let key = value.key()?.bytes();
    let others = Vec::from_iter(map.entries().into_iter().map(|(_, value)| value));
    let starts = others.iter().filter_map(|it| Some(it.key()?.bytes().start));
    let next = starts.filter(|&start| start > key.start).min();
    let before = text.get(..key.start)?;
    let splice = |bytes, text: &str| Splice {
        bytes,
        text: text.to_owned(),
    };
    if map.is_flow_map() {
        let end = value.bytes().end.max(key.end);
        let comma = before
            .trim_end()
            .strip_suffix(',')
            .map_or(key.start, str::len);
        return Some(vec![splice(
            next.map_or(comma..end, |next| key.start..next),
            "",
        )]);
    }
    let end = end_of_last_line(text, value)?.max(key.end);
    let line_above = before
        .rfind('\n')
        .map(|at| at - usize::from(before.get(..at).is_some_and(|it| it.ends_with('\r'))));
    let own_lines = line_above.map(|start| splice(start..end, ""));
    // A mapping with no entry left would read as null.
    let emptied = splice(key.start..end, "{}");
    Some(
        own_lines
            .into_iter()
            .chain(next.map(|next| splice(key.start..next, "")))
            .chain([emptied])
            .collect(),
    )
}

fn unshared(parent: Cursor<'_>, touched: Cursor<'_>) -> Result<(), Obstacle> {
    if parent.is_within_shared() || touched.is_within_shared() {
        Err(Obstacle::Shared)
    } else {
        Ok(())
    }
}

fn is_spelt_out(text: &str, null: Cursor<'_>) -> bool {
    text.get(null.bytes())
        .is_some_and(|spelling| spelling.eq_ignore_ascii_case("null") || spelling == "~")
}

/// A scalar with no quotes where YAML needs none; anything else as JSON.
fn bare(value: &Value) -> String {
    let is_bare = |word: &&str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-/".contains(c))
            && yaml::resolve(word) == Shape::Text(word)
    };
    value
        .as_str()
        .filter(is_bare)
        .map_or_else(|| value.to_string(), str::to_owned)
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '['])
}

/// Keeps the quotes that the old scalar has.
fn replacing(text: &str, old: Cursor<'_>, value: &Value) -> Splice {
    let text = match (
        text.get(old.bytes()).and_then(|old| old.chars().next()),
        value.as_str(),
    ) {
        (Some('\''), Some(word)) => format!("'{}'", word.replace('\'', "''")),
        (Some('"'), _) => value.to_string(),
        _ if is_json(text) && (old.shape() == Shape::Null || text.contains("\"kind\"")) => {
            value.to_string()
        }
        _ => flow(value),
    };
    Splice {
        bytes: old.bytes(),
        text,
    }
}

fn after_colon(text: &str, empty: Cursor<'_>, value: &Value) -> Vec<Splice> {
    let Some(key) = empty.key().map(Cursor::bytes) else {
        return Vec::new();
    };
    let colon = text
        .get(key.end..)
        .and_then(|rest| Some(key.end + rest.find(':')? + 1));
    let forms = [
        block_value(value, &new_line_at(text, key.start)),
        format!(" {}", flow(value)),
    ];
    let splices = colon.into_iter().flat_map(|at| {
        forms.clone().map(|text| Splice {
            bytes: at..at,
            text,
        })
    });
    splices.collect()
}

/// As YAML in flow style.
fn flow(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(fields) => {
            let entries = fields
                .iter()
                .map(|(key, it)| format!("{}: {}", bare(&key.as_str().into()), flow(it)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        scalar => bare(scalar),
    }
}

/// The line break of the text, and the indentation that reaches `offset`.
fn new_line_at(text: &str, offset: usize) -> String {
    let before = text
        .get(..offset)
        .and_then(|before| before.rsplit('\n').next())
        .unwrap_or_default();
    let indentation: String = before
        .chars()
        .map(|c| if c == '\t' { c } else { ' ' })
        .collect();
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    format!("{line_break}{indentation}")
}

fn into_flow(text: &str, map: Cursor<'_>, key: &str, value: &Value) -> Splice {
    let opening = map.bytes().start + 1;
    let rest = text.get(opening..).unwrap_or_default();
    let first = opening + rest.len() - rest.trim_start().len();
    let is_compact = text.get(map.bytes()).is_some_and(|map| !map.contains(": "));
    let gap = if is_compact { "" } else { " " };
    let has_bare_keys = map
        .entries()
        .iter()
        .filter_map(|(_, it)| it.key())
        .any(|it| text.get(it.bytes()).is_some_and(|it| !it.starts_with('"')));
    let entry = match has_bare_keys {
        true => format!("{}: {}", bare(&key.into()), flow(value)),
        false => format!("{}:{gap}{value}", Value::from(key)),
    };
    let separator = match text.get(opening..first) {
        _ if map.entries().is_empty() => String::new(),
        Some(blank) if blank.contains('\n') => format!(",{}", new_line_at(text, first)),
        _ => format!(",{gap}"),
    };
    Splice {
        bytes: first..first,
        text: entry + &separator,
    }
}

/// What follows the colon of a key that `new_line` leads to.
fn block_value(value: &Value, new_line: &str) -> String {
    let deeper = format!("{new_line}  ");
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let entries = fields
                .iter()
                .map(|(key, value)| block_entry(key, value, &deeper));
            entries.map(|it| format!("{deeper}{it}")).collect()
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            let items = items.iter().map(|it| block_value(it, new_line));
            items
                .map(|it| format!("{new_line}- {}", it.trim_start()))
                .collect()
        }
        _ => format!(" {}", flow(value)),
    }
}

fn block_entry(key: &str, value: &Value, new_line: &str) -> String {
    format!("{}:{}", bare(&key.into()), block_value(value, new_line))
}

fn into_block(text: &str, map: Cursor<'_>, key: &str, value: &Value) -> Vec<Splice> {
    let start = map.bytes().start;
    let new_line = new_line_at(text, start);
    let entry = block_entry(key, value, &new_line);
    let before = |offset| Splice {
        bytes: offset..offset,
        text: format!("{entry}{new_line}"),
    };
    let entries = map.entries();
    // Generators sort their keys; the new one goes where they would put it, unless that would
    // part a comment from its key.
    let successor = entries
        .iter()
        .find(|(name, _)| *name > key)
        .filter(|_| entries.is_sorted_by_key(|(name, _)| *name));
    let successor = successor
        .and_then(|(_, value)| value.key())
        .map(|key| key.bytes().start)
        .filter(|&offset| {
            let line_above = text
                .get(..offset)
                .and_then(|before| before.rsplit('\n').nth(1))
                .unwrap_or_default();
            !line_above.trim_start().starts_with('#')
        });
    let at_end = end_of_last_line(text, map).map(|end| Splice {
        bytes: end..end,
        text: format!("{new_line}{entry}"),
    });
    successor
        .map(before)
        .into_iter()
        .chain(at_end)
        .chain([before(start)])
        .collect()
}

/// Where the last line that holds a value of the node ends, before its line break.
fn end_of_last_line(text: &str, node: Cursor<'_>) -> Option<usize> {
    let is_flow = |here: Cursor<'_>| {
        text.get(here.bytes().start..)
            .is_some_and(|rest| rest.starts_with(['{', '[']))
    };
    let mut last = node;
    while !is_flow(last)
        && let Some(child) = last
            .entries()
            .pop()
            .map(|(_, value)| value)
            .or(last.items().pop())
    {
        last = child;
    }
    let end = text.get(..last.bytes().end)?.trim_end().len();
    Some(
        end + text
            .get(end..)?
            .find(['\r', '\n'])
            .unwrap_or(text.len() - end),
    )
}

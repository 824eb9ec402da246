//! helm fetches whatever a chart's `values.schema.json` refers to. This finds the charts for which
//! it must not validate the values.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;
use serde_json::Value;

use super::chart::files_in;
use crate::files::text;

/// Packed charts lie in each other no deeper than this, unless one was made to.
const DEEPEST: usize = 8;

/// Whether a schema of the chart, or of one within it, refers to anything outside itself. What
/// cannot be read is taken to.
pub(super) fn may_reach_out(chart: &Path) -> bool {
    files_in(chart).any(|path| {
        matters(&path)
            && File::open(&path)
                .and_then(|mut file| in_file(&path, &mut file, 0))
                .unwrap_or(true)
    })
}

fn is_packed(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "tgz" || it == "gz")
}

fn matters(path: &Path) -> bool {
    is_packed(path) || path.ends_with("values.schema.json")
}

fn in_file(path: &Path, content: &mut dyn Read, depth: usize) -> io::Result<bool> {
    if !is_packed(path) {
        let mut bytes = Vec::new();
        text::read_bounded(content, &mut bytes).map_err(io::Error::other)?;
        return Ok(refers_out(&serde_json::from_str(&text::decode(&bytes))?));
    }
    for entry in tar::Archive::new(GzDecoder::new(content)).entries()? {
        let mut entry = entry?;
        let path = entry.path()?.into_owned();
        if matters(&path) && (depth >= DEEPEST || in_file(&path, &mut entry, depth + 1)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn refers_out(schema: &Value) -> bool {
    /// helm has these within itself.
    const DRAFTS: [&str; 6] = [
        "schema",
        "draft-04/schema",
        "draft-06/schema",
        "draft-07/schema",
        "draft/2019-09/schema",
        "draft/2020-12/schema",
    ];
    let is_a_draft = |url: &str| {
        let draft = url.split_once("://json-schema.org/");
        draft.is_some_and(|(scheme, name)| {
            matches!(scheme, "http" | "https") && DRAFTS.contains(&name.trim_end_matches('#'))
        })
    };
    match schema {
        Value::Array(items) => items.iter().any(refers_out),
        Value::Object(entries) => entries.iter().any(|(key, value)| match (&**key, value) {
            ("$ref" | "$dynamicRef" | "$recursiveRef", Value::String(to)) => !to.starts_with('#'),
            ("$schema", Value::String(url)) => !is_a_draft(url),
            _ => refers_out(value),
        }),
        _ => false,
    }
}

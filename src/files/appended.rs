//! Saved objects that were written into one file with no `---` between them: lists that were
//! appended with `>>`, and what `kubectl cluster-info dump` prints.

use std::ops::Range;

use memchr::memmem;

use super::sniff;

const MARK: &[u8] = "\u{feff}".as_bytes();
/// A second one of these at the top starts another object.
const HEADS: [&[u8]; 3] = [b"apiVersion:", b"kind:", b"items:"];

/// What lies between the logs of containers.
pub(super) fn outside_logs(bytes: &[u8]) -> Vec<Range<usize>> {
    let (mut parts, mut start) = (Vec::new(), 0);
    let rest = |from: usize| bytes.get(from..).unwrap_or_default();
    while let Some(before) = memmem::find(rest(start), b"\n==== START logs for ") {
        let log = start + before + 1;
        parts.push(start..log);
        start = end_of_log(rest(log)).map_or(bytes.len(), |end| log + end);
    }
    parts.push(start..bytes.len());
    parts
}

/// The line end after the mark that ends a log. The mark need not start its line.
pub(super) fn end_of_log(log: &[u8]) -> Option<usize> {
    let mark = memmem::find(log, b"==== END logs for ")?;
    Some(mark + memchr::memchr(b'\n', log.get(mark..)?)?)
}

/// Where the last log starts, if the text ends within it.
pub(super) fn unfinished_log(bytes: &[u8]) -> Option<usize> {
    match outside_logs(bytes).as_slice() {
        [.., before, after] if after.is_empty() => Some(before.end),
        _ => None,
    }
}

/// Whether it has an object or a list as an API server gave it.
pub(super) fn looks_saved(text: &[u8]) -> bool {
    sniff::contains(text, "\n  resourceVersion:")
}

/// What the lines of one object have been so far.
#[derive(Default)]
struct Part {
    heads: [bool; HEADS.len()],
    is_json: Option<bool>,
    is_closed: bool,
}

impl Part {
    /// Takes the line in, unless it starts the next part.
    fn takes(&mut self, line: &[u8]) -> bool {
        let head = HEADS.iter().position(|it| line.starts_with(it));
        let (opens, [_, has_kind, has_items]) = (line.starts_with(b"{"), self.heads);
        let seen = head.and_then(|index| self.heads.get_mut(index));
        let is_next = match (*self.is_json.get_or_insert(opens), seen) {
            (true, seen) => seen.is_some() && self.is_closed,
            (false, Some(seen)) => std::mem::replace(seen, true) && (has_kind || has_items),
            (false, None) => opens && !line.starts_with(b"{{") && (has_kind || has_items),
        };
        self.is_closed = line.trim_ascii_end().ends_with(b"}");
        !is_next
    }
}

/// Cuts one document where another object starts.
pub(super) fn objects(text: &[u8]) -> Vec<Range<usize>> {
    let (mut parts, mut part) = (Vec::new(), Part::default());
    let (mut start, mut position) = (0, 0);
    for whole in text.split_inclusive(|&byte| byte == b'\n') {
        let line = whole.strip_prefix(MARK).unwrap_or(whole);
        let is_at_the_top = !matches!(line, [b' ' | b'\t' | b'\r' | b'\n' | b'#' | b'-', ..]);
        // A byte order mark starts a file that was joined on.
        if line.len() < whole.len() || is_at_the_top && !part.takes(line) {
            parts.push(start..position);
            (start, part) = (position + whole.len() - line.len(), Part::default());
            if is_at_the_top {
                part.takes(line);
            }
        }
        position += whole.len();
    }
    parts.push(start..text.len());
    parts
}

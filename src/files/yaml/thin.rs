//! Blanks out the parts of a generated CRD that no rule reads, so that the parser need not see
//! them. They are most of its text.
//!
//! A part is blanked only when it and all before it are well-formed lines of the few kinds that
//! generators write. At the first line of any other kind, the rest is left to the parser, so no
//! syntax error is hidden. What remains keeps its line and column.

use std::borrow::Cow;
use std::iter::Peekable;

use super::Detail;
use super::zone::Zone;
use crate::files::sniff;
use crate::files::text::count_lines;

/// Well within the limits that the parser sets.
const DEEPEST: usize = 100;
const LONGEST_KEY: usize = 256;

#[derive(Clone, Copy)]
struct Line<'t> {
    start: usize,
    indent: usize,
    content: &'t [u8],
}

/// A block collection that is open.
struct Level {
    indent: usize,
    is_list: bool,
    zone: Zone,
}

/// An entry that is being passed over.
struct Cut {
    line_start: usize,
    /// Just past its colon.
    key_end: usize,
    /// How many levels were open at its key.
    depth: usize,
}

struct Thinner<'t, L: Iterator<Item = Line<'t>>> {
    text: &'t str,
    lines: Peekable<L>,
    levels: Vec<Level>,
    detail: Detail,
    thinned: String,
    /// How much of `text` is accounted for in `thinned`.
    done: usize,
}

pub(crate) fn thin(text: &str, detail: Detail) -> Cow<'_, str> {
    let bytes = text.as_bytes();
    if text.starts_with(['{', '['])
        || !sniff::contains(bytes, "openAPIV3Schema")
        || has_control_characters(bytes)
    {
        return text.into();
    }
    let lines = memchr::memchr_iter(b'\n', bytes).scan(0, |next, end| {
        let start = std::mem::replace(next, end + 1);
        let line = bytes.get(start..end)?;
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let indent = indentation(bytes.get(start..)?);
        Some(Line {
            start,
            indent,
            content: line.get(indent..)?,
        })
    });
    let mut thinner = Thinner {
        text,
        lines: lines.peekable(),
        levels: Vec::new(),
        detail,
        thinned: String::new(),
        done: 0,
    };
    thinner.run();
    match thinner.done {
        0 => text.into(),
        done => (thinner.thinned + text.get(done..).unwrap_or_default()).into(),
    }
}

/// Whether the text has one that is no tab and no part of a line end. Folding whole chunks, with no
/// early exit, lets the compiler vectorise the search.
fn has_control_characters(bytes: &[u8]) -> bool {
    let is_control = |(&byte, &next): (&u8, &u8)| {
        (byte < b' ') & (byte != b'\n') & (byte != b'\t') & ((byte != b'\r') | (next != b'\n'))
            | (byte == 0x7f)
    };
    let following = bytes.get(1..).unwrap_or_default();
    let mut chunks = bytes.chunks(4096).zip(following.chunks(4096));
    chunks.any(|(chunk, next)| {
        chunk
            .iter()
            .zip(next)
            .fold(false, |found, pair| found | is_control(pair))
    })
}

/// How many spaces the text starts with, counted sixteen at a time.
fn indentation(text: &[u8]) -> usize {
    let (words, tail) = text.as_chunks::<16>();
    for (number, word) in words.iter().enumerate() {
        let others = u128::from_le_bytes(*word) ^ u128::from_le_bytes([b' '; 16]);
        if others != 0 {
            return number * 16 + others.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 16 + tail.iter().take_while(|&&byte| byte == b' ').count()
}

/// The key and the value of `key: value` or `key:`.
fn entry(content: &[u8]) -> Option<(&[u8], &[u8])> {
    /// A table is faster than the comparisons, and this runs on most bytes of most lines.
    const IS_IN_KEY: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] =
                byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.' | b'/' | b'$');
            byte += 1;
        }
        table
    };
    let length = content
        .iter()
        .take_while(|&&byte| IS_IN_KEY[usize::from(byte)])
        .count();
    match content.split_at(length) {
        ([] | [b'-' | b'.'] | [b'-' | b'.', b'-' | b'.', ..], _) => None,
        _ if length > LONGEST_KEY => None,
        (key, [b':', b' ', value @ ..]) => Some((key, value)),
        (key, b":") => Some((key, &[])),
        _ => None,
    }
}

/// Whether a line of a plain scalar holds nothing that would end it.
fn is_plain(content: &[u8]) -> bool {
    memchr::memchr3_iter(b':', b'#', b'\t', content).all(|at| match content.split_at(at) {
        (_, [b':', next, ..]) => *next != b' ',
        ([.., previous], [b'#', ..]) => *previous != b' ',
        _ => false,
    })
}

impl<'t, L: Iterator<Item = Line<'t>>> Thinner<'t, L> {
    /// Ends at the end of the text, or at the first line that it does not know.
    fn run(&mut self) -> Option<()> {
        self.lines
            .next_if(|line| line.indent == 0 && line.content == b"---");
        // The zone of the collection that may start on the next line.
        let mut opening = Some(Zone::Outside);
        let mut cut: Option<Cut> = None;
        loop {
            let line = self
                .lines
                .find(|line| !matches!(line.content, [] | [b'#', ..]))?;
            let member = line.content.strip_prefix(b"- ");
            self.enter(line.indent, member.is_some(), opening.take())?;
            let found = entry(member.unwrap_or(line.content));
            if found.is_none() && member.is_none() {
                return None;
            }
            if let Some(ended) = cut.take_if(|cut| self.levels.len() <= cut.depth) {
                // The key stays if its mapping would otherwise be left empty.
                let has_sibling = self.levels.len() == ended.depth && found.is_some();
                self.blank(
                    if has_sibling {
                        ended.line_start
                    } else {
                        ended.key_end
                    },
                    line.start,
                )?;
            }
            let Some((key, value)) = found else {
                self.scalar(member?)?;
                continue;
            };
            if member.is_some() {
                self.levels.push(Level {
                    indent: line.indent + 2,
                    is_list: false,
                    zone: Zone::Outside,
                });
            }
            let zone = self.levels.last()?.zone.under(key, self.detail);
            if zone == Zone::Unread && cut.is_none() {
                cut = Some(Cut {
                    line_start: line.start,
                    key_end: line.start + line.indent + key.len() + 1,
                    depth: self.levels.len(),
                });
            }
            if value.is_empty() {
                opening = Some(zone);
            } else {
                self.scalar(value)?;
            }
        }
    }

    /// Opens or closes levels until the last is the one that a line belongs to.
    fn enter(&mut self, indent: usize, is_list: bool, opening: Option<Zone>) -> Option<()> {
        let is_within = |level: &Level| {
            indent > level.indent || indent == level.indent && is_list && !level.is_list
        };
        if let Some(zone) = opening.filter(|_| self.levels.last().is_none_or(is_within)) {
            self.levels.push(Level {
                indent,
                is_list,
                zone,
            });
            return (self.levels.len() < DEEPEST).then_some(());
        }
        while self
            .levels
            .pop_if(|level| {
                level.indent > indent || level.indent == indent && level.is_list && !is_list
            })
            .is_some()
        {}
        self.levels
            .last()
            .filter(|level| level.indent == indent && level.is_list == is_list)
            .map(drop)
    }

    fn blank(&mut self, from: usize, to: usize) -> Option<()> {
        let lines = count_lines(self.text.as_bytes().get(from..to)?);
        self.thinned += self.text.get(self.done..from)?;
        self.thinned.extend(std::iter::repeat_n('\n', lines));
        self.done = to;
        Some(())
    }

    /// The next line, if it is empty or indented at least this far.
    fn continuation(&mut self, indent: usize) -> Option<Line<'t>> {
        self.lines
            .next_if(|line| line.content.is_empty() || line.indent >= indent)
    }

    /// Passes over a scalar that starts with `first`, and over its further lines.
    fn scalar(&mut self, first: &'t [u8]) -> Option<()> {
        let indent = self.levels.last()?.indent + 1;
        match first {
            b"{}" | b"[]" => {}
            b"|" | b"|-" | b"|+" | b">" | b">-" => {
                let body = self
                    .continuation(indent)
                    .filter(|line| !matches!(line.content, [] | [b'\t', ..]))?;
                while self.continuation(body.indent).is_some() {}
            }
            [quote @ (b'\'' | b'"'), rest @ ..] => self.quoted(*quote, rest, indent)?,
            [start, ..]
                if (start.is_ascii_alphanumeric() || b"./(^_$+".contains(start))
                    && is_plain(first) =>
            {
                while let Some(line) = self.continuation(indent) {
                    is_plain(line.content).then_some(())?;
                }
            }
            [b'-', b'0'..=b'9', rest @ ..]
                if rest.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.')) => {}
            _ => return None,
        }
        Some(())
    }

    fn quoted(&mut self, quote: u8, mut rest: &'t [u8], indent: usize) -> Option<()> {
        let escape = if quote == b'"' { b'\\' } else { quote };
        loop {
            rest = match memchr::memchr2(quote, escape, rest).and_then(|at| rest.get(at..)) {
                None | Some([b'\\']) => self.continuation(indent)?.content,
                Some(
                    [b'\\', b'n' | b'r' | b't' | b'"' | b'\\' | b' ', after @ ..]
                    | [b'\'', b'\'', after @ ..],
                ) => after,
                Some(closing) => return (closing == [quote]).then_some(()),
            };
        }
    }
}

//! Cuts a file of any size into parts that can each be parsed alone.
//!
//! It reads a window at a time. A document that ends within the window is one part. One that fills
//! the window gives up the items of its list as they come, and what is left of it is the last part.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use encoding_rs::{Decoder, UTF_8};

use super::members::{self, Members};
use crate::analysis::decode::TypeMeta;
use crate::files::yaml::{self, Detail, Gap, Offset, Position, SourceText, YamlError};
use crate::files::{Limit, appended, text};

/// An open list is read in so many steps to a window. The items of its last step stay one part,
/// which only one core can parse.
pub(super) const STEPS: usize = 8;

/// The type of a list. It is not known before the list's end if `items` comes before `kind`.
pub(super) type ListType = Arc<OnceLock<TypeMeta>>;

/// A document, or one item of a list.
pub(super) struct Part {
    pub(super) text: String,
    pub(super) offset: Offset,
    pub(super) list: Option<ListType>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum StreamError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{}", Limit::Undivided)]
    TooLarge(Position),
    #[error("{1}")]
    Syntax(Position, YamlError),
}

pub(super) struct Stream<R> {
    reader: R,
    decoder: Decoder,
    window: usize,
    /// What has been read. All before `taken` is done with, and the rest starts at `position`.
    text: String,
    taken: usize,
    position: Position,
    open_list: Option<OpenList>,
    is_in_log: bool,
    has_ended: bool,
}

/// A list in `text` from which items have been removed.
struct OpenList {
    /// Where they were.
    gap: usize,
    end_of_gap: Position,
    of: ListType,
}

impl<R: Read> Stream<R> {
    pub(super) fn new(reader: R, window: usize) -> Self {
        Self {
            reader,
            decoder: UTF_8.new_decoder(),
            window,
            text: String::new(),
            taken: 0,
            position: Position::START,
            open_list: None,
            is_in_log: false,
            has_ended: false,
        }
    }

    /// The parts that end in what is read next, or `None` after the last.
    pub(super) fn next_parts(&mut self) -> Result<Option<Vec<Part>>, StreamError> {
        if self.has_ended {
            return Ok(None);
        }
        self.read_more()?;
        let mut parts = self.take_documents();
        let is_large = self.open_list.is_some() || self.text.len() - self.taken >= self.window;
        if is_large && !self.has_ended && !self.is_in_log {
            self.take_members(&mut parts);
        }
        parts.retain(|part| !text::is_blank(part.text.as_bytes()));
        Ok(Some(parts))
    }

    fn read_more(&mut self) -> Result<(), StreamError> {
        self.text.drain(..self.taken);
        if let Some(list) = &mut self.open_list {
            list.gap -= self.taken;
        }
        self.taken = 0;
        let room = (Limit::BYTES + 1).saturating_sub(self.text.len());
        if room == 0 {
            return Err(self.why_undivided());
        }
        let step = match self.open_list {
            Some(_) => self.window.div_ceil(STEPS),
            None => self.window,
        };
        // What could not be divided is searched again. Doubling it keeps the total time linear.
        let wanted = match self.text.len() {
            length if length > step => length.min(room),
            _ => step,
        };
        let mut bytes = Vec::new();
        let read = (&mut self.reader)
            .take(wanted as u64)
            .read_to_end(&mut bytes)?;
        self.has_ended = read < wanted;
        let needed = self.decoder.max_utf8_buffer_length(read);
        self.text.reserve_exact(needed.unwrap_or_default());
        // With that much room it takes every byte.
        let _ = self
            .decoder
            .decode_to_string(&bytes, &mut self.text, self.has_ended);
        Ok(())
    }

    /// A fault in a list hides where its next item starts, so the parser is asked about the text
    /// after the last whole item. An error near the end of that sample is only due to its being cut.
    fn why_undivided(&self) -> StreamError {
        const SAMPLE: usize = 4 << 20;
        let stuck = self.open_list.as_ref().map_or(self.taken, |list| list.gap);
        let [middle, end] =
            [SAMPLE / 2, SAMPLE].map(|it| self.text.floor_char_boundary(stuck + it));
        if let Err(error) = yaml::parse(self.slice(self.taken..end), Detail::SHALLOW) {
            let (line, column) = (error.line, error.column);
            let at = self.offset_up_to(end).in_file(Position { line, column });
            if self.position_of(stuck) < at && at < self.position_of(middle) {
                return StreamError::Syntax(at, error);
            }
        }
        StreamError::TooLarge(self.position_of(stuck))
    }

    /// What is not yet taken, without a last line that is still too short to tell what it starts.
    fn rest(&self) -> &str {
        const TELLING: usize = 32;
        let rest = self.text.get(self.taken..).unwrap_or_default();
        let lines = memchr::memrchr(b'\n', rest.as_bytes()).map_or(0, |newline| newline + 1);
        match rest.split_at(lines) {
            (lines, last) if !self.has_ended && last.len() < TELLING => lines,
            _ => rest,
        }
    }

    fn take_documents(&mut self) -> Vec<Part> {
        if self.is_in_log {
            let rest = self.rest().as_bytes();
            let end = appended::end_of_log(rest);
            let last_line = memchr::memrchr(b'\n', rest).unwrap_or_default();
            self.skip_to(self.taken + end.unwrap_or(last_line));
            if end.is_none() {
                return Vec::new();
            }
        }
        let (start, rest) = (self.taken, self.rest().as_bytes());
        let mut documents = Vec::from_iter(text::saved_documents(rest));
        let log = appended::unfinished_log(rest);
        let unfinished = log.or_else(|| Some(documents.pop_if(|_| !self.has_ended)?.start));
        self.is_in_log = log.is_some();
        let parts = documents
            .into_iter()
            .map(|bytes| self.take(start + bytes.start..start + bytes.end))
            .collect();
        if let Some(unfinished) = unfinished {
            self.skip_to_document(start + unfinished);
        }
        parts
    }

    fn take_members(&mut self, parts: &mut Vec<Part>) {
        let (start, found) = (self.taken, members::finished(self.rest()));
        for value in found.values {
            parts.push(self.take(start + value.start..start + value.end));
        }
        if !found.members.items.is_empty() {
            self.remove_members(start, found.members, parts);
        }
    }

    /// The ranges of `members` count from `start`.
    fn remove_members(&mut self, start: usize, members: Members, parts: &mut Vec<Part>) {
        let removed = start + members.bytes.start..start + members.bytes.end;
        let (mut done, mut position) = (removed.start, self.position_of(removed.start));
        let of = match self.open_list.take() {
            Some(list) => list.of,
            None => {
                let head = self.slice(self.taken..removed.start);
                let closing = if members.is_json { "]}" } else { "" };
                Arc::new(type_of(&[head, closing].concat()).map_or_else(OnceLock::new, From::from))
            }
        };
        for item in members.items {
            let item = start + item.start..start + item.end;
            position = position.after(self.slice(done..item.start));
            done = item.start;
            parts.push(Part {
                // With a space for its dash, an item of YAML is a document with the same columns.
                text: match members.is_json {
                    true => self.slice(item).to_owned(),
                    false => self.slice(item).replacen('-', " ", 1),
                },
                offset: Offset {
                    start: position,
                    gap: None,
                },
                list: Some(Arc::clone(&of)),
            });
        }
        self.open_list = Some(OpenList {
            gap: removed.start,
            end_of_gap: position.after(self.slice(done..removed.end)),
            of,
        });
        self.text.drain(removed);
    }

    fn take(&mut self, bytes: Range<usize>) -> Part {
        self.skip_to_document(bytes.start);
        let text = self.slice(bytes.clone()).to_owned();
        let offset = self.offset_up_to(bytes.end);
        if let Some(list) = self.open_list.as_ref().filter(|list| list.gap <= bytes.end)
            && let Some(of) = type_of(&text)
        {
            list.of.get_or_init(|| of);
        }
        self.skip_to(bytes.end);
        Part {
            text,
            offset,
            list: None,
        }
    }

    /// That of the text from `taken` to `end`.
    fn offset_up_to(&self, end: usize) -> Offset {
        let list = self.open_list.as_ref().filter(|list| list.gap <= end);
        Offset {
            start: self.position,
            gap: list.map(|list| Gap {
                in_text: Position::START.after(self.slice(self.taken..list.gap)),
                end_in_file: list.end_of_gap,
            }),
        }
    }

    fn skip_to_document(&mut self, byte: usize) {
        let is_after_mark = self.slice(self.taken..byte).ends_with('\u{feff}');
        self.skip_to(byte);
        // The byte order mark of a file that was joined on takes no column.
        if is_after_mark {
            self.position.column = 1;
        }
    }

    fn skip_to(&mut self, byte: usize) {
        (self.position, self.taken) = (self.position_of(byte), byte);
        self.open_list.take_if(|list| list.gap <= byte);
    }

    fn position_of(&self, byte: usize) -> Position {
        match &self.open_list {
            Some(list) if list.gap <= byte => list.end_of_gap.after(self.slice(list.gap..byte)),
            _ => self.position.after(self.slice(self.taken..byte)),
        }
    }

    fn slice(&self, bytes: Range<usize>) -> &str {
        self.text.get(bytes).unwrap_or_default()
    }
}

fn type_of(list: &str) -> Option<TypeMeta> {
    let documents = yaml::parse(list, Detail::SHALLOW).ok()?;
    TypeMeta::of(documents.first()?.root(&SourceText::unnamed(list)))
}

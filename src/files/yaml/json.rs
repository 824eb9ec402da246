//! Feeds JSON to the builder. It goes only into the mappings and lists that are kept; serde_json
//! checks and passes over everything else, many times as fast as a YAML parser would.

use serde::de::IgnoredAny;

use super::build::Builder;
use super::error::Cause;
use super::{Detail, Document, Extent, Kind, Position, YamlError};

enum Stop {
    NotJson,
    Refused(YamlError),
}

struct Reader<'t> {
    text: &'t str,
    position: usize,
    /// That of the last node, from which lines and columns are counted on.
    last: Extent,
    builder: Builder,
}

/// `None` unless the text is one or more JSON objects or arrays.
pub(super) fn documents(text: &str, detail: Detail) -> Option<Result<Vec<Document>, YamlError>> {
    let mut reader = Reader {
        text,
        position: 0,
        last: Extent {
            start: 0,
            end: 0,
            line: 1,
            column: 1,
        },
        builder: Builder::new(detail),
    };
    reader.peek()?;
    reader.builder.expect(text.len());
    while let Some(next) = reader.peek() {
        matches!(next, b'{' | b'[').then_some(())?;
        match reader.value() {
            Ok(()) => reader.builder.end_document(),
            Err(Stop::NotJson) => return None,
            Err(Stop::Refused(error)) => return Some(Err(error)),
        }
    }
    Some(Ok(reader.builder.documents))
}

impl<'t> Reader<'t> {
    fn rest(&self) -> &'t str {
        self.text.get(self.position..).unwrap_or_default()
    }

    /// The next byte that is no white space.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.rest().trim_ascii_start();
        self.position = self.text.len() - rest.len();
        rest.bytes().next()
    }

    fn takes(&mut self, wanted: u8) -> bool {
        let is_next = self.peek() == Some(wanted);
        self.position += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, wanted: u8) -> Result<(), Stop> {
        self.takes(wanted).then_some(()).ok_or(Stop::NotJson)
    }

    /// Passes over the next `length` bytes, which are a node or its opening.
    fn node(&mut self, length: usize) -> Extent {
        let between = self
            .text
            .get(self.last.start..self.position)
            .unwrap_or_default();
        let Extent { line, column, .. } = self.last;
        let Position { line, column } = Position { line, column }.after(between);
        self.last = Extent {
            start: self.position,
            end: self.position + length,
            line,
            column,
        };
        self.position += length;
        self.last
    }

    fn built(&self, result: Result<(), Cause>) -> Result<(), Stop> {
        result.map_err(|cause| Stop::Refused(YamlError::at(self.last, cause)))
    }

    /// The builder's limit on nesting bounds this recursion.
    fn value(&mut self) -> Result<(), Stop> {
        let (kind, closing) = match self.peek() {
            Some(b'{') if self.builder.keeps_next() => (Kind::FlowMap, b'}'),
            Some(b'[') if self.builder.keeps_next() => (Kind::List, b']'),
            _ => return self.whole_value(),
        };
        let opening = self.node(1);
        let opened = self.builder.open(kind, 0, opening);
        self.built(opened)?;
        let mut goes_on = self.peek() != Some(closing);
        while goes_on {
            if kind == Kind::FlowMap {
                self.peek()
                    .filter(|&next| next == b'"')
                    .ok_or(Stop::NotJson)?;
                self.whole_value()?;
                self.expect(b':')?;
            }
            self.value()?;
            goes_on = self.takes(b',');
        }
        self.expect(closing)?;
        let closed = self.builder.close(self.position);
        self.built(closed)
    }

    fn whole_value(&mut self) -> Result<(), Stop> {
        let mut values = serde_json::Deserializer::from_str(self.rest()).into_iter::<IgnoredAny>();
        values.next().and_then(Result::ok).ok_or(Stop::NotJson)?;
        let written = self
            .rest()
            .get(..values.byte_offset())
            .ok_or(Stop::NotJson)?;
        let extent = self.node(written.len());
        let quoted = written
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        let stored = match quoted.filter(|_| self.builder.keeps_next()) {
            Some(text) if text.contains('\\') => {
                let text: String = serde_json::from_str(written).map_err(|_| Stop::NotJson)?;
                self.builder.scalar(&text, Kind::Quoted, 0, extent)
            }
            Some(text) => self.builder.scalar(text, Kind::Quoted, 0, extent),
            None => self.builder.scalar(written, Kind::Plain, 0, extent),
        };
        self.built(stored)
    }
}

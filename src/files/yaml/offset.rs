//! From a position in a text to the same position in the file that the text was taken from.

use crate::files::text::count_lines;

/// Lines and columns count from 1, columns in characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub(crate) line: usize,
    pub(crate) column: usize,
}

impl Position {
    pub(crate) const START: Self = Self { line: 1, column: 1 };

    /// Where `text` ends if it starts here.
    pub(crate) fn after(self, text: &str) -> Self {
        match memchr::memrchr(b'\n', text.as_bytes()) {
            Some(newline) => Self {
                line: self.line + count_lines(text.as_bytes()),
                column: text.get(newline..).unwrap_or_default().chars().count(),
            },
            None => Self {
                line: self.line,
                column: self.column + text.chars().count(),
            },
        }
    }
}

/// Where a text stands in its file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offset {
    pub(crate) start: Position,
    pub(crate) gap: Option<Gap>,
}

/// A stretch of the file that the text leaves out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    /// Where it is missing from the text.
    pub(crate) in_text: Position,
    /// Where it ends in the file.
    pub(crate) end_in_file: Position,
}

impl Offset {
    pub(crate) fn after_lines(lines: usize) -> Self {
        let start = Position {
            line: lines + 1,
            column: 1,
        };
        Self { start, gap: None }
    }

    pub(crate) fn in_file(self, at: Position) -> Position {
        let (from, to) = match self.gap {
            Some(gap) if gap.in_text <= at => (gap.in_text, gap.end_in_file),
            _ => (Position::START, self.start),
        };
        Position {
            line: (to.line + at.line).saturating_sub(from.line),
            column: match at.line == from.line {
                true => (to.column + at.column).saturating_sub(from.column),
                false => at.column,
            },
        }
    }
}

//! What one file of a dump has held.

use super::stream::StreamError;
use crate::analysis::model::{Item, Place, Problem};
use crate::files::Source;
use crate::files::document::{ReadState, WHAT_A_DUMP_IS};
use crate::files::extract::Found;
use crate::files::yaml::Position;

pub(super) struct DumpFile<'s> {
    pub(super) source: &'s Source,
    pub(super) found: Found,
    pub(super) state: ReadState,
    /// Whether it is surely meant as a part of the dump, so that a syntax error in it fails the run.
    pub(super) matters: bool,
    /// Its first line that is not blank.
    pub(super) first_line: Option<usize>,
}

impl<'s> DumpFile<'s> {
    pub(super) fn new(source: &'s Source) -> Self {
        Self {
            source,
            found: Found::default(),
            state: ReadState::Unread,
            matters: source.named,
            first_line: None,
        }
    }

    fn place(&self, at: Position) -> Place {
        self.source.text("", 0).place(at.line, at.column)
    }

    pub(super) fn fail(&mut self, error: StreamError) {
        self.state = self.state.max(ReadState::Malformed);
        self.found.problems.push(match error {
            StreamError::Io(_) => self.source.problem(error),
            StreamError::TooLarge(at) | StreamError::Syntax(at, _) => {
                Problem::at(self.place(at), error)
            }
        });
    }

    /// All that it holds, in the order of the file, although some of that was read later.
    pub(super) fn into_found(mut self) -> Found {
        self.found.report_malformed(self.source, self.matters);
        if self.source.named && self.state <= ReadState::NoObject {
            self.found.problems.push(self.no_object());
        }
        let position = |item: &Item| item.meta().at.as_ref().map(|at| (at.line, at.column));
        self.found.items.sort_by_key(position);
        self.found
    }

    fn no_object(&self) -> Problem {
        match self.first_line {
            Some(line) => Problem::at(
                self.place(Position { line, column: 1 }),
                format!(
                    "this is no Kubernetes object: it has no apiVersion and kind. {WHAT_A_DUMP_IS}"
                ),
            ),
            None if self.source.path().is_none() => self.source.empty_stream_problem(),
            None => self.source.no_object_problem(),
        }
    }
}

//! Why a text cannot be read.

use granit_parser::ScanError;

use super::Extent;
use crate::files::Limit;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub(crate) struct YamlError {
    pub(crate) line: usize,
    pub(crate) column: usize,
    cause: Cause,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Cause {
    #[error("not valid YAML or JSON: {0}")]
    Syntax(String),
    #[error("not valid for Kubernetes: a key must be a scalar")]
    ComplexKey,
    #[error("not valid YAML: << takes a mapping or a list of mappings")]
    Merge,
    #[error("not valid YAML: an alias stands inside its own anchor")]
    Cycle,
    #[error(transparent)]
    Limit(Limit),
}

impl YamlError {
    pub(super) fn at(extent: Extent, cause: Cause) -> Self {
        Self {
            line: extent.line,
            column: extent.column,
            cause,
        }
    }

    /// Whether the parser got further than it did with the other error, or failed on the same line
    /// for another reason.
    pub(crate) fn is_past(&self, other: &Self) -> bool {
        self.line > other.line || self.line == other.line && self.cause != other.cause
    }

    pub(crate) fn is_limit(&self) -> bool {
        matches!(self.cause, Cause::Limit(_))
    }
}

impl From<ScanError> for YamlError {
    fn from(error: ScanError) -> Self {
        let cause = match error.kind() {
            granit_parser::ErrorKind::RecursionLimitExceeded => Cause::Limit(Limit::Depth),
            _ => Cause::Syntax(error.info()),
        };
        Self {
            line: error.marker().line(),
            column: error.marker().col() + 1,
            cause,
        }
    }
}

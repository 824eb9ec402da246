//! What becomes of the scale paths of a CRD, and the verdict that follows.

mod copies;
mod expectations;
mod go_field;
mod marker;
mod proved;
mod subresource;
mod suggest;
mod tally;

pub(crate) use copies::{Copies, CopiesKey, CopyIndex};
pub(crate) use expectations::{Earlier, Expectations, Unneeded};
pub(crate) use go_field::{GoField, MissingField, exported};
pub(crate) use proved::Proved;
pub(crate) use subresource::{Definition, Flaw, PathState, ScaleSubresource, TypeMismatch};
pub(crate) use suggest::{Suggestion, respellings, selector_fields, suggest};
pub(crate) use tally::{Tally, tally};

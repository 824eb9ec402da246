//! Makes the rules' fixes in a file.

mod edit;
mod file;
mod fixer;
mod generator;
mod go_struct;
mod manifest;
mod marker;
mod splice;

pub(crate) use file::{FileError, Original};
pub(crate) use fixer::{FixedText, Fixer, Left, ParseError};
pub(crate) use go_struct::with_fields;
pub(crate) use manifest::with_fix;
pub(crate) use marker::{MarkerFix, replaced};
pub(crate) use splice::Obstacle;

#[cfg(test)]
mod tests;

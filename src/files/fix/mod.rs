//! Makes the rules' fixes in a file.

mod edit;
mod file;
mod fixer;
mod generator;
mod splice;

pub(crate) use file::{FileError, Original};
pub(crate) use fixer::{FixedText, Fixer, Left, ParseError};

#[cfg(test)]
mod tests;

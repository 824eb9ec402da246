//! Mends for CRDs: which edits they need, and making those edits in a file.

mod advice;
mod file;
pub(crate) mod plan;
mod repair;
mod splice;

pub(crate) use file::{FileError, Original};
pub(crate) use repair::{Mender, Repair};

#[cfg(test)]
mod tests;

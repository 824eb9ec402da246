//! Fixes for CRDs: which edits they need, and making those edits in a file.

mod advice;
mod file;
pub(crate) mod plan;
mod repair;
mod splice;

pub(crate) use file::Original;
pub(crate) use repair::Fixer;

#[cfg(test)]
mod tests;

//! Why the tour stopped.

use crate::commands::lab;
use crate::output::terminal;
use crate::sandbox;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error(transparent)]
    Lab(#[from] lab::Error),
    #[error(transparent)]
    Output(#[from] terminal::OutputError),

    #[error("step {chapter} did not show what it claims: `{command}` should have given {claim}")]
    NotShown {
        chapter: usize,
        command: String,
        claim: String,
    },
}

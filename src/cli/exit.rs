//! How a command is run, and how it ends.

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Exit {
    /// The job was done, and nothing reaches `--fail-on`.
    Clean = 0,
    /// The job was done, and a finding reaches it.
    Findings = 1,
    /// The job, or part of it, could not be done.
    Incomplete = 2,
}

/// An error ends the command with its message and [`Exit::Incomplete`].
pub(crate) type CommandResult = Result<Exit, Box<dyn std::error::Error>>;

/// Runs a command that needs the network or other processes.
pub(crate) fn block_on(command: impl Future<Output = CommandResult>) -> CommandResult {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(command);
    // A credential plugin or a read of standard input may still hang on a blocking thread.
    runtime.shutdown_background();
    outcome
}

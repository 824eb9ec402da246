//! One file a command: its arguments, its wiring and its exit code.

mod lab;
mod prove;
mod sandbox;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::term;

/// Finds out why `kubectl scale` or an HPA does nothing to a custom resource.
#[derive(Parser)]
#[command(name = "scalecheck", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run CRDs on a throwaway real control plane, or test a running operator
    Prove(prove::Args),
    /// A cluster to learn on, and a guided tour of the faults
    Lab(lab::Args),
    #[command(hide = true)]
    Sandbox(sandbox::Args),
}

/// How a command ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    /// The job was done, and nothing reaches `--fail-on`.
    Clean = 0,
    /// The job was done, and a finding reaches it.
    Findings = 1,
    /// The job, or part of it, could not be done.
    Incomplete = 2,
}

/// An error ends the command with its message and [`Exit::Incomplete`].
type Outcome = Result<Exit, Box<dyn std::error::Error>>;

pub(crate) fn main() -> ExitCode {
    // It fails only when a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    let outcome = match Cli::parse().command {
        Command::Prove(args) => prove::run(args),
        Command::Lab(args) => lab::run(args),
        Command::Sandbox(args) => sandbox::run(args),
    };
    let exit = outcome.unwrap_or_else(|error| {
        term::complain(error);
        Exit::Incomplete
    });
    ExitCode::from(exit as u8)
}

/// Runs a command that needs the network or other processes.
fn block_on(command: impl Future<Output = Outcome>) -> Outcome {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(command);
    // A credential plugin or a read of standard input may still hang on a blocking thread.
    runtime.shutdown_background();
    outcome
}

//! The program behind the `scalecheck` and `kubectl-scalecheck` binaries.
//!
//! Its interface is the command line and what it prints; the modules are private.

mod cli;
mod lab;
mod prove;
mod sandbox;
mod term;

/// Runs the command line of this process.
pub fn main() -> std::process::ExitCode {
    cli::main()
}

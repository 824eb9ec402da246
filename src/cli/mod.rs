//! Flags to options, and a result to an exit code. One file a command.

mod check;
mod diff;
mod examples;
mod exit;
mod fix;
mod flags;
mod groups;
mod habits;
mod init;
mod lab;
mod policy;
mod prove;
mod role;
mod rules;
mod sandbox;
mod scale;
mod scan;
mod values;
mod version;
mod watch;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::output::terminal;
use exit::{CommandResult, Exit};

/// Will this scale, and if not, why not? Checks CRDs, autoscalers and PDBs, in files or in a cluster.
#[derive(Parser)]
#[command(name = "scalecheck", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find what will not scale, in manifests
    Check(check::Args),
    /// Find what does not scale, in a cluster
    Scan(scan::Args),
    /// Say whether an autoscaler, PDB, workload or node drain works, and if not, why not
    Why(why::Args),
    /// Run CRDs and their operator on a throwaway real control plane, or test a running operator
    Prove(Box<prove::Args>),
    /// kubectl scale that fails when nothing was scaled
    Scale(scale::Args),
    /// Print the fix for faulty CRDs, autoscalers and PDBs as a diff, or apply it
    Fix(fix::Args),
    /// Show two reports or two trees side by side
    Diff(diff::Args),
    /// Write the configuration and the CI job that fit this repository
    Init(init::Args),
    /// A cluster to learn on, and a guided tour of the faults
    Lab(lab::Args),
    /// Keep scanning, and serve Prometheus metrics
    Watch(watch::Args),
    /// Print an admission policy that refuses broken CRDs
    Policy(policy::Args),
    /// Print the ClusterRole that scan, why and watch need on this cluster
    Role(role::Args),
    /// List the rules, or explain one
    Rules(rules::Args),
    /// Print shell completions
    #[command(alias = "completion")]
    Completions { shell: clap_complete::Shell },
    /// Print the version
    Version(version::Args),
    #[command(hide = true)]
    Sandbox(sandbox::Args),
}

fn command() -> clap::Command {
    groups::add(examples::add(Cli::command(), ""))
}

pub(crate) fn main() -> ExitCode {
    // It fails only when a provider is installed already.
    #[allow(
        deprecated,
        reason = "it is the provider that the Kubernetes client is built with"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let cli = command();
    let words = habits::command_first(&cli, std::env::args_os().collect());
    let parsed = cli
        .try_get_matches_from(&words)
        .and_then(|matches| Cli::from_arg_matches(&matches));
    let cli = match parsed.map_err(|error| habits::advise(error, &words)) {
        Ok(cli) => cli,
        // As in kubectl, every failure of `scale` is 1.
        Err(error) if error.use_stderr() && words.get(1).is_some_and(|word| word == "scale") => {
            let _ = error.print();
            return ExitCode::FAILURE;
        }
        Err(error) => {
            if error.use_stderr() && words.iter().skip(1).take(2).eq(["lab", "up"]) {
                lab::fail_the_eval();
            }
            error.exit()
        }
    };
    let outcome = match cli.command {
        Command::Check(args) => check::run(args),
        Command::Scan(args) => scan::run(args),
        Command::Why(args) => why::run(args),
        Command::Scale(args) => scale::run(args),
        Command::Fix(args) => fix::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Init(args) => init::run(args),
        Command::Watch(args) => watch::run(args),
        Command::Policy(args) => policy::run(args),
        Command::Role(args) => role::run(args),
        Command::Rules(args) => rules::run(args),
        Command::Completions { shell } => completions(shell),
        Command::Version(args) => version::run(args),
        Command::Prove(args) => prove::run(*args),
        Command::Lab(args) => lab::run(args),
        Command::Sandbox(args) => sandbox::run(args),
    };
    let exit = outcome.unwrap_or_else(|error| {
        terminal::complain(error);
        Exit::Incomplete
    });
    ExitCode::from(exit as u8)
}

fn completions(shell: clap_complete::Shell) -> CommandResult {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "scalecheck", &mut script);
    terminal::print(script)?;
    Ok(Exit::Clean)
}

//! `scalecheck prove`

use std::path::PathBuf;
use std::time::Duration;

use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser;

use super::exit::{CommandResult, block_on};
use super::flags::{Manifests, OneCluster, Reporting, SandboxFlags, duration};
use crate::cluster::Target;
use crate::commands::prove::{self, object, operator};

/// What belongs to `prove PATH...` alone.
const FOR_FILES: [&str; 7] = [
    "paths",
    "filename",
    "helm",
    "kustomize",
    "exclude",
    "kubernetes_version",
    "binaries",
];

#[derive(clap::Args)]
// With files, a cluster's flags would only suggest that the cluster is used.
#[command(mut_group("Access", |group| group.requires("object").conflicts_with_all(FOR_FILES)))]
#[command(mut_arg("context", |context| context.requires("object").conflicts_with_all(FOR_FILES)))]
pub(super) struct Args {
    #[command(flatten)]
    manifests: Manifests,
    #[command(flatten)]
    sandbox: SandboxFlags,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    operator: Operator,
    #[command(flatten)]
    object: Object,
    #[command(flatten)]
    waits: Waits,
    #[command(flatten)]
    cluster: OneCluster,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Your operator, in the sandbox")]
#[group(requires = "operator", conflicts_with = "object")]
struct Operator {
    /// Run this shell command as the operator, with your own rights, and scale its objects
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    operator: Option<String>,
    /// Write what the operator prints here [default: a new temporary file]
    #[arg(long, value_name = "FILE")]
    operator_log: Option<PathBuf>,
    /// The port on which the operator serves its webhooks
    #[arg(long, value_name = "PORT", default_value_t = 9443, value_parser = clap::value_parser!(u16).range(1..))]
    webhook_port: u16,
    /// How long the operator may be idle before it connects; compiling does not count
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "90s")]
    start_timeout: Duration,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A running operator, on your own cluster")]
#[group(requires = "object", conflicts_with_all = FOR_FILES)]
struct Object {
    /// Scale this object on your own cluster, watch its operator follow, and put it back
    #[arg(long, value_name = "TYPE/NAME")]
    object: Option<Target>,
    /// Also scale it to zero
    #[arg(long)]
    to_zero: bool,
    /// Do not ask before writing
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "With either operator")]
#[command(group(ArgGroup::new("an_operator").args(["operator", "object"])))]
#[group(requires = "an_operator")]
struct Waits {
    /// How long the operator may take to follow each change [default: 1m, or 2m with --object]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// How long to watch that nothing puts the count back [default: 2s, or 10s with --object]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    hold: Option<Duration>,
}

impl Waits {
    /// The defaults are in seconds.
    fn or(&self, timeout: u64, hold: u64) -> prove::Waits {
        prove::Waits {
            timeout: self.timeout.unwrap_or(Duration::from_secs(timeout)),
            hold: self.hold.unwrap_or(Duration::from_secs(hold)),
        }
    }
}

pub(super) fn run(args: Args) -> CommandResult {
    let reporter = args.reporting.load(args.manifests.first())?;
    let settings = &reporter.judge.settings;
    if let Some(object) = args.object.object {
        let request = object::Request {
            object,
            cluster: args.cluster.options(),
            to_zero: args.object.to_zero,
            waits: args.waits.or(120, 10),
            is_agreed: args.object.yes,
        };
        return block_on(async { reporter.print(&object::run(&request, settings).await?) });
    }
    let input = args.manifests.input(&reporter.judge.config)?;
    let binaries = args.sandbox.binaries();
    let operator = args.operator.operator.map(|command| operator::Options {
        command,
        waits: args.waits.or(60, 2),
        start_timeout: args.operator.start_timeout,
        webhook_port: args.operator.webhook_port,
        log: args.operator.operator_log,
    });
    let proof = prove::in_a_sandbox(&input, &binaries, operator.as_ref(), settings);
    block_on(async { reporter.print(&proof.await) })
}

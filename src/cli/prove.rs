//! `scalecheck prove`

use std::path::PathBuf;
use std::time::Duration;

use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser;

use super::exit::{Outcome, block_on};
use super::flags::{Manifests, OneCluster, Reporting, SandboxFlags, duration};
use crate::cluster::Target;
use crate::commands::live_test::{self, Plan, Request};
use crate::commands::prove::{self, operator};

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
    live_test: LiveTest,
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
struct LiveTest {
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

pub(super) fn run(args: Args) -> Outcome {
    let reporter = args.reporting.load(args.manifests.first())?;
    let settings = &reporter.judge.settings;
    let (
        LiveTest {
            object,
            to_zero,
            yes,
        },
        Waits { timeout, hold },
    ) = (args.live_test, args.waits);
    let or = |given: Option<Duration>, seconds| given.unwrap_or(Duration::from_secs(seconds));
    block_on(async {
        if let Some(object) = &object {
            let request = Request {
                object,
                options: &args.cluster.options(),
                plan: Plan {
                    to_zero,
                    timeout: or(timeout, 120),
                    hold: or(hold, 10),
                },
                agreed: yes,
            };
            return reporter.print(&live_test::run(&request, settings).await?);
        }
        let (input, binaries) = (
            args.manifests.input(&reporter.judge.config)?,
            args.sandbox.binaries(),
        );
        let Some(command) = args.operator.operator else {
            return reporter.print(&prove::run(&input, &binaries, settings).await);
        };
        let options = operator::Options {
            command,
            timeout: or(timeout, 60),
            hold: or(hold, 2),
            start_timeout: args.operator.start_timeout,
            webhook_port: args.operator.webhook_port,
            log: args.operator.operator_log,
        };
        reporter.print(&operator::run(&input, &binaries, &options, settings).await)
    })
}

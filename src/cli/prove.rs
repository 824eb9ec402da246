//! `scalecheck prove`

use std::time::Duration;

use super::exit::{Outcome, block_on};
use super::flags::{Manifests, OneCluster, Reporting, SandboxFlags, duration};
use crate::cluster::Target;
use crate::commands::live_test::{self, Plan, Request};
use crate::commands::prove;

/// What belongs to `prove PATH...` alone.
const FOR_FILES: [&str; 6] = [
    "paths",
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
    live_test: LiveTest,
    #[command(flatten)]
    cluster: OneCluster,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A running operator")]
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
    /// How long the operator may take to follow each change
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "2m")]
    timeout: Duration,
    /// How long to watch that nothing puts the count back
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "10s")]
    hold: Duration,
}

pub(super) fn run(args: Args) -> Outcome {
    let reporter = args.reporting.load(args.manifests.first())?;
    let settings = &reporter.judge.settings;
    let LiveTest {
        object,
        to_zero,
        yes,
        timeout,
        hold,
    } = args.live_test;
    block_on(async {
        reporter.print(&match &object {
            Some(object) => {
                let request = Request {
                    object,
                    options: &args.cluster.options(),
                    plan: Plan {
                        to_zero,
                        timeout,
                        hold,
                    },
                    agreed: yes,
                };
                live_test::run(&request, settings).await?
            }
            None => {
                let input = args.manifests.input(&reporter.judge.config)?;
                prove::run(&input, &args.sandbox.binaries(), settings).await
            }
        })
    })
}

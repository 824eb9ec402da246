//! `scalecheck scan`

use std::error::Error;

use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;

use super::flags::{Access, Reporting};
use super::{Outcome, block_on};
use crate::analysis::model::{Problem, Report, Selector};
use crate::analysis::rules::{self, Settings};
use crate::cluster::{ConnectOptions, Scan, Target};
use crate::output::terminal;

const CONCURRENT_CLUSTERS: usize = 4;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The types or objects to judge, as kubectl names them [default: every type that scales]
    #[arg(value_name = "TYPE[/NAME]", value_delimiter = ',')]
    targets: Vec<Target>,
    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// Judge only the objects and autoscalers with these labels
    #[arg(short = 'l', long, value_parser = selector)]
    selector: Option<Selector>,
    /// Also try dry-run writes through /scale, and ask about the consumers' rights
    #[arg(long)]
    probe: bool,
    /// Read /scale of every object, not only of autoscaled ones and a sample
    #[arg(long)]
    read_all: bool,
    /// Fail when a type has no object whose /scale could be read
    #[arg(long)]
    require_objects: bool,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    access: Access,
    /// The kubeconfig's context to use; repeat it for one report over several clusters
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    context: Vec<String>,
    /// Scan every context of the kubeconfig
    #[arg(long, conflicts_with = "context", help_heading = "Cluster")]
    all_contexts: bool,
}

pub(super) fn selector(text: &str) -> Result<Selector, String> {
    Selector::parse(text).map_err(|error| format!("the selector {error}"))
}

pub(super) fn run(args: Args) -> Outcome {
    let mut reporter = args.reporting.load(None)?;
    reporter.judge.settings.expected.require_objects = args.require_objects;
    let scan = Scan {
        targets: args.targets,
        all_namespaces: args.all_namespaces,
        selector: args.selector,
        read_all: args.read_all,
        probe: args.probe,
        explains: false,
    };
    let mut contexts = if args.all_contexts {
        args.access.options(None).contexts()?
    } else {
        args.context
    };
    contexts.sort();
    contexts.dedup();
    block_on(async {
        let progress = terminal::spinner();
        let judged = async |context: Option<&str>| {
            let scanned = scan_one(
                &scan,
                &args.access.options(context),
                &reporter.judge.settings,
                &progress,
            )
            .await;
            scanned.unwrap_or_else(|error| Report {
                problems: vec![Problem::new(error)],
                ..Report::default()
            })
        };
        let mut report = Report::default();
        if args.all_contexts || contexts.len() > 1 {
            let mut fleet = stream::iter(&contexts)
                .map(async |context| (judged(Some(context)).await, context))
                .buffer_unordered(CONCURRENT_CLUSTERS);
            while let Some((part, context)) = fleet.next().await {
                report.absorb(part, context);
            }
        } else {
            report = judged(contexts.first().map(String::as_str)).await;
        }
        progress.finish_and_clear();
        reporter.finish(report)
    })
}

async fn scan_one(
    scan: &Scan,
    options: &ConnectOptions,
    settings: &Settings,
    progress: &ProgressBar,
) -> Result<Report, Box<dyn Error>> {
    let inventory = scan.run(&options.connect().await?, progress).await?;
    Ok(rules::judge(&inventory, settings))
}

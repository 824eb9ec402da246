//! `scalecheck scale`

use std::path::PathBuf;
use std::time::Duration;

use super::exit::{CommandResult, Exit, block_on};
use super::flags::{OneCluster, duration, selector};
use crate::commands::scale::{self, DryRun, Printed, Printing, Request, Selection};
use crate::output::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// TYPE/NAME..., or TYPE NAME..., or TYPE with --all or -l
    #[arg(value_name = "TYPE/NAME")]
    targets: Vec<String>,
    /// The new desired count
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true, value_parser = clap::value_parser!(i64).range(0..=i32::MAX.into()))]
    replicas: i64,
    /// Scale only if the desired count is now this
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true, value_parser = clap::value_parser!(i64).range(-1..))]
    current_replicas: Option<i64>,
    /// Scale only if the object has this resource version
    #[arg(long, value_name = "VERSION")]
    resource_version: Option<String>,
    /// Wait this long for the current count to follow, such as 2m; 0 does not wait
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// Every object of the type in the namespace
    #[arg(long, conflicts_with = "selector")]
    all: bool,
    /// The objects with these labels
    #[arg(short = 'l', long, value_parser = |text: &str| selector(text).map(|_| text.to_owned()))]
    selector: Option<String>,
    /// The objects in this file or folder; - is standard input (repeatable)
    #[arg(short, long, value_name = "PATH", value_delimiter = ',')]
    filename: Vec<PathBuf>,
    /// The objects of this kustomization
    #[arg(short, long, value_name = "DIR", conflicts_with_all = ["filename", "recursive"])]
    kustomize: Option<PathBuf>,
    /// Look into the subfolders of -f
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Store nothing: with server the write is tried, with client only the CRD is checked
    #[arg(long, value_name = "MODE", num_args = 0..=1, require_equals = true, default_value = "none", default_missing_value = "client")]
    dry_run: DryRun,
    /// Print this in place of the success line
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Printed>,
    /// Keep managedFields in JSON and YAML
    #[arg(long)]
    show_managed_fields: bool,
    #[command(flatten)]
    cluster: OneCluster,
}

/// As in kubectl, every failure is 1.
const FAILURE: Exit = Exit::Findings;

pub(super) fn run(args: Args) -> CommandResult {
    block_on(scale(&args)).or_else(|error| {
        terminal::complain(error);
        Ok(FAILURE)
    })
}

async fn scale(args: &Args) -> CommandResult {
    let options = args.cluster.options();
    let selection = Selection {
        words: args.targets.clone(),
        all: args.all,
        selector: args
            .selector
            .clone()
            .filter(|selector| !selector.is_empty()),
        files: args.filename.clone(),
        recursive: args.recursive,
        kustomize: args.kustomize.clone(),
        namespace: options.namespace.clone(),
    };
    let printing = Printing {
        form: args.output,
        managed_fields: args.show_managed_fields,
    };
    let request = Request {
        replicas: args.replicas,
        current_replicas: args.current_replicas.filter(|&count| count >= 0),
        resource_version: args
            .resource_version
            .clone()
            .filter(|version| !version.is_empty()),
        timeout: args.timeout.filter(|timeout| !timeout.is_zero()),
        dry_run: args.dry_run,
    };
    let all_scaled = scale::run(&options, &selection, &request, printing).await?;
    Ok(if all_scaled { Exit::Clean } else { FAILURE })
}

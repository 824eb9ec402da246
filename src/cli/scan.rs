//! `scalecheck scan`

use super::exit::{CommandResult, block_on};
use super::flags::{Access, Reporting, selector};
use crate::analysis::model::Selector;
use crate::cluster::{Scan, Target};
use crate::commands::scan::{self, Clusters};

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

pub(super) fn run(args: Args) -> CommandResult {
    let mut reporter = args.reporting.load(None)?;
    reporter.judge.settings.expected.require_objects = args.require_objects;
    let scan = Scan {
        targets: args.targets,
        all_namespaces: args.all_namespaces,
        selector: args.selector,
        read_all: args.read_all,
        probe: args.probe,
        ..Scan::default()
    };
    let mut contexts = if args.all_contexts {
        args.access.options(None).contexts()?
    } else {
        args.context
    };
    contexts.sort();
    contexts.dedup();
    let options = |context: Option<&String>| args.access.options(context.map(String::as_str));
    if contexts.len() > 1 {
        options(None).may_serve_several()?;
    }
    let clusters = if args.all_contexts || contexts.len() > 1 {
        Clusters::Fleet(contexts.iter().map(Some).map(options).collect())
    } else {
        Clusters::One(options(contexts.first()).into())
    };
    block_on(async { reporter.print(&scan::run(&scan, &clusters, &reporter.judge.settings).await) })
}

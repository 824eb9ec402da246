//! `scalecheck why`

use super::exit::{Exit, Outcome, block_on};
use super::flags::{Judging, OneCluster};
use crate::analysis::model::Threshold;
use crate::commands::why;
use crate::output;
use crate::output::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// An HPA, ScaledObject, VPA, PDB or scalable object
    #[arg(value_name = "TYPE/NAME", required = true, num_args = 1..=2)]
    target: Vec<String>,
    /// Also try dry-run writes through /scale
    #[arg(long)]
    probe: bool,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    cluster: OneCluster,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub(super) fn run(args: Args) -> Outcome {
    let judge = args.judging.load(None)?;
    block_on(async {
        let cluster = args.cluster.options();
        let explanation = why::run(&args.target, args.probe, &cluster, &judge.settings).await?;
        let result = match args.output {
            Format::Text => output::explanation::render(&explanation, judge.style),
            Format::Json => output::json(&explanation),
        };
        explanation.notices.iter().for_each(terminal::warn);
        let exit = judge.conclude(&result, &explanation.findings, &explanation.problems)?;
        // A type with no /scale has no finding of its own, and does not scale all the same.
        let fails = explanation.is_broken() && judge.style.threshold != Threshold::Never;
        Ok(if fails {
            exit.max(Exit::Findings)
        } else {
            exit
        })
    })
}

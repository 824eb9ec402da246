//! `scalecheck check`

use super::exit::Outcome;
use super::flags::{Manifests, Reporting};
use crate::commands::check;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    manifests: Manifests,
    #[command(flatten)]
    reporting: Reporting,
}

pub(super) fn run(args: Args) -> Outcome {
    let reporter = args.reporting.load(args.manifests.first())?;
    let input = args.manifests.input(&reporter.judge.config)?;
    reporter.print(&check::run(&input, &reporter.judge.settings))
}

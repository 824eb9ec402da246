//! `scalecheck check`

use super::Outcome;
use super::flags::{Manifests, Reporting};
use crate::analysis::model::Report;
use crate::analysis::rules::{self, Settings};
use crate::files::{self, Sources};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    manifests: Manifests,
    #[command(flatten)]
    reporting: Reporting,
}

pub(super) fn run(args: Args) -> Outcome {
    let reporter = args.reporting.load(args.manifests.first())?;
    let sources = Sources::gather(&args.manifests.input(&reporter.judge.config)?);
    reporter.finish(judge(&sources, &reporter.judge.settings))
}

pub(super) fn judge(sources: &Sources, settings: &Settings) -> Report {
    rules::judge(
        &files::load(sources, &settings.expected.named_crds()),
        settings,
    )
}

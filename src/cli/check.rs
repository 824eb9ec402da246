//! `scalecheck check`

use super::exit::CommandResult;
use super::flags::{Manifests, Reporting, Repository};
use crate::commands::check;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    manifests: Manifests,
    #[command(flatten)]
    repository: Repository,
    #[command(flatten)]
    reporting: Reporting,
}

pub(super) fn run(args: Args) -> CommandResult {
    let mut reporter = args.reporting.load(args.manifests.first())?;
    args.repository.apply(&mut reporter.judge);
    let (
        config,
        Args {
            manifests,
            repository,
            ..
        },
    ) = (&reporter.judge.config, args);
    let input = manifests.input_in(repository.namespace.as_deref(), config)?;
    let input = repository.complete(input, manifests.release_name.as_deref(), config);
    reporter.print(&check::run(&input, &reporter.judge.settings))
}

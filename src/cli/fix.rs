//! `scalecheck fix`

use super::exit::CommandResult;
use super::flags::{Excluding, Judging, Paths, Repository, Strictness};
use crate::commands::fix;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    paths: Paths,
    /// Apply the fixes to the files
    #[arg(long)]
    write: bool,
    /// Also make the fixes that change behaviour: adding `status: {}` or a field, taking a pinned count out, relaxing a PDB
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    #[command(flatten)]
    excluding: Excluding,
    #[command(flatten)]
    repository: Repository,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    strictness: Strictness,
}

pub(super) fn run(args: Args) -> CommandResult {
    let mut judge = args
        .strictness
        .apply(args.judging.load(args.paths.first())?);
    args.repository.apply(&mut judge);
    judge.settings.expected.edits_manifests = true;
    let input = args
        .excluding
        .input(args.paths.or_this_folder(), &judge.config)?;
    let input = args.repository.complete(input, None, &judge.config);
    let options = fix::Options {
        write: args.write,
        allow_unsafe: args.allow_unsafe,
    };
    let outcome = fix::run(&input, options, &judge.settings);
    judge.conclude("", &outcome.findings, &outcome.problems)
}

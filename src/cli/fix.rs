//! `scalecheck fix`

use super::exit::CommandResult;
use super::flags::{Excluding, Judging, Paths, Strictness};
use crate::commands::fix;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    paths: Paths,
    /// Apply the fixes to the files
    #[arg(long)]
    write: bool,
    /// Also make the fixes that change behaviour: adding `status: {}`, or a field to a schema or a Go type
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    #[command(flatten)]
    excluding: Excluding,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    strictness: Strictness,
}

pub(super) fn run(args: Args) -> CommandResult {
    let judge = args
        .strictness
        .apply(args.judging.load(args.paths.first())?);
    let input = args
        .excluding
        .input(args.paths.or_this_folder(), &judge.config)?;
    let options = fix::Options {
        write: args.write,
        allow_unsafe: args.allow_unsafe,
    };
    let outcome = fix::run(&input, options, &judge.settings);
    judge.conclude("", &outcome.findings, &outcome.problems)
}

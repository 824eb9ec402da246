//! `scalecheck fix`

use std::path::PathBuf;

use super::exit::Outcome;
use super::flags::Strictness;
use super::flags::{Excluding, Judging};
use crate::commands::fix;

#[derive(clap::Args)]
pub(super) struct Args {
    /// Files and folders; - is standard input
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Apply the fixes to the files
    #[arg(long)]
    write: bool,
    /// Also make the fixes that change behaviour: adding `status: {}` or a schema field
    #[arg(long = "unsafe")]
    allow_unsafe: bool,
    #[command(flatten)]
    excluding: Excluding,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    strictness: Strictness,
}

pub(super) fn run(args: Args) -> Outcome {
    let judge = args.strictness.apply(
        args.judging
            .load(args.paths.first().map(PathBuf::as_path))?,
    );
    let input = args.excluding.input(args.paths, &judge.config)?;
    let options = fix::Options {
        write: args.write,
        allow_unsafe: args.allow_unsafe,
    };
    let outcome = fix::run(&input, options, &judge.settings);
    judge.conclude("", &outcome.findings, &outcome.problems)
}

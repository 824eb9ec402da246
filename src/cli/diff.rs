//! `scalecheck diff`

use std::path::PathBuf;

use super::exit::CommandResult;
use super::flags::{Excluding, Judging, Listing, Repository, Strictness};
use crate::analysis::report::Comparison;
use crate::commands::diff;
use crate::output::{comparison, terminal};

#[derive(clap::Args)]
pub(super) struct Args {
    /// A saved JSON report, or manifests: a file, a folder, or - for standard input
    before: PathBuf,
    /// The same, afterwards
    after: PathBuf,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Listing,
    #[command(flatten)]
    repository: Repository,
    /// The name of the release, for a chart that is rendered
    #[arg(long, value_name = "NAME")]
    release_name: Option<String>,
    #[command(flatten)]
    excluding: Excluding,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    strictness: Strictness,
}

pub(super) fn run(args: Args) -> CommandResult {
    let mut judge = args.strictness.apply(args.judging.load(Some(&args.after))?);
    judge.style.verbose |= matches!(args.output, Listing::Wide);
    args.repository.apply(&mut judge);
    let (config, release_name) = (&judge.config, args.release_name.as_deref());
    let input = |path| {
        let input = args.excluding.input(vec![path], config);
        input.map(|it| args.repository.complete(it, release_name, config))
    };
    let diff::Reports {
        before,
        after,
        after_is_saved,
    } = diff::run(&input(args.before)?, &input(args.after)?, &judge.settings)?;
    let compared = Comparison::new(&before, &after, after_is_saved);
    before
        .notices
        .iter()
        .chain(&after.notices)
        .for_each(terminal::warn);
    let result = args.output.show(
        &compared,
        comparison::document(&compared, judge.style),
        judge.style,
    );
    let mut problems = before.problems.clone();
    problems.extend(
        after
            .problems
            .iter()
            .filter(|it| !before.problems.contains(it))
            .cloned(),
    );
    judge.conclude(&result, compared.new.iter().copied(), &problems)
}

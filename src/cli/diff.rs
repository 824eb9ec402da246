//! `scalecheck diff`

use std::error::Error;
use std::path::{Path, PathBuf};

use super::flags::{Excluding, Judge, Judging};
use super::{Listing, Outcome, check};
use crate::analysis::model::{Problem, Report};
use crate::analysis::rules::Settings;
use crate::files::Sources;
use crate::files::saved_report::{self, StoredError};
use crate::output;
use crate::output::compare::Comparison;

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
    excluding: Excluding,
    #[command(flatten)]
    judging: Judging,
}

enum Side {
    Saved(Box<Report>),
    Manifests(Sources),
}

impl Side {
    fn open(path: &Path, excluding: &Excluding, judge: &Judge) -> Result<Self, Box<dyn Error>> {
        let sources = Sources::gather(&excluding.input(vec![path.to_owned()], &judge.config)?);
        match (sources.found.as_slice(), sources.problems.first()) {
            ([], Some(problem)) => return Err(problem.to_string().into()),
            ([only], None) if !path.is_dir() => {
                let mut buffer = Vec::new();
                match saved_report::parse(
                    &only.name,
                    only.read(&mut buffer)
                        .map_err(|problem| problem.to_string())?,
                ) {
                    Err(StoredError::NoReport { .. }) => {}
                    saved => return Ok(Self::Saved(Box::new(saved?))),
                }
            }
            _ => {}
        }
        Ok(Self::Manifests(sources))
    }

    fn report(&self, settings: &Settings) -> Report {
        let mut report = match self {
            Self::Saved(report) => (**report).clone(),
            Self::Manifests(sources) => check::judge(sources, settings),
        };
        report
            .findings
            .iter_mut()
            .for_each(|finding| finding.in_baseline = false);
        settings.apply(&mut report);
        report
    }
}

pub(super) fn run(args: Args) -> Outcome {
    let mut judge = args.judging.load(Some(&args.after))?;
    let sides = [
        Side::open(&args.before, &args.excluding, &judge)?,
        Side::open(&args.after, &args.excluding, &judge)?,
    ];
    let mut reports = sides.each_ref().map(|side| side.report(&judge.settings));
    // A CRD that scales on one side only has no row on the other, until it is asked for by name.
    let names = |report: &Report| {
        report
            .types
            .iter()
            .map(|row| row.crd.clone())
            .collect::<std::collections::BTreeSet<_>>()
    };
    let [old, new] = reports.each_ref().map(names);
    judge.settings.expected.shown = old.symmetric_difference(&new).cloned().collect();
    if !judge.settings.expected.shown.is_empty() {
        reports = sides.each_ref().map(|side| side.report(&judge.settings));
    }
    let [before, after] = &reports;
    let comparison = Comparison::new(before, after);
    let result = match args.output {
        Listing::Text => comparison.text(judge.style),
        Listing::Json => output::json(&comparison),
        Listing::Markdown => comparison.markdown(judge.style),
    };
    let problems: Vec<Problem> = reports
        .iter()
        .flat_map(|report| report.problems.clone())
        .collect();
    judge.conclude(&result, comparison.new.iter().copied(), &problems)
}

//! `diff`: the reports of two states, each saved or made from manifests.

use std::collections::BTreeSet;

use super::check;
use crate::analysis::model::{Problem, Report};
use crate::analysis::report::{Draft, Settings};
use crate::files::saved_report::{self, StoredError};
use crate::files::{Input, Sources};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{0}")]
    Unreadable(Problem),
    #[error(transparent)]
    Saved(#[from] StoredError),
}

enum Side {
    Saved(Box<Report>),
    Manifests(Sources),
}

impl Side {
    fn open(input: &Input) -> Result<Self, Error> {
        let sources = Sources::gather(input);
        match (sources.found.as_slice(), sources.problems.first()) {
            ([], Some(problem)) => return Err(Error::Unreadable(problem.clone())),
            ([only], None) if !input.paths.iter().any(|path| path.is_dir()) => {
                let mut buffer = Vec::new();
                let bytes = only.read(&mut buffer).map_err(Error::Unreadable)?;
                match saved_report::parse(&only.name, bytes) {
                    Err(StoredError::NoReport { .. }) => {}
                    saved => return Ok(Self::Saved(Box::new(saved?))),
                }
            }
            _ => {}
        }
        Ok(Self::Manifests(sources))
    }

    fn report(&self, settings: &Settings) -> Report {
        match self {
            Self::Saved(report) => Draft::reopened(report).finish(settings),
            Self::Manifests(sources) => check::judge(sources, settings),
        }
    }
}

pub(crate) fn run(
    before: &Input,
    after: &Input,
    settings: &Settings,
) -> Result<[Report; 2], Error> {
    let sides = [Side::open(before)?, Side::open(after)?];
    let reports = sides.each_ref().map(|side| side.report(settings));

    // A CRD that scales on one side only has no row on the other, until it is asked for by name.
    let [old, new] = reports
        .each_ref()
        .map(|report| BTreeSet::from_iter(report.types.iter().map(|row| &row.crd)));
    if old == new {
        return Ok(reports);
    }
    let mut settings = settings.clone();
    settings.expected.shown = old
        .symmetric_difference(&new)
        .map(|&crd| crd.clone())
        .collect();
    Ok(sides.each_ref().map(|side| side.report(&settings)))
}

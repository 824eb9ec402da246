//! `diff`: the reports of two states, each saved or made from manifests.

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
    Manifests(Box<Sources>),
}

impl Side {
    fn open(input: &Input) -> Result<Self, Error> {
        let sources = Sources::of_repository(input);
        let own = Vec::from_iter(sources.found.iter().filter(|it| it.purpose().is_judged()));
        match (own.as_slice(), sources.problems.first()) {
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
        Ok(Self::Manifests(Box::new(sources)))
    }

    fn report(&self, settings: &Settings) -> Report {
        match self {
            Self::Saved(report) => Draft::reopened(report)
                .held_to(&settings.expected)
                .finish(settings),
            Self::Manifests(sources) => check::judge(sources, settings),
        }
    }
}

pub(crate) struct Reports {
    pub(crate) before: Report,
    pub(crate) after: Report,
    pub(crate) after_is_saved: bool,
}

pub(crate) fn run(before: &Input, after: &Input, settings: &Settings) -> Result<Reports, Error> {
    let (before, after) = (Side::open(before)?, Side::open(after)?);
    // Only the state afterwards is held to --strict.
    let mut lenient = Settings {
        strict: false,
        ..settings.clone()
    };
    // A copy of a CRD that does not scale has no row, until it is asked for by name.
    let rows = [&before, &after]
        .into_iter()
        .flat_map(|side| side.report(&lenient).types);
    lenient.expected.shown = rows.map(|row| row.crd).collect();
    let earlier = before.report(&lenient);
    lenient.expected.hold_to(&earlier);
    Ok(Reports {
        before: earlier,
        after: after.report(&Settings {
            strict: settings.strict,
            ..lenient
        }),
        after_is_saved: matches!(after, Side::Saved(_)),
    })
}

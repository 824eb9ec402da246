//! `check`: judges manifests.

use crate::analysis::crd::Expectations;
use crate::analysis::model::{Inventory, Report};
use crate::analysis::report::{self, Settings};
use crate::files::{self, Input, Sources};

pub(crate) fn run(input: &Input, settings: &Settings) -> Report {
    judge(&Sources::of_repository(input), settings)
}

pub(super) fn load(sources: &Sources, expected: &Expectations) -> Inventory {
    files::load(sources, &expected.named_crds())
}

pub(super) fn judge(sources: &Sources, settings: &Settings) -> Report {
    // The inventory goes before the report is put together.
    let draft = report::judge(&load(sources, &settings.expected), &settings.expected);
    draft.finish(settings)
}

#[cfg(test)]
mod tests;

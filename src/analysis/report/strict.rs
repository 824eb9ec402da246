//! `--strict`: what was not judged does not pass.

use crate::analysis::model::{Problem, Report, counted};
use crate::analysis::rules::{self, Trait};

/// Why a strict run fails although it has no problem of its own.
pub(super) fn shortfall(report: &Report) -> Option<Problem> {
    let rows = report
        .shown_rows()
        .filter(|row| row.reason.is_some())
        .map(|row| row.crd.clone());
    let gaps = report
        .not_checked
        .iter()
        .filter(|gap| !gap.is_optional)
        .map(|gap| gap.what.clone());
    let findings = report
        .findings
        .iter()
        .filter(|finding| rules::has_trait(&finding.rule, Trait::Unjudged));
    let targets = findings.map(|finding| format!("the target of {}", finding.subject));
    let mut unjudged = rows.chain(gaps).chain(targets);
    let what = match (unjudged.next(), unjudged.count()) {
        (Some(only), 0) => format!("{only} was not checked"),
        (Some(first), more) => format!("{first} and {} were not checked", counted(more, "other")),
        (None, _) if report.has_judged_anything() => return None,
        (None, _) => "nothing was judged".to_owned(),
    };
    Some(Problem::new(format!("{what}, and the run is strict")))
}

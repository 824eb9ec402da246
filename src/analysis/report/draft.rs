//! What the rules found, before the user's settings make a report of it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::baseline::{also_in, mark_known};
use super::copies;
use super::settings::Settings;
use crate::analysis::crd::Expectations;
use crate::analysis::model::{
    ConsumerRow, Crowding, FileCounts, Meta, NotChecked, Problem, Remedy, Report, ReportedFinding,
    SCHEMA_VERSION, Severity, Subject, Summary, TypeRow, Verdict, reading_order, version_priority,
};
use crate::analysis::rules;

#[derive(Debug, Default)]
pub(crate) struct Draft {
    pub(super) types: Vec<TypeRow>,
    pub(super) rows: Vec<ConsumerRow>,
    pub(super) together: Vec<Crowding>,
    /// At the rules' own levels, and with those that an annotation sets aside.
    pub(super) findings: Vec<ReportedFinding>,
    pub(super) not_checked: Vec<NotChecked>,
    pub(super) problems: Vec<Problem>,
    /// Problems of these CRDs that go without saying where an error of that CRD fails the run.
    pub(super) unless_at_fault: Vec<(String, Problem)>,
    pub(super) notices: Vec<Problem>,
    pub(super) consumers: usize,
    pub(super) unjudged: usize,
    pub(super) files: Option<FileCounts>,
}

impl Draft {
    /// For a run that had nothing to judge.
    pub(crate) fn failed(problem: Problem) -> Self {
        Self {
            problems: vec![problem],
            ..Self::default()
        }
    }

    /// A saved report, to be weighed anew.
    pub(crate) fn reopened(saved: &Report) -> Self {
        let findings = saved.findings.iter().chain(&saved.ignored).cloned();
        Self {
            types: saved
                .types
                .iter()
                .map(|row| TypeRow {
                    copy_of: None,
                    ..row.clone()
                })
                .collect(),
            rows: saved.consumers.clone(),
            together: saved.together.clone(),
            findings: findings
                .map(|finding| ReportedFinding {
                    in_baseline: false,
                    copy_of: None,
                    ..finding
                })
                .collect(),
            not_checked: saved.not_checked.clone(),
            problems: saved.problems.clone(),
            unless_at_fault: Vec::new(),
            notices: saved.notices.clone(),
            consumers: saved.summary.consumers,
            unjudged: saved.summary.unjudged_consumers,
            files: saved.summary.files,
        }
    }

    /// Adds what the rows of a saved report have lost since an earlier one.
    pub(crate) fn held_to(mut self, expected: &Expectations) -> Self {
        let mut by_crd: BTreeMap<_, Vec<&TypeRow>> = BTreeMap::new();
        for row in self
            .types
            .iter()
            .filter(|it| it.verdict != Verdict::Unknown && it.ignored_because.is_none())
        {
            by_crd
                .entry((&row.crd, &row.context))
                .or_default()
                .push(row);
        }

        let mut lost = Vec::new();
        for ((name, context), rows) in by_crd {
            let earlier = expected.earlier.get(name).into_iter().flatten();
            let earlier = Vec::from_iter(earlier.filter(|it| it.context == *context).cloned());
            let crd = Meta::of_crd(name);
            let present = Vec::from_iter(rows.into_iter().map(|row| rules::Present {
                crd: &crd,
                version: &row.version,
                at: row.location.clone(),
                has_scale: row.verdict.declares_scale(),
                has_selector_path: row.paths.selector.is_some(),
            }));
            let losses = rules::losses(&earlier, &present).into_iter();
            lost.extend(losses.map(|it| ReportedFinding {
                context: context.clone(),
                ..it.into()
            }));
        }
        // The report may have been made against a baseline itself.
        let known = also_in(&lost, &self.findings);
        let new = lost.into_iter().zip(known).filter(|(_, known)| !known);
        self.findings.extend(new.map(|(finding, _)| finding));
        self
    }

    /// At the rules' own levels, whether or not an annotation sets them aside.
    pub(crate) fn findings(&self) -> &[ReportedFinding] {
        &self.findings
    }

    pub(super) fn with_crowdings(self, together: Vec<Crowding>) -> Self {
        Self { together, ..self }
    }

    /// Gives each fix its form as a command.
    pub(crate) fn with_commands(mut self, command: impl Fn(&Remedy) -> Option<String>) -> Self {
        self.findings
            .iter_mut()
            .for_each(|finding| finding.add_command(&command));
        self
    }

    /// Makes problems of reads that failed. Those are then no longer merely "not checked".
    pub(super) fn failing_on(mut self, reads: Vec<Problem>) -> Self {
        let reasons = HashSet::<&str>::from_iter(reads.iter().map(|it| &*it.message));
        self.not_checked.retain(|it| !reasons.contains(&*it.reason));
        self.problems.extend(reads);
        self
    }

    /// Keeps the rows of some consumers, and the findings on those and on their targets.
    pub(crate) fn only_consumers(mut self, is_meant: impl Fn(&Subject) -> bool) -> Self {
        self.rows.retain(|row| is_meant(&row.subject));
        let subjects = HashSet::<&Subject>::from_iter(
            self.rows
                .iter()
                .flat_map(|row| row.target.iter().chain([&row.subject])),
        );
        self.findings
            .retain(|finding| subjects.contains(&finding.subject));
        self.types.clear();
        self
    }

    /// Adds the draft of one cluster of a fleet.
    pub(crate) fn absorb(&mut self, other: Self, context: &str) {
        let named = || Some(context.to_owned());
        let in_context = |finding| ReportedFinding {
            context: named(),
            ..finding
        };
        self.types
            .extend(other.types.into_iter().map(|row| TypeRow {
                context: named(),
                ..row
            }));
        self.findings
            .extend(other.findings.into_iter().map(in_context));

        let name = Arc::<str>::from(context);
        self.rows
            .extend(other.rows.into_iter().map(|row| ConsumerRow {
                context: Some(name.clone()),
                ..row
            }));
        self.together
            .extend(other.together.into_iter().map(|it| Crowding {
                context: named(),
                ..it
            }));
        let gaps = other.not_checked.into_iter();
        self.not_checked.extend(
            gaps.map(|gap| {
                NotChecked::new(format!("{} in context {context}", gap.what), gap.reason)
            }),
        );
        let in_context = |problem| Problem::new(format!("context {context}: {problem}"));
        self.problems.extend(other.problems.iter().map(in_context));
        self.notices.extend(other.notices.iter().map(in_context));
        self.consumers += other.consumers;
        self.unjudged += other.unjudged;
    }

    /// Weighs the findings, puts everything in its stable order, and counts it.
    pub(crate) fn finish(self, settings: &Settings) -> Report {
        let Self {
            mut types,
            mut rows,
            mut together,
            mut findings,
            mut not_checked,
            mut problems,
            unless_at_fault,
            mut notices,
            consumers,
            unjudged,
            files,
        } = self;
        findings
            .iter_mut()
            .for_each(|finding| settings.weigh(finding));
        findings.sort_unstable_by(|a, b| {
            finding_order(a)
                .cmp(&finding_order(b))
                .then_with(|| tie_order(a).cmp(&tie_order(b)))
        });
        // Variants of one subject that point at one place give one finding.
        findings.dedup();
        let ignored =
            Vec::from_iter(findings.extract_if(.., |finding| finding.ignored_because.is_some()));
        copies::fold_findings(&mut findings);
        mark_known(&mut findings, &settings.baseline);

        let is_at_fault = |crd: &String| {
            let fails = |it: &&ReportedFinding| it.severity == Severity::Error && !it.in_baseline;
            findings
                .iter()
                .filter(fails)
                .any(|it| it.crd.as_ref() == Some(crd))
        };
        let unexplained = unless_at_fault
            .into_iter()
            .filter(|(crd, _)| !is_at_fault(crd));
        problems.extend(unexplained.map(|(_, problem)| problem));

        types.sort_by(|a, b| row_order(a).cmp(&row_order(b)));
        copies::fold_rows(&mut types);
        rows.sort_unstable_by(|a, b| consumer_order(a).cmp(&consumer_order(b)));
        if !together.is_empty() {
            let shown = HashSet::<_>::from_iter(rows.iter().map(|it| &it.subject));
            together.retain(|it| it.consumers.iter().any(|subject| shown.contains(subject)));
        }
        together.sort_by(|a, b| (&a.context, &a.message).cmp(&(&b.context, &b.message)));
        not_checked.sort();
        not_checked.dedup();
        for list in [&mut problems, &mut notices] {
            list.sort_by(|a, b| {
                (reading_order(&a.location), &a.message)
                    .cmp(&(reading_order(&b.location), &b.message))
            });
            list.dedup();
        }

        let versions = |verdict| {
            types
                .iter()
                .filter(|row| row.verdict == verdict && row.ignored_because.is_none())
                .count()
        };
        let at = |severity| {
            findings
                .iter()
                .filter(|finding| finding.severity == severity)
                .count()
        };
        let summary = Summary {
            ok: versions(Verdict::Ok),
            nosel: versions(Verdict::Nosel),
            broken: versions(Verdict::Broken),
            noscale: versions(Verdict::Noscale),
            unknown: versions(Verdict::Unknown),
            consumers,
            unjudged_consumers: unjudged,
            errors: at(Severity::Error),
            warnings: at(Severity::Warning),
            notes: at(Severity::Note),
            ignored: ignored.len(),
            copies: findings.iter().filter(|it| it.copy_of.is_some()).count(),
            in_baseline: findings
                .iter()
                .filter(|finding| finding.in_baseline)
                .count(),
            files,
        };
        let mut report = Report {
            schema_version: SCHEMA_VERSION,
            types,
            consumers: rows,
            together,
            findings,
            ignored,
            not_checked,
            problems,
            notices,
            summary,
        };
        if settings.strict && report.problems.is_empty() {
            report.problems.extend(super::strict::shortfall(&report));
        }
        report
    }
}

fn row_order(row: &TypeRow) -> impl Ord + '_ {
    let file = row.location.as_ref().map(|at| &at.file);
    (
        &row.context,
        file,
        &row.crd,
        version_priority(&row.version),
        reading_order(&row.location),
    )
}

fn consumer_order(row: &ConsumerRow) -> impl Ord + '_ {
    let (subject, answer) = (&row.subject, &row.answer);
    (
        std::cmp::Reverse(answer.state),
        &row.context,
        &subject.namespace,
        subject,
        &row.target,
        &answer.text,
    )
}

fn finding_order(finding: &ReportedFinding) -> impl Ord + '_ {
    let worst_first = std::cmp::Reverse(finding.severity);
    (
        &finding.context,
        worst_first,
        reading_order(&finding.location),
    )
}

/// At one place, findings come in the order of the manual.
fn tie_order(finding: &ReportedFinding) -> impl Ord + '_ {
    (
        rules::position(&finding.rule),
        finding.identity(),
        &finding.message,
    )
}

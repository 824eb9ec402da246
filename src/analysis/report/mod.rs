//! An inventory to a report, and two reports side by side.

mod annotations;
mod arithmetic;
mod baseline;
mod compare;
mod copies;
mod coverage;
mod draft;
mod explanation;
mod focus;
mod hazards;
mod nodes;
mod proofs;
mod retuning;
mod rows;
mod settings;
mod sources;
mod strict;
mod tuning;
mod unchained;

pub(crate) use compare::{Comparison, Side};
pub(crate) use draft::Draft;
pub(crate) use explanation::{Explanation, explain};
pub(crate) use nodes::{Blocker, NodeReport, NodeRow, survey};
pub(crate) use retuning::{Aspect, Retuning};
pub(crate) use settings::{Ignore, KnownRule, Level, Settings};
pub(crate) use unchained::Eviction;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use coverage::Coverage;
use focus::Focus;

use crate::analysis::answer::Chain;
use crate::analysis::context::Context;
use crate::analysis::crd::Expectations;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{
    ConsumerRow, Impact, Inventory, Problem, Report, ReportedFinding, State, Subject, Tuning,
};
use crate::analysis::pdb;
use crate::analysis::rules::{self, Causes, Findings};

/// Runs every rule.
pub(crate) fn judge(inventory: &Inventory, expected: &Expectations) -> Draft {
    judge_in(&Context::new(inventory, &definitions(inventory), expected))
}

pub(crate) fn judge_in<'a>(cx: &'a Context<'a>) -> Draft {
    let mut judged = Judged::new(cx);
    let failed_reads = std::mem::take(&mut judged.failed_reads);
    let draft = judged.into_draft(cx).with_crowdings(cx.crowdings());
    let shown = HashSet::<&Subject>::from_iter(
        draft
            .rows
            .iter()
            .filter(|_| !failed_reads.is_empty())
            .map(|row| &row.subject),
    );
    let needed = failed_reads
        .into_iter()
        .filter(|(row, _)| shown.contains(row));
    let needed = needed.map(|(_, problem)| problem).collect();
    draft.failing_on(needed)
}

/// What the rules found, and the state of each consumer.
struct Judged {
    findings: Findings,
    rows: Vec<ConsumerRow>,
    /// By the row whose state rests on each.
    failed_reads: Vec<(Subject, Problem)>,
}

impl Judged {
    fn new<'a>(cx: &'a Context<'a>) -> Self {
        let mut findings = rules::run(rules::all(), cx);
        // They are at the rules' own levels: what the user sets aside is still so.
        let causes = Causes::new(&findings.all);
        let autoscalers = cx.targets.iter().map(|it| {
            (
                Chain::of_autoscaler(cx, &causes, it),
                tuning::of_autoscaler(cx, it),
            )
        });
        let (mut floors, mut tunings) = (HashMap::new(), HashSet::<Arc<Tuning>>::new());
        let chains = autoscalers.chain(cx.pdbs().map(|it| {
            let floor = floors.entry(std::ptr::from_ref(it.selection));
            let pods = *floor.or_insert_with(|| pdb::floor(cx, it.selection).map(|it| it.count));
            (
                Chain::of_pdb(cx, &causes, it),
                Some(tuning::of_pdb(it, pods)),
            )
        }));
        let listed = cx.asked_objects().filter(|_| cx.inventory.asked.is_none());
        let chains = chains.chain(listed.map(|it| (Chain::of_object(cx, &causes, it), None)));
        let mut shared = |tuning: Tuning| {
            let shared = tunings
                .get(&tuning)
                .cloned()
                .unwrap_or_else(|| tuning.into());
            tunings.insert(shared.clone());
            shared
        };
        let mut rows = Vec::with_capacity(cx.targets.len() + cx.inventory.pdbs.len());
        let (mut fatal, mut failed_reads) = (HashSet::new(), Vec::new());
        for (chain, tuning) in
            chains.filter(|(it, _)| it.subject.origin.purpose().has_own_consumers())
        {
            let (conclusion, subject) = (chain.conclude(), chain.subject.subject());
            let failures = chain
                .causes
                .iter()
                .filter(|it| it.impact == Impact::Fails && chain.subject.origin.is_stored());
            fatal.extend(failures.map(|it| std::ptr::from_ref(it.finding)));
            failed_reads.extend(
                conclusion
                    .failed_reads
                    .into_iter()
                    .map(|it| (subject.clone(), it)),
            );
            rows.push(ConsumerRow {
                subject,
                target: chain.target(),
                overloaded: conclusion.answer.state != State::Ok
                    && chain.subject.origin.is_stored()
                    && chain.is_overloaded(),
                answer: conclusion.answer,
                headroom: chain.headroom().map(Box::new),
                load: chain.forecast().map(Box::new),
                tuning: tuning.map(&mut shared),
                file: chain.subject.origin.file().map(|it| it.name.clone()),
                context: None,
            });
        }
        for scaler in cx.job_scalers() {
            let (meta, causes) = (&scaler.own.meta, causes.on_itself(&scaler.own.meta));
            let conclusion = scaler.conclude(cx, &causes);
            let failures = causes.iter().filter(|it| it.impact == Impact::Fails);
            fatal.extend(failures.map(|it| std::ptr::from_ref(it.finding)));
            failed_reads.extend(
                conclusion
                    .failed_reads
                    .into_iter()
                    .map(|it| (meta.subject(), it)),
            );
            rows.push(ConsumerRow {
                subject: meta.subject(),
                answer: conclusion.answer,
                file: meta.origin.file().map(|it| it.name.clone()),
                ..ConsumerRow::default()
            });
        }
        for finding in &mut findings.all {
            finding.harm.is_fatal = fatal.contains(&std::ptr::from_ref(finding));
        }
        Self {
            findings,
            rows,
            failed_reads,
        }
    }

    /// A report for what was not checked, and for what went wrong. `failed` is more of that.
    fn into_gaps(mut self, cx: &Context<'_>, failed: Vec<Problem>, settings: &Settings) -> Report {
        (self.findings.all, self.rows) = (Vec::new(), Vec::new());
        self.into_draft(cx).failing_on(failed).finish(settings)
    }

    fn into_draft(self, cx: &Context<'_>) -> Draft {
        let (inventory, mut found) = (cx.inventory, self.findings);
        let coverage = Coverage::new(cx, &found.all);
        sources::trace(cx, &mut found.all);
        let mut draft = Draft {
            types: Vec::new(),
            rows: self.rows,
            together: Vec::new(),
            findings: Vec::new(),
            not_checked: inventory
                .not_checked
                .iter()
                .cloned()
                .chain(coverage.gaps)
                .chain(sources::ungenerated(cx))
                .collect(),
            problems: inventory.problems.clone(),
            unless_at_fault: Vec::new(),
            notices: annotations::faulty_annotations(inventory),
            consumers: coverage.judged,
            unjudged: coverage.unjudged,
            files: inventory.files,
        };
        if found.is_cut_short {
            draft.problems.push(Problem::new(format!(
            "there are more findings than the limit of {}, and the rest are left out; check the \
             input in parts",
            Findings::LIMIT
        )));
        }
        let focus = Focus::of(cx);
        found
            .all
            .retain(|finding| focus.as_ref().is_none_or(|it| it.has_finding(finding)));
        draft.findings = found.all.into_iter().map(ReportedFinding::from).collect();
        rows::add(cx, &mut draft);
        if let Some(focus) = focus {
            draft.types.retain(|row| focus.has_type(&row.crd));
            draft
                .rows
                .retain(|row| focus.subjects.contains(&row.subject));
        }
        draft
    }
}

//! What `why` says of one subject. Its JSON form is part of the interface.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::arithmetic::Arithmetic;
use super::baseline::also_in;
use super::{Judged, Settings};
use crate::analysis::answer::{Chain, Drain, Eviction, LinkState, Quote, Step};
use crate::analysis::context::Context;
use crate::analysis::model::{
    Answer, Budget, CRD_KIND, Finding, Fix, Forecast, Headroom, Link, NotChecked, ObjectKey, Party,
    Problem, ReportedFinding, RuleId, SCHEMA_VERSION, Severity, State, Subject, sentence,
};
use crate::analysis::rules::{self, Cause, Causes, Trait};
use crate::analysis::workload::Unscaled;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Explanation {
    pub(crate) schema_version: u64,
    pub(crate) subject: Subject,
    #[serde(flatten)]
    pub(crate) answer: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    arithmetic: Option<Arithmetic>,
    headroom: Option<Headroom>,
    #[serde(skip_serializing_if = "Option::is_none")]
    load: Option<Forecast>,
    #[serde(skip_serializing_if = "Option::is_none")]
    budget: Option<Budget>,
    /// The pods of a node.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) evictions: Vec<Eviction>,
    pub(crate) chain: Vec<Step>,
    pub(crate) first_broken: Option<Link>,
    /// The subject, its state and the answer in one.
    pub(crate) conclusion: String,
    pub(crate) conditions: Vec<Quote>,
    #[serde(rename = "mends")]
    pub(crate) fixes: Vec<Advice>,
    pub(crate) findings: Vec<ReportedFinding>,
    pub(crate) not_checked: Vec<NotChecked>,
    /// The command that would save what a dump lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) save_with: Vec<String>,
    pub(crate) problems: Vec<Problem>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notices: Vec<Problem>,
    /// Whether the subject was there to be explained.
    #[serde(skip)]
    pub(crate) is_found: bool,
    /// Whether it is from a dump that lacks some of what concerns the subject.
    #[serde(skip)]
    pub(crate) is_dump_partial: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Advice {
    pub(crate) rule: RuleId,
    #[serde(rename = "mendBy")]
    pub(crate) fix_by: Party,
    pub(crate) help: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) command: Option<String>,
}

/// A finding as a rule made it, and as the user's settings weigh it.
type Weighed<'a> = (&'a Finding, ReportedFinding);

/// `command` gives a fix as the command that makes it.
pub(crate) fn explain<'a>(
    cx: &'a Context<'a>,
    subject: &ObjectKey,
    settings: &Settings,
    command: impl Fn(&Fix) -> Option<String>,
) -> Explanation {
    let judged = Judged::new(cx);
    let (all, problems) = (&judged.findings.all, &cx.inventory.problems);
    let weigh = |finding| weighed(finding, settings, &command);
    let (causes, is_dump) = (Causes::new(all), cx.cluster().is_none());
    let mut explanation = Explanation {
        schema_version: SCHEMA_VERSION,
        subject: subject.subject(),
        is_found: true,
        ..Explanation::default()
    };
    let (mut failed_reads, mut lacking) = (Vec::new(), Vec::new());
    if let Some(unscaled) = cx.asked_object().and_then(|object| cx.unscaled(object)) {
        explanation.answer = Answer::unknown(nothing_to_scale(unscaled, subject));
    } else if subject.kind.is_node() && problems.is_empty() {
        let drain = Drain::of(cx, &causes, &subject.name);
        let found = Vec::from_iter(drain.causes.iter().filter_map(|cause| weigh(cause.finding)));
        explanation.advise(found, &drain.causes);
        (explanation.answer, explanation.evictions) = (drain.conclusion.answer, drain.evictions);
        (failed_reads, lacking) = (drain.conclusion.failed_reads, drain.lacking);
    } else if let Some(chain) = Chain::of(cx, &causes, subject) {
        let (conclusion, found) = (chain.conclude(), chain.on_the_way(all));
        explanation.follow(&chain, found.into_iter().filter_map(weigh).collect());
        (explanation.answer, failed_reads) = (conclusion.answer, conclusion.failed_reads);
        lacking = if is_dump { chain.lacking() } else { Vec::new() };
        let absent = chain.absent_target().filter(|_| {
            is_dump
                && explanation.answer.state == State::Unknown
                && problems.is_empty()
                && cx.inventory.not_checked.is_empty()
        });
        failed_reads.extend(absent.map(|target| Problem::new(format!("the dump has no {target}"))));
    } else {
        let problem = problems.first().map(|problem| sentence(&problem.message));
        explanation.answer = Answer::unknown(problem.unwrap_or("It was not found.".to_owned()));
        explanation.is_found = false;
    }
    let known = also_in(&explanation.findings, &settings.baseline);
    explanation
        .findings
        .iter_mut()
        .zip(known)
        .for_each(|(finding, known)| finding.in_baseline = known);
    let mut report = judged
        .into_draft(cx)
        .failing_on(failed_reads)
        .finish(settings);
    explanation.is_dump_partial = !lacking.is_empty();
    report.not_checked.extend(lacking);
    Explanation {
        conclusion: explanation.answer.headline(&explanation.subject),
        not_checked: report.not_checked,
        problems: report.problems,
        notices: report.notices,
        ..explanation
    }
}

/// `None` if it is set aside. What changes a state does so whether or not its finding is ignored.
fn weighed<'a>(
    finding: &'a Finding,
    settings: &Settings,
    command: &impl Fn(&Fix) -> Option<String>,
) -> Option<Weighed<'a>> {
    let mut reported = ReportedFinding::from(finding.clone());
    reported.add_command(command);
    settings.weigh(&mut reported);
    let matters = reported.severity == Severity::Error || finding.impact_on_state().is_some();
    (reported.ignored_because.is_none() || matters).then_some((finding, reported))
}

fn nothing_to_scale(unscaled: Unscaled, subject: &ObjectKey) -> String {
    let kind = &subject.kind.kind;
    match unscaled {
        Unscaled::ByDemand => format!(
            "A {kind} with no count grows and shrinks by demand, as it is meant to. That does not go \
             through /scale, so nothing here shows how it fares."
        ),
        Unscaled::NoCount if subject.kind.is("", "Namespace") => format!(
            "A Namespace has no count to scale. For what is in it, ask `why hpa,pdb -n {}`.",
            subject.name
        ),
        Unscaled::NoCount => format!(
            "The type {kind} has no count to scale, and no autoscaler targets this object. Ask \
             about an autoscaler, a PDB, a node, or a workload that has replicas."
        ),
    }
}

impl Explanation {
    fn follow(&mut self, chain: &Chain<'_>, found: Vec<Weighed<'_>>) {
        let levels = Vec::from_iter(
            found
                .iter()
                .map(|(finding, weighed)| (*finding, weighed.severity)),
        );
        self.chain = chain.checklist(&levels);
        let broken = self
            .chain
            .iter()
            .find(|step| step.state == LinkState::Broken);
        self.first_broken = broken.map(|step| step.link);
        self.conditions = chain.quotes();
        self.arithmetic = chain.decision().as_ref().map(Arithmetic::of);
        (self.headroom, self.load) = (chain.headroom(), chain.forecast());
        self.budget = chain.budget();
        self.advise(found, &chain.causes);
    }

    /// The fix of the cause comes first. A consumer's finding that only points at the CRD gives
    /// way to the CRD's own, which says how.
    fn advise(&mut self, found: Vec<Weighed<'_>>, causes: &[Cause<'_>]) {
        let is_path_fault =
            |it: &ReportedFinding| it.subject.kind == CRD_KIND && it.about.is_some();
        let has_path_fault = found
            .iter()
            .any(|(_, it)| is_path_fault(it) && it.severity > Severity::Note);
        let ranks = causes
            .iter()
            .enumerate()
            .rev()
            .map(|(rank, it)| (std::ptr::from_ref(it.finding), (rank, it.impact)));
        let ranks = HashMap::<_, _>::from_iter(ranks);
        let rank = |finding: &Finding| ranks.get(&std::ptr::from_ref(finding));
        // What merely limits it can wait until it works.
        let worst = causes.first().map(|cause| cause.impact);
        let mut worth_fixing = Vec::from_iter(found.iter().filter(|(finding, weighed)| {
            let is_behind_state = rank(finding).is_some_and(|(_, impact)| Some(*impact) == worst);
            let is_pointer = has_path_fault && rules::has_trait(&finding.rule, Trait::Symptom);
            (weighed.severity > Severity::Note || is_behind_state) && !is_pointer
        }));
        worth_fixing
            .sort_by_key(|(finding, _)| rank(finding).map_or(usize::MAX, |(rank, _)| *rank));
        let fixes = worth_fixing.into_iter().map(|(_, it)| {
            let is_elsewhere = self.subject.namespace.is_none()
                && it.subject != self.subject
                && it.subject.namespace.is_some();
            let help = match it {
                _ if is_path_fault(it) => format!("in {}: {}", it.subject.name, it.help),
                _ if is_elsewhere => format!("in {}: {}", it.subject, it.help),
                _ => it.help.clone(),
            };
            Advice {
                rule: it.rule.clone(),
                fix_by: it.fix_by,
                help,
                command: it.command.clone(),
            }
        });
        let mut seen = HashSet::new();
        self.fixes = fixes.filter(|fix| seen.insert(fix.clone())).collect();
        self.findings = found.into_iter().map(|(_, weighed)| weighed).collect();
        self.findings.dedup();
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.answer.state == State::Failing || self.first_broken.is_some()
    }
}

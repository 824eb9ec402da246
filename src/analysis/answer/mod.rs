//! The answer for one consumer, object or node, and the chain that leads to it. No I/O.

mod chain;
mod conditions;
mod drain;
mod dump;
mod facts;
mod outcome;
mod walk;

use crate::analysis::context::Context;
use crate::analysis::model::{
    Answer, Budget, CRD_KIND, Capability, Discovery, Finding, Impact, Link, NotChecked, ObjectKey,
    Party, Problem, Report, RuleId, SCHEMA_VERSION, Severity, State, Subject, sentence,
};
use crate::analysis::report::{Draft, FailedReads, Settings, Standings};
use crate::analysis::rules::{self, Borne, Trait};
use crate::analysis::workload::Unscaled;
use conditions::Quote;
use outcome::Arithmetic;
use serde::Serialize;
use walk::Walk;

pub(crate) use chain::{LinkState, Step};
pub(crate) use drain::{Eviction, Outcome};
pub(crate) use dump::{Lacking, types_of_objects};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Explanation {
    pub(crate) schema_version: u64,
    pub(crate) subject: Subject,
    #[serde(flatten)]
    pub(crate) standing: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    arithmetic: Option<Arithmetic>,
    #[serde(skip_serializing_if = "Option::is_none")]
    budget: Option<Budget>,
    /// The pods of a node.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) evictions: Vec<Eviction>,
    pub(crate) chain: Vec<Step>,
    pub(crate) first_broken: Option<Link>,
    /// Whether every link before the metrics holds; `None` when one could not be checked.
    #[serde(rename = "contractHolds")]
    pub(crate) scale_works: Option<bool>,
    /// The subject, its state and the answer in one.
    pub(crate) conclusion: String,
    pub(crate) conditions: Vec<Quote>,
    #[serde(rename = "mends")]
    pub(crate) fixes: Vec<Advice>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) not_checked: Vec<NotChecked>,
    /// The commands that would save what a dump lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) save_with: Vec<String>,
    pub(crate) problems: Vec<Problem>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notices: Vec<Problem>,
    /// Whether the subject was there to be explained.
    #[serde(skip)]
    pub(crate) is_found: bool,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Advice {
    pub(crate) rule: RuleId,
    #[serde(rename = "mendBy")]
    pub(crate) fix_by: Party,
    pub(crate) help: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) command: Option<String>,
}

/// Whether a finding bears on the consumer that was asked about. With none, every finding does.
fn concerns(finding: &Finding, walk: &Walk<'_>) -> bool {
    let harmless = finding.breaks.is_empty() && finding.risks.is_empty();
    let is_moot = rules::is_about_the_selector(finding)
        && !walk
            .autoscalers
            .iter()
            .any(|it| it.autoscaler.needs(Capability::Selector));
    walk.consumer.is_none_or(|consumer| {
        (finding.touches(consumer) || harmless && consumer.is_autoscaler()) && !is_moot
    })
}

/// The subject's state, and the findings behind it. `None` if the subject is not there.
fn assess<'a>(
    standings: &Standings<'a>,
    cx: &'a Context<'a>,
    walk: &Walk<'a>,
) -> Option<(Answer, Borne<'a>)> {
    let bearings = &standings.bearings;
    let mut borne = Vec::from_iter(
        walk.autoscalers
            .iter()
            .flat_map(|it| bearings.on_autoscaler(it)),
    );
    let standing = match (walk.guard, walk.consumer) {
        (Some(guard), _) => {
            borne = bearings.on_pdb(guard);
            standings.of_pdb(guard)
        }
        (None, Some(_)) => standings.of_autoscaler(walk.autoscalers.first()?),
        (None, None) => {
            let object = walk.scaled?.object;
            borne.extend(bearings.on_object(cx, object));
            standings.of_object(object)
        }
    };
    Some((standing, borne))
}

/// `draft` has the findings of all that was read for `subject`. `discovery` has its types.
pub(crate) fn explain<'a>(
    cx: &'a Context<'a>,
    discovery: &'a Discovery,
    draft: Draft,
    settings: &Settings,
    subject: &ObjectKey,
) -> Explanation {
    let unweighed = draft.findings().to_vec();
    let (standings, mut report) = (Standings::new(cx, &unweighed), draft.finish(settings));
    // What fails does so whether or not its finding is ignored.
    let ignored = report
        .ignored
        .iter()
        .filter(|it| it.severity == Severity::Error || it.impact.is_some());
    let weighed = Vec::from_iter(report.findings.iter().chain(ignored));
    let mut explanation = Explanation {
        schema_version: SCHEMA_VERSION,
        subject: subject.subject(),
        standing: Answer::unknown(
            report
                .problems
                .first()
                .map_or("It was not found.".to_owned(), |it| sentence(&it.message)),
        ),
        ..Explanation::default()
    };
    let unscaled = cx.asked_object().and_then(|object| cx.unscaled(object));
    let walks = if subject.kind.is_node() || unscaled.is_some() {
        Vec::new()
    } else {
        Walk::all(cx, discovery, subject)
    };
    let mut borne = Borne::new();
    let is_a_node = subject.kind.is_node() && report.problems.is_empty();
    explanation.is_found = is_a_node || unscaled.is_some() || !walks.is_empty();
    if let Some(unscaled) = unscaled {
        explanation.standing = Answer::unknown(nothing_to_scale(unscaled, subject));
    } else if is_a_node {
        explanation.evictions = drain::evictions(cx, &subject.name);
        let blockers = drain::blockers(cx, &explanation.evictions);
        explanation.standing = drain::standing(cx, &standings, &explanation.evictions, &blockers);
        borne.extend(
            blockers
                .iter()
                .flat_map(|guard| standings.bearings.on_pdb(*guard)),
        );
        explanation.findings.extend(
            weighed
                .iter()
                .filter(|it| rank(&borne, it).is_some())
                .map(|&it| it.clone()),
        );
    } else if let Some(walk) = walks.first()
        && let Some(assessed) = assess(&standings, cx, walk)
    {
        (explanation.standing, borne) = assessed;
        explanation.arithmetic = walk
            .driver()
            .and_then(|it| cx.decision(it))
            .as_ref()
            .map(Arithmetic::of);
        explanation.budget = walk.guard.and_then(|guard| guard.budget());
    }
    for walk in &walks {
        explanation.follow(cx, walk, &weighed, &borne);
    }
    if let Some(cluster) = cx.cluster().filter(|_| unscaled.is_none()) {
        let target = walks
            .first()
            .and_then(|it| Some(it.target.as_ref()?.subject()));
        let (state, subject) = (explanation.standing.state, &explanation.subject);
        for problem in FailedReads::of(cluster).behind(state, subject, target.as_ref()) {
            report.not_checked.retain(|it| it.reason != problem.message);
            if !report.problems.contains(&problem) {
                report.problems.push(problem);
            }
        }
    }
    explanation.conclude(&borne, report)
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

/// Where a finding stands among those behind the state, and what it does.
fn rank(borne: &Borne<'_>, finding: &Finding) -> Option<(usize, Impact)> {
    let mut ranked = borne.iter().enumerate();
    ranked
        .find(|(_, (_, other))| {
            (&other.rule, &other.subject, &other.message)
                == (&finding.rule, &finding.subject, &finding.message)
        })
        .map(|(rank, (impact, _))| (rank, *impact))
}

impl Explanation {
    fn follow<'a>(
        &mut self,
        cx: &Context<'a>,
        walk: &Walk<'a>,
        findings: &[&Finding],
        borne: &Borne<'_>,
    ) {
        let on_the_way = findings
            .iter()
            .copied()
            .filter(|it| it.link.is_some() && walk.covers(it) && concerns(it, walk));
        let is_fatal =
            |finding| rank(borne, finding).is_some_and(|(_, impact)| impact == Impact::Fails);
        let mut found = Vec::from_iter(on_the_way.map(|finding| (finding, is_fatal(finding))));
        found.sort_by_key(|(finding, _)| (finding.link, finding.subject.kind != CRD_KIND));
        self.chain.extend(chain::steps(cx, walk, &found));
        for quote in conditions::quotes(cx, walk) {
            match self
                .conditions
                .iter_mut()
                .find(|it| it.of == quote.of && it.condition == quote.condition)
            {
                Some(known) => known.meaning = known.meaning.or(quote.meaning),
                None => self.conditions.push(quote),
            }
        }
        for (finding, _) in found {
            if !self.findings.contains(finding) {
                self.findings.push(finding.clone());
            }
        }
    }

    fn conclude(self, borne: &Borne<'_>, report: Report) -> Self {
        let first = |state| {
            self.chain
                .iter()
                .find(|step| step.state == state)
                .map(|step| step.link)
        };
        let is_early = |state| {
            self.chain
                .iter()
                .any(|step| step.state == state && step.link < Link::Metrics)
        };
        let is_whole = !is_early(LinkState::NotChecked) && !self.chain.is_empty();
        Self {
            first_broken: first(LinkState::Broken),
            scale_works: if is_early(LinkState::Broken) {
                Some(false)
            } else {
                is_whole.then_some(true)
            },
            conclusion: self.standing.headline(&self.subject),
            fixes: fixes(&self.findings, borne, &self.subject),
            not_checked: report.not_checked,
            problems: report.problems,
            notices: report.notices,
            ..self
        }
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.standing.state == State::Failing || self.first_broken.is_some()
    }
}

/// The cause comes first. A consumer's finding that only points at the CRD gives way to the CRD's
/// own, which says how.
fn fixes(findings: &[Finding], borne: &Borne<'_>, subject: &Subject) -> Vec<Advice> {
    let is_path_fault =
        |finding: &Finding| finding.subject.kind == CRD_KIND && finding.about.is_some();
    let is_pointer = |finding: &Finding| rules::has_trait(&finding.rule, Trait::Symptom);
    let has_own = findings
        .iter()
        .any(|it| is_path_fault(it) && it.severity > Severity::Note);
    // What merely limits it can wait until it works.
    let worst = borne.first().map(|(impact, _)| *impact);
    let is_behind_state = |it| rank(borne, it).is_some_and(|(_, impact)| Some(impact) == worst);
    let mut worth_fixing = Vec::from_iter(
        findings
            .iter()
            .filter(|it| it.severity > Severity::Note || is_behind_state(it)),
    );
    worth_fixing.sort_by_key(|it| rank(borne, it).map_or(usize::MAX, |(rank, _)| rank));
    let mut fixes = Vec::new();
    for finding in worth_fixing {
        let help = match finding {
            _ if is_path_fault(finding) => format!("in {}: {}", finding.subject.name, finding.help),
            _ if subject.namespace.is_none()
                && finding.subject != *subject
                && finding.subject.namespace.is_some() =>
            {
                format!("in {}: {}", finding.subject, finding.help)
            }
            _ => finding.help.clone(),
        };
        let fix = Advice {
            rule: finding.rule.clone(),
            fix_by: finding.fix_by,
            help,
            command: finding.command.clone(),
        };
        if !(has_own && is_pointer(finding) || fixes.contains(&fix)) {
            fixes.push(fix);
        }
    }
    fixes
}

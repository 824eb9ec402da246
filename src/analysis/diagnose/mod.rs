//! The chain from one consumer or object to its metrics, and its first broken link. No I/O.

mod chain;
mod conditions;
mod facts;
mod walk;

use serde::Serialize;

use crate::analysis::context::Context;
use crate::analysis::model::{
    CRD_KIND, Consumer, Finding, Link, NotChecked, ObjectKey, Party, Problem, Remark, Report,
    RuleId, SCHEMA_VERSION, Severity, Subject,
};
use crate::analysis::rules::{self, Trait};
use chain::Step;
use conditions::Quote;
use walk::Walk;

pub(crate) use chain::State;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Explanation {
    pub(crate) schema_version: u64,
    pub(crate) subject: Subject,
    pub(crate) chain: Vec<Step>,
    pub(crate) first_broken: Option<Link>,
    /// Whether every link before the metrics holds; `None` when one could not be checked.
    #[serde(rename = "contractHolds")]
    pub(crate) scale_works: Option<bool>,
    pub(crate) conclusion: String,
    pub(crate) conditions: Vec<Quote>,
    #[serde(rename = "mends")]
    pub(crate) fixes: Vec<Advice>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) not_checked: Vec<NotChecked>,
    pub(crate) problems: Vec<Problem>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) notices: Vec<Problem>,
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
fn concerns(finding: &Finding, consumer: Option<&Consumer>) -> bool {
    let harmless = finding.breaks.is_empty() && finding.risks.is_empty();
    consumer
        .is_none_or(|consumer| finding.touches(consumer) || harmless && consumer.is_autoscaler())
}

/// `report` is that of a scan of `subject`.
pub(crate) fn explain(cx: &Context<'_>, report: Report, subject: &ObjectKey) -> Explanation {
    let walks = Walk::all(cx, subject);
    let (mut chain, mut conditions, mut placed) = (Vec::new(), Vec::new(), Vec::new());
    for walk in &walks {
        // A link that is broken stays so when its finding is ignored.
        let broken = report
            .ignored
            .iter()
            .filter(|finding| finding.severity == Severity::Error);
        let relevant = report
            .findings
            .iter()
            .chain(broken)
            .filter(|finding| walk.covers(finding) && concerns(finding, walk.consumer));
        let mut found: Vec<(Link, &Finding)> = relevant
            .filter_map(|finding| Some((finding.link?, finding)))
            .collect();
        found.sort_by_key(|(link, finding)| (*link, finding.subject.kind != CRD_KIND));
        let steps = steps(cx, walk, &found);
        conditions.extend(conditions::quotes(walk, &steps));
        chain.extend(steps);
        placed.extend(found);
    }
    conditions.dedup();
    let mut findings: Vec<Finding> = Vec::new();
    for (_, finding) in &placed {
        if !findings.contains(finding) {
            findings.push((*finding).clone());
        }
    }
    let first = |state| {
        chain
            .iter()
            .find(|step: &&Step| step.state == state && step.link != Link::Metrics)
    };
    let scale_works = match (first(State::Broken), first(State::NotChecked)) {
        (Some(_), _) => Some(false),
        (None, unchecked) => (unchecked.is_none() && !chain.is_empty()).then_some(true),
    };
    Explanation {
        schema_version: SCHEMA_VERSION,
        subject: subject.subject(),
        first_broken: first(State::Broken).map(|step| step.link),
        scale_works,
        conclusion: conclusion(&chain, &findings),
        fixes: fixes(&findings),
        chain,
        conditions,
        findings,
        not_checked: report.not_checked,
        problems: report.problems,
        notices: report.notices,
    }
}

fn steps(cx: &Context<'_>, walk: &Walk<'_>, found: &[(Link, &Finding)]) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for &link in walk.links() {
        let here: Vec<&Finding> = found
            .iter()
            .filter(|(at, _)| *at == link)
            .map(|(_, finding)| *finding)
            .collect();
        let blocked = steps.iter().any(|step| step.state == State::Broken);
        let (seen, detail) = match walk.observe(cx, link) {
            _ if link == Link::Metrics && blocked => (
                State::NotReached,
                "metrics do not matter until the links above hold".to_owned(),
            ),
            None if here.is_empty() && link == Link::Writes => continue,
            None if blocked => (State::NotReached, String::new()),
            None => (State::NotChecked, String::new()),
            Some(observed) => observed,
        };
        let state = match here.iter().map(|finding| finding.severity).max() {
            Some(Severity::Error) => State::Broken,
            Some(Severity::Warning) if seen != State::Broken => State::Warning,
            Some(Severity::Note) if seen == State::Ok => State::Note,
            _ => seen,
        };
        let faults = here
            .iter()
            .map(|finding| format!("{} ({})", finding.message, finding.rule))
            .collect();
        steps.push(Step {
            link,
            state,
            detail,
            faults,
        });
    }
    steps
}

/// A consumer's finding that only points at the CRD gives way to the CRD's own, which says how.
fn fixes(findings: &[Finding]) -> Vec<Advice> {
    let is_path_fault =
        |finding: &Finding| finding.subject.kind == CRD_KIND && finding.about.is_some();
    let is_pointer = |finding: &Finding| rules::has_trait(&finding.rule, Trait::Symptom);
    let has_own = findings.iter().any(is_path_fault);
    let mut fixes = Vec::new();
    for finding in findings.iter().filter(|finding| {
        finding.severity > Severity::Note || matches!(finding.remark, Some(Remark::Cause(_)))
    }) {
        let help = if is_path_fault(finding) {
            format!("in {}: {}", finding.subject.name, finding.help)
        } else {
            finding.help.clone()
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

fn conclusion(chain: &[Step], findings: &[Finding]) -> String {
    let (metrics, links): (Vec<&Step>, Vec<&Step>) =
        chain.iter().partition(|step| step.link == Link::Metrics);
    let titles = |state| {
        links
            .iter()
            .filter(|step| step.state == state)
            .map(|step| step.link.title())
            .collect::<Vec<_>>()
    };

    if let Some(first) = titles(State::Broken).first() {
        return format!("The first broken link is: {first}.");
    }
    if links.is_empty() {
        return "Nothing could be checked.".to_owned();
    }
    if let unchecked @ [_, ..] = titles(State::NotChecked).as_slice() {
        return format!(
            "No broken link was found, but these were not checked: {}.",
            unchecked.join(", ")
        );
    }
    let mut said = match titles(State::Warning).as_slice() {
        [] => "/scale works.".to_owned(),
        warned => format!(
            "No link is broken, but see the warning on: {}.",
            warned.join(", ")
        ),
    };
    let remarks = || findings.iter().filter_map(|finding| finding.remark);
    let cause = remarks().find(|remark| matches!(remark, Remark::Cause(_)));
    let unchecked = metrics.iter().find(|step| step.state == State::NotChecked);
    match (cause.or(remarks().next()), unchecked) {
        (Some(Remark::Cause(remark)), _) | (Some(Remark::Aside(remark)), None) => {
            said += &format!(" {remark}")
        }
        (_, Some(step)) => said += &format!(" Metrics were not checked: {}.", step.detail),
        (None, None) => {}
    }
    said
}

impl Explanation {
    pub(crate) fn is_empty(&self) -> bool {
        self.chain.is_empty()
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.first_broken.is_some()
    }
}

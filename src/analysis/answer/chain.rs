//! One link of the chain, as it was found.

use serde::Serialize;

use super::walk::Walk;
use crate::analysis::context::Context;
use crate::analysis::model::{Finding, Link, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LinkState {
    Ok,
    /// Worth knowing, and no fault.
    Note,
    Warning,
    Broken,
    NotChecked,
    /// An earlier link leaves nothing to look at.
    NotReached,
    NotNeeded,
}

#[derive(Debug, Serialize)]
pub(crate) struct Step {
    pub(crate) link: Link,
    pub(crate) state: LinkState,
    pub(crate) detail: String,
    /// Further lines of it, such as one for each metric.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) more: Vec<String>,
    /// What the rules found at this link.
    pub(crate) faults: Vec<String>,
}

/// The steps of one walk. `found` are its findings, each with whether it makes the subject fail.
pub(super) fn steps<'a>(
    cx: &Context<'a>,
    walk: &Walk<'a>,
    found: &[(&Finding, bool)],
) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for link in walk.links() {
        let here = Vec::from_iter(
            found
                .iter()
                .filter(|(finding, _)| finding.link == Some(link)),
        );
        let is_past_a_break = steps.iter().any(|step| step.state == LinkState::Broken);
        let is_blocked = steps
            .iter()
            .any(|step| step.state == LinkState::Broken && step.link < Link::OtherWriters);
        let is_optional = matches!(
            link,
            Link::Writes | Link::Controller | Link::Operator | Link::Applied
        );
        let observed = walk.observe(cx, link);
        // Another writer may stop the HPA before its metrics, or may only undo what it does.
        let is_stopped = is_past_a_break && matches!(observed, Some((LinkState::NotChecked, _)));
        let (seen, detail) = match observed {
            _ if link == Link::Metrics && (is_blocked || is_stopped) => (
                LinkState::NotReached,
                "metrics do not matter until the links above hold".to_owned(),
            ),
            None if here.is_empty() && (is_optional || link > Link::Metrics && is_blocked) => {
                continue;
            }
            None if is_past_a_break => (LinkState::NotReached, String::new()),
            None => (LinkState::NotChecked, String::new()),
            Some(observed) => observed,
        };
        let levels = here.iter().map(|(finding, is_fatal)| {
            if *is_fatal {
                Severity::Error
            } else {
                finding.severity
            }
        });
        let state = match levels.max() {
            Some(Severity::Error) => LinkState::Broken,
            Some(Severity::Warning) if seen != LinkState::Broken => LinkState::Warning,
            Some(Severity::Note) if seen == LinkState::Ok || detail.is_empty() => LinkState::Note,
            _ => seen,
        };
        let mut more = walk.workings(cx, link);
        more.retain(|line| {
            let is_said = here.iter().any(|(it, _)| it.message.contains(line));
            state != LinkState::NotReached && !is_said
        });
        let faults = here
            .iter()
            .map(|(finding, _)| format!("{} ({})", finding.message, finding.rule));
        steps.push(Step {
            link,
            state,
            detail,
            more,
            faults: faults.collect(),
        });
    }
    steps
}

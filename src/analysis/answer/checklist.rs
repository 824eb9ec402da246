//! A chain link by link, with every finding that lies on its way.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::Chain;
use super::evidence::Observation;
use super::route::Route;
use crate::analysis::model::{CRD_KIND, Finding, Impact, Link, Severity};

/// The checklist of a PDB has room for so many owners of its pods.
const MOST_OWNERS: usize = 16;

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
    /// Whether it says nothing that a reader would miss.
    #[serde(skip)]
    pub(crate) is_routine: bool,
}

impl<'a> Chain<'a> {
    /// The findings on the subject, on what it scales and on their types, in the order of the links.
    pub(crate) fn on_the_way(&self, all: &'a [Finding]) -> Vec<&'a Finding> {
        let owners = Vec::from_iter(self.owner_routes());
        let by_name = HashMap::<_, _>::from_iter(
            owners
                .iter()
                .filter_map(|it| Some((it.target.as_ref()?.subject(), it))),
        );
        let by_type = HashMap::<_, _>::from_iter(
            owners
                .iter()
                .filter_map(|it| Some((&it.served.as_ref()?.name, it))),
        );
        let users = self.route.users(self.cx);
        let mut found = Vec::from_iter(all.iter().filter(|finding| {
            let of_type = finding.part.crd.as_ref().and_then(|crd| by_type.get(crd));
            let owner = by_name.get(&finding.subject).or(of_type);
            let is_of_a_user = users.contains(&finding.subject)
                || finding
                    .harm
                    .also
                    .as_deref()
                    .is_some_and(|it| users.contains(it));
            finding.harm.link.is_some()
                && self.route.cares_for(finding)
                && (is_of_a_user
                    || self.route.leads_to(finding)
                    || owner.is_some_and(|it| it.leads_to(finding)))
        }));
        found.sort_by_key(|finding| (finding.harm.link, finding.subject.kind != CRD_KIND));
        found
    }

    /// `found` are from [`Self::on_the_way`], each at the level that the user's settings give it.
    pub(crate) fn checklist(&self, found: &[(&Finding, Severity)]) -> Vec<Step> {
        let fatal = self
            .causes
            .iter()
            .filter(|cause| cause.impact == Impact::Fails);
        let fatal =
            HashSet::<*const Finding>::from_iter(fatal.map(|it| std::ptr::from_ref(it.finding)));
        let found = Vec::from_iter(found.iter().map(|&(finding, level)| {
            let is_fatal = fatal.contains(&std::ptr::from_ref(finding));
            (finding, if is_fatal { Severity::Error } else { level })
        }));
        let owners = Vec::from_iter(self.owner_routes().take(MOST_OWNERS));
        let observed = |route| {
            Route::observe(route, self.cx)
                .into_iter()
                .map(move |it| (route, it))
        };
        // A PDB's owners stand between its pods and its budget.
        let mut links = Vec::from_iter(
            observed(&self.route)
                .filter(|(_, (link, _))| owners.is_empty() || *link != Link::Scale),
        );
        let rest = links.split_off(links.len().min(1));
        let mut steps = Vec::new();
        for (route, (link, seen)) in links
            .into_iter()
            .chain(owners.iter().flat_map(observed))
            .chain(rest)
        {
            let is_here =
                |finding: &Finding| finding.harm.link == Some(link) && route.shows(finding);
            let here = Vec::from_iter(
                found
                    .iter()
                    .copied()
                    .filter(|(finding, _)| is_here(finding)),
            );
            steps.extend(step(link, seen, &here, &steps));
        }
        steps
    }
}

/// `None` for a link that has nothing to say, and that the subject may well not have.
fn step(
    link: Link,
    seen: Observation,
    here: &[(&Finding, Severity)],
    before: &[Step],
) -> Option<Step> {
    let first_break = before.iter().find(|step| step.state == LinkState::Broken);
    let is_blocked = first_break.is_some_and(|step| step.link < Link::OtherWriters);
    let is_blank = seen.state == LinkState::NotChecked && seen.detail.is_empty();
    let is_optional = matches!(
        link,
        Link::Writes
            | Link::Controller
            | Link::Operator
            | Link::Headroom
            | Link::Load
            | Link::Applied
    );
    // Another writer may stop the HPA before its metrics, or may only undo what it does.
    let is_stopped = is_blocked || first_break.is_some() && seen.state == LinkState::NotChecked;
    let (state, detail) = match link {
        Link::Metrics if is_stopped => (
            LinkState::NotReached,
            "metrics do not matter until the links above hold".to_owned(),
        ),
        _ if is_blank && here.is_empty() && (is_optional || link > Link::Metrics && is_blocked) => {
            return None;
        }
        _ if is_blank && first_break.is_some() => (LinkState::NotReached, seen.detail),
        _ => (seen.state, seen.detail),
    };
    // A finding on a budget that allows nothing has the arithmetic in its message.
    let is_said = link == Link::Budget && state != LinkState::Ok && !here.is_empty();
    // So has one that looks ahead.
    let is_ahead = matches!(link, Link::Headroom | Link::Load) && !here.is_empty();
    let detail = if is_ahead { String::new() } else { detail };
    let state = match here.iter().map(|(_, level)| *level).max() {
        Some(Severity::Error) => LinkState::Broken,
        Some(Severity::Warning) if state != LinkState::Broken => LinkState::Warning,
        Some(Severity::Note) if state == LinkState::Ok || detail.is_empty() => LinkState::Note,
        _ => state,
    };
    Some(Step {
        link,
        more: if is_said || state == LinkState::NotReached {
            Vec::new()
        } else {
            seen.more
        },
        faults: here
            .iter()
            .map(|(finding, _)| format!("{} ({})", finding.message, finding.rule))
            .collect(),
        is_routine: here.is_empty()
            && (detail.is_empty()
                || seen.is_routine && state == seen.state
                || link == Link::Headroom && is_blocked),
        state,
        detail,
    })
}

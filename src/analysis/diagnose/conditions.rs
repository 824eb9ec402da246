//! A consumer's own conditions, translated and weighed against the present state.

use serde::Serialize;

use super::chain::{State, Step};
use super::walk::Walk;
use crate::analysis::context::SelectorState;
use crate::analysis::model::{Complaint, Condition, Link, Role, ScaleRead, Subject};

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Quote {
    pub(crate) of: Subject,
    #[serde(flatten)]
    pub(crate) condition: Condition,
    /// The question that this type of condition answers.
    pub(crate) answers: Option<&'static str>,
    /// What its words really mean, where they mislead.
    pub(crate) meaning: Option<&'static str>,
    /// Whether the present state contradicts it. A sync that ends early leaves older conditions.
    pub(crate) stale: bool,
}

pub(super) fn quotes(walk: &Walk<'_>, steps: &[Step]) -> Vec<Quote> {
    let quotes = walk
        .conditions()
        .into_iter()
        .map(|(holder, condition)| Quote {
            of: holder.subject(),
            answers: condition.meaning.question,
            meaning: meaning(walk, condition),
            stale: is_stale(walk, condition, steps),
            condition: condition.clone(),
        });
    quotes.collect()
}

fn meaning(walk: &Walk<'_>, condition: &Condition) -> Option<&'static str> {
    let says = |words| condition.message.contains(words);
    if walk.lacks_subresource()
        && (says("not found") || says("could not find") || says("found no controller"))
    {
        Some("it is the scale subresource that is missing, not the object")
    } else if says("spec replicas field") {
        Some(walk.cause_of_missing_count())
    } else if says("no matches for kind") && walk.scaled.is_some() {
        Some("the kind exists; the HPA controller can take half a minute to learn of a new CRD")
    } else {
        None
    }
}

fn is_stale(walk: &Walk<'_>, condition: &Condition, steps: &[Step]) -> bool {
    let states = |links: &'static [Link]| {
        steps
            .iter()
            .filter(|step| links.contains(&step.link))
            .map(|step| step.state)
    };
    let any_broken = |links| states(links).any(|state| state == State::Broken);
    let all_hold = |links| {
        states(links).all(|state| {
            matches!(
                state,
                State::Ok | State::Note | State::Warning | State::NotNeeded
            )
        })
    };
    let selector = walk.scaled.map(|scaled| scaled.selector());
    let unparsable = matches!(selector, Some(SelectorState::Invalid(..)));
    // Which version is used, and a status that cannot be stored, do not keep /scale from being read.
    let unreadable = any_broken(&[Link::Target])
        || unparsable
        || walk.lacks_subresource()
        || walk
            .scaled
            .is_some_and(|scaled| matches!(scaled.read, Some(ScaleRead::Failed(_))));
    match (condition.meaning.vouches_for, condition.meaning.complaint) {
        _ if condition.message.contains("no matches for kind") => walk.resource.is_some(),
        (_, Some(Complaint::CannotRead)) => {
            !condition.is_denial()
                && !unparsable
                && all_hold(&[Link::Target, Link::Version, Link::Scale])
        }
        (_, Some(Complaint::CannotCount)) => {
            walk.scaled.is_some()
                && all_hold(&[
                    Link::Pods,
                    Link::Target,
                    Link::Version,
                    Link::Scale,
                    Link::Selector,
                ])
        }
        (_, Some(Complaint::CannotWrite)) => {
            walk.scaled
                .and_then(|scaled| scaled.probe)
                .is_some_and(|probe| probe.kept_any())
                && all_hold(&[Link::Writes])
                && !condition.is_denial()
        }
        (Some(Link::Scale), _) => unreadable,
        (Some(Link::Metrics), _) if unreadable => true,
        (_, Some(Complaint::NoSelector)) => {
            selector.and_then(|selector| selector.usable()).is_some()
        }
        (_, Some(Complaint::PodsShared)) => all_hold(&[Link::Pods, Link::OtherWriters]),
        (_, Some(Complaint::AtZero)) => walk
            .scaled
            .and_then(|scaled| scaled.count(Role::Spec))
            .is_some_and(|count| count > 0),
        (Some(Link::Metrics), _) => any_broken(&[Link::Selector]),
        _ => false,
    }
}

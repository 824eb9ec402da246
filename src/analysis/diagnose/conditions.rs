//! A consumer's own conditions, translated and weighed against the present state.

use serde::Serialize;

use super::walk::Walk;
use super::{Stage, State, Step};
use crate::analysis::model::{Condition, Role, Subject};

#[derive(Debug, PartialEq, Serialize)]
pub(super) struct Quote {
    pub(super) of: Subject,
    #[serde(flatten)]
    pub(super) condition: Condition,
    /// The question that this type of condition answers.
    pub(super) answers: Option<&'static str>,
    /// What its words really mean, where they mislead.
    pub(super) meaning: Option<&'static str>,
    /// Whether the present state contradicts it. A sync that ends early leaves older conditions.
    pub(super) stale: bool,
}

pub(super) fn quotes(walk: &Walk<'_>, steps: &[Step]) -> Vec<Quote> {
    let quotes = walk
        .conditions()
        .into_iter()
        .map(|(holder, condition)| Quote {
            of: holder.subject(),
            answers: match condition.kind.as_str() {
                "AbleToScale" => Some(
                    "can it read and write /scale? It says nothing of the selector or the metrics",
                ),
                "ScalingActive" => {
                    Some("can it work out a count from its metrics? That takes a selector first")
                }
                "ScalingLimited" => Some("does its minimum or maximum hold it back?"),
                "DisruptionAllowed" => Some("may a pod be evicted now?"),
                _ => None,
            },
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
    let states = |stages: &'static [Stage]| {
        steps
            .iter()
            .filter(|step| stages.contains(&step.link))
            .map(|step| step.state)
    };
    let any_broken = |stages| states(stages).any(|state| state == State::Broken);
    let all_hold = |stages| {
        states(stages).all(|state| {
            matches!(
                state,
                State::Ok | State::Note | State::Warning | State::NotNeeded
            )
        })
    };
    let selector = walk.scaled.map(|scaled| scaled.selector());
    let unparsable = matches!(
        selector,
        Some(crate::analysis::rules::SelectorState::Invalid(..))
    );
    // Which version is used, and a status that cannot be stored, do not keep /scale from being read.
    let unreadable = any_broken(&[Stage::Target])
        || unparsable
        || walk.lacks_subresource()
        || walk.scaled.is_some_and(|scaled| {
            matches!(
                scaled.read,
                Some(crate::analysis::model::ScaleRead::Failed(_))
            )
        });
    match (condition.kind.as_str(), condition.reason.as_str()) {
        _ if condition.message.contains("no matches for kind") => walk.resource.is_some(),
        (_, "FailedGetScale") => {
            !condition.is_denial()
                && !unparsable
                && all_hold(&[Stage::Target, Stage::Version, Stage::Scale])
        }
        (_, "SyncFailed") => {
            walk.scaled.is_some()
                && all_hold(&[
                    Stage::Pods,
                    Stage::Target,
                    Stage::Version,
                    Stage::Scale,
                    Stage::Selector,
                ])
        }
        (_, "FailedUpdateScale") => {
            walk.scaled
                .and_then(|scaled| scaled.probe)
                .is_some_and(|probe| probe.kept_any())
                && all_hold(&[Stage::Writes])
                && !condition.is_denial()
        }
        ("AbleToScale", _) => unreadable,
        ("ScalingActive", _) if unreadable => true,
        (_, "InvalidSelector") => selector.and_then(|selector| selector.usable()).is_some(),
        (_, "AmbiguousSelector") => all_hold(&[Stage::Pods, Stage::OtherWriters]),
        (_, "ScalingDisabled") => walk
            .scaled
            .and_then(|scaled| scaled.count(Role::Spec))
            .is_some_and(|count| count > 0),
        ("ScalingActive", _) => any_broken(&[Stage::Selector]),
        _ => false,
    }
}

//! A consumer's own conditions, translated and weighed against the present state.

use serde::Serialize;

use super::walk::Walk;
use crate::analysis::context::Context;
use crate::analysis::model::{Condition, Meta, ScalePath, Signal, Subject};

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Quote {
    pub(crate) of: Subject,
    #[serde(flatten)]
    pub(crate) condition: Condition,
    /// The question that this type of condition answers.
    pub(crate) answers: Option<&'static str>,
    /// What its words really mean, where they mislead.
    pub(crate) meaning: Option<&'static str>,
    /// Whether there is evidence that it no longer holds.
    pub(crate) stale: bool,
}

pub(super) fn quotes<'a>(cx: &Context<'a>, walk: &Walk<'a>) -> Vec<Quote> {
    let quote = |holder: &Meta, condition: &Condition, stale| Quote {
        of: holder.subject(),
        answers: condition.meaning.question,
        meaning: meaning(walk, condition),
        stale,
        condition: condition.clone(),
    };
    let of_autoscalers = walk.autoscalers.iter().flat_map(|&target| {
        target
            .conditions()
            .map(move |(holder, it)| quote(&holder.meta, it, cx.is_stale(target, holder, it)))
    });
    let of_pdb = walk.guard.iter().flat_map(|guard| {
        guard
            .pdb
            .conditions
            .iter()
            .map(|it| quote(&guard.pdb.meta, it, false))
    });
    of_autoscalers.chain(of_pdb).collect()
}

fn meaning(walk: &Walk<'_>, condition: &Condition) -> Option<&'static str> {
    let says = |words| condition.message.contains(words);
    if walk.lacks_subresource()
        && (says("not found") || says("could not find") || says("found no controller"))
    {
        Some("it is the scale subresource that is missing, not the object")
    } else if says("spec replicas field")
        && walk
            .scaled
            .is_none_or(|it| it.count(ScalePath::Spec).is_none())
    {
        Some(walk.cause_of_missing_count())
    } else if says("no matches for kind")
        && walk.scaled.is_some()
        && walk.named == walk.resource.map(|it| &*it.version)
    {
        Some("the kind exists; a controller can take half a minute to learn of a new CRD")
    } else if matches!(condition.meaning.signal, Some(Signal::RateLimited(_))) && walk.is_one_way()
    {
        Some("scaling is disabled in that direction, which it reports as a rate of 0")
    } else {
        None
    }
}

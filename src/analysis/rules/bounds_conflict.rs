use super::Findings;
use super::example::{CHECK, CRD, Example, HPA};
use super::rule::Rule;
use super::shared::check_version_used;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Autoscaler, Bound, Bounds, Extent, Link, Pause, Place, ScalePath, Severity,
};

pub(super) const RULE: Rule = Rule {
    id: "bounds-conflict",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Writes),
    loads: &[],
    traits: &[],
    summary: "An autoscaler's range leaves what the schema allows",
    explanation: "The autoscaler works until it asks for a count that `minimum`, `maximum`, `enum` or \
        `multipleOf` forbids, typically at peak load, and then stays where it is. KEDA's range \
        defaults to 0 to 100, and its idle count and a paused count must fit too.",
    example: Example {
        command: CHECK,
        documents: &[CRD, HPA],
        setup: &[("default: 1", "default: 1, maximum: 10")],
        fault: ("maximum: 10", "maximum: 9"),
        finds: "it may ask for 10, by maxReplicas, and .spec.replicas allows at most 9",
        effect: "the API server refuses that write, and the count stays where it is",
    },
    check,
};

/// The setting that a count comes from.
enum Source {
    Set(String),
    DefaultOf(&'static str),
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        check_version_used(target, |subresource| {
            let (path, bounds) = (subresource.working_path(ScalePath::Spec)?, subresource.bounds()?);
            let (count, source, at) = forbidden(target.autoscaler, bounds)?;
            let (source, advice) = match source {
                Source::Set(name) => (name.clone(), format!("keep {name}")),
                Source::DefaultOf(key) => (format!("the default of {key}"), format!("set {key}")),
            };
            let message = format!(
                "it may ask for {count}, by {source}, and {path} allows {}",
                bounds.objection(count)?
            );
            let effect = match target.autoscaler.consumer.delegate {
                Some(_) if count == 0 => {
                    "the API server refuses that write, so the target is never idled; only an \
                     event says so"
                }
                _ => "the API server refuses that write, and the count stays where it is",
            };
            Some(RULE.on_target(target, message).at(at).effect(effect).help(
                format!("{advice} within that; a wider schema is right only if the operator can run such a count")
            ))
        })
    }));
}

/// A count that it may write and the schema forbids, with the setting that it comes from.
fn forbidden<'a>(autoscaler: &'a Autoscaler, bounds: &Bounds) -> Option<(i64, Source, &'a Place)> {
    let named = |end: &Bound| {
        if end.is_default && !autoscaler.meta.origin.is_live() {
            Source::DefaultOf(end.key)
        } else {
            Source::Set(end.key.to_owned())
        }
    };
    if let Some(&Pause {
        extent: Extent::At(count),
        annotation,
        ref at,
    }) = autoscaler.pause()
        && !bounds.allows(count)
    {
        return Some((
            count,
            Source::Set(format!("the annotation {annotation}")),
            at,
        ));
    }
    // The idle count is one value, and nothing between it and the range is asked for.
    if let Some(idle) = autoscaler
        .options()
        .idle
        .as_ref()
        .filter(|it| !bounds.allows(it.value))
    {
        return Some((idle.value, named(idle), &idle.at));
    }
    let (minimum, maximum) = (autoscaler.minimum.as_ref()?, autoscaler.maximum.as_ref()?);
    Some(
        match bounds.first_forbidden(minimum.value, maximum.value)? {
            count if count == minimum.value => (count, named(minimum), &minimum.at),
            count if count == maximum.value => (count, named(maximum), &maximum.at),
            count => (
                count,
                Source::Set(format!(
                    "its range of {} to {}",
                    minimum.value, maximum.value
                )),
                &maximum.at,
            ),
        },
    )
}

use super::Findings;
use super::example::{CHECK, CRD, Example, SCALED_OBJECT};
use super::rule::Rule;
use super::shared::check_version_used;
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::keda;
use crate::analysis::model::{Finding, Impact, Link, Party, Reach, ScalePath, Severity, Signal};

pub(super) const RULE: Rule = Rule {
    id: "keda-reads-other-field",
    level: Severity::Warning,
    levels: Some("warning, or error when it is seen to do harm"),
    link: Some(Link::Scale),
    loads: &[],
    traits: &[],
    summary: "KEDA would read an unrelated .spec.replicas",
    explanation: "From 2.20.0 KEDA reads a literal `.spec.replicas`, where the target has one, in place of \
        the field that specReplicasPath names. It then decides on waking and idling from the \
        wrong number, with every condition healthy.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SCALED_OBJECT],
        setup: &[
            (
                "specReplicasPath: .spec.replicas",
                "specReplicasPath: .spec.size",
            ),
            (
                "replicas: {type: integer, default: 1}",
                "size: {type: integer, default: 1}\n              copies: {type: integer}",
            ),
        ],
        fault: ("copies: {type: integer}", "replicas: {type: integer}"),
        finds: "the count is at .spec.size, and there is a .spec.replicas too",
        effect: "KEDA 2.20 and later take .spec.replicas for the present count",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let literal = ScalePath::Spec.usual_path();
    let scaled_objects = cx
        .targets
        .iter()
        .filter(|target| *target.autoscaler.consumer == keda::CONSUMER);
    findings.extend(scaled_objects.filter_map(|target| {
        check_version_used(target, |subresource| {
            let path = subresource
                .working_path(ScalePath::Spec)
                .filter(|path| **path != literal)?;
            let schema = &subresource.version.schema;
            let exists = match (schema.walk(&literal, subresource.crd.prunes), target.object()) {
                (Reach::Field(field), _) if !field.kind.carries(ScalePath::Spec) => false,
                (Reach::Field(_), None) => true,
                (Reach::Field(_) | Reach::Open, Some(object)) => {
                    object.field(&literal)?.value().is_some()
                        || schema.default_at(&literal, 1).is_some()
                }
                _ => false,
            };
            let finding = RULE
                .on_autoscaler(
                    target,
                    format!("the count is at {path}, and there is a {literal} too"),
                )
                .effect(format!(
                    "KEDA 2.20 and later take {literal} for the present count"
                ))
                .help(format!(
                    "drive it with a plain HPA, which reads /scale alone; or have its CRD give {literal} another name. To remove the field changes what it sets"
                ))
                .fix_by(Party::Author);
            exists.then(|| match harm(target) {
                Some((other, count, effect)) => Finding {
                    message: format!(
                        "KEDA takes {literal}, which is {other}, for the count, and the real one \
                         at {path} is {count}").into(),
                    ..finding
                        .effect(effect)
                        .level(Severity::Error)
                        .risks([])
                        .breaks([&keda::CONSUMER])
                },
                None if target.autoscaler.wakes_and_idles() => finding.impact(Impact::Limits),
                None => finding,
            })
        })
    }));
}

/// The number that KEDA reads, the real count, and what it gets wrong by that just now.
fn harm(target: &ScaleTarget<'_>) -> Option<(i64, i64, &'static str)> {
    let (autoscaler, scaled) = (target.autoscaler, target.scaled?);
    let other = scaled
        .object
        .field(&ScalePath::Spec.usual_path())?
        .value()?
        .integer()?;
    let (count, least) = (
        scaled.count(ScalePath::Spec)?,
        autoscaler.minimum.as_ref()?.value,
    );
    let signals = |signal| autoscaler.status().signals(signal) && autoscaler.pause().is_none();
    let seems_idle = other == 0 || autoscaler.options().idle.is_some() && other < least;
    let effect = if signals(Signal::Active) && seems_idle && autoscaler.uses_metrics() {
        "it wakes the target over and over and so undoes its own HPA, and the count swings without \
         end"
    } else if signals(Signal::Active) && !seems_idle && count == 0 {
        "it takes the target to be awake, and never wakes it"
    } else if signals(Signal::Inactive) && other == 0 && count > 0 && autoscaler.wakes_and_idles() {
        "it takes the target to be idle already, and never idles it"
    } else {
        return None;
    };
    Some((other, count, effect))
}

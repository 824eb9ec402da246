use std::collections::BTreeSet;

use super::Findings;
use super::example::{CHECK, CRD, Example, SAVED_HPA, SHARD, SHARD_IS_SAVED};
use super::rule::Rule;
use super::shared::{check_objects, has_lost_zero, scaling};
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::ScaleSubresource;
use crate::analysis::model::{
    Capability, Finding, Link, Load, Party, Scalar, ScalePath, Severity, StructField, Topic, listed,
};

pub(super) const RULE: Rule = Rule {
    id: "zero-dropped",
    level: Severity::Error,
    levels: Some("error; warning or note from the Go source alone"),
    link: Some(Link::Scale),
    loads: &[Load::Events(Topic::Idling)],
    traits: &[],
    summary: "A count of zero is lost when the operator writes the object back",
    explanation: "A Go field that is `int32` with `omitempty` is left out at zero. The object then has \
        no count, so that /scale cannot be read and nothing wakes it again; or the schema's \
        default takes its place, so that it never stays idle. Use `*int32`. The evidence is \
        an HPA that last saw the count at zero, or KEDA's event that it idled the target. \
        In an operator's repository the field itself is reported, if its schema allows zero. \
        Where four or more types with no default share the habit, one warning names them, and the rest are notes.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SHARD, SAVED_HPA],
        setup: &[
            SHARD_IS_SAVED,
            (", default: 1", ""),
            ("spec: {replicas: 1}", "spec: {replicas: 0}"),
            (
                "apps/v1, kind: Deployment, name: web",
                "demo.example.com/v1, kind: Shard, name: a",
            ),
            (
                "'True', reason: ValidMetricFound",
                "'False', reason: ScalingDisabled",
            ),
        ],
        fault: ("spec: {replicas: 0}", "spec: {}"),
        finds: ".spec.replicas was scaled to 0, and is gone",
        effect: "reading /scale fails, so nothing wakes the target again",
    },
    check,
};

fn default_of(subresource: &ScaleSubresource<'_>) -> Option<Scalar> {
    let path = subresource.path(ScalePath::Spec)?;
    subresource
        .version
        .schema
        .default_at(path, path.segments().len() - 1)
}

/// With no default the operator still reads a zero, and only `/scale` suffers. Where many types
/// are written so, that is one decision of their author's: one warning names them all.
fn once_for_a_habit(mut found: Vec<Finding>) -> Vec<Finding> {
    const HABIT: usize = 4;
    let types = BTreeSet::from_iter(found.iter().map(|it| it.subject.name.clone()));
    if let Some(first) = types.first().filter(|_| types.len() >= HABIT) {
        for finding in &mut found {
            match finding.subject.name == *first {
                true => {
                    finding.help.text += &format!(
                        "; so too in {}, which -v shows",
                        listed(types.iter().skip(1))
                    )
                }
                false => finding.level = Severity::Note,
            }
        }
    }
    found
}

fn in_the_source<'a>(cx: &Context<'a>, subresource: &ScaleSubresource<'a>) -> Option<Finding> {
    const INTEGERS: [&str; 10] = [
        "int", "int8", "int16", "int32", "int64", "uint", "uint8", "uint16", "uint32", "uint64",
    ];
    let (crd, version) = (subresource.crd, subresource.version);
    let path = subresource.working_path(ScalePath::Spec)?;
    let field = cx.marker_of(crd, version)?.field_at(path)?;
    let allows_zero = subresource.bounds().is_none_or(|bounds| bounds.allows(0));
    if !field.omits_zero || !INTEGERS.contains(&&*field.type_name) || !allows_zero {
        return None;
    }
    let outcome = match default_of(subresource) {
        Some(Scalar::Integer(0)) => return None,
        Some(default) => {
            format!("the default of {default} takes its place, and it never stays at zero")
        }
        None => "the count is gone, /scale cannot be read, and no autoscaler wakes it".to_owned(),
    };
    let StructField {
        name, type_name, ..
    } = field;
    Some(
        RULE.on_version(
            subresource,
            format!("{path} is a plain {type_name} with omitempty, so Go leaves a count of 0 out"),
        )
        .level(Severity::Warning)
        .at(&version.path(ScalePath::Spec)?.at)
        .edited_at(&field.at)
        .effect(format!(
            "when the operator or a webhook writes back an object at zero, {outcome}"
        ))
        .help(format!(
            "make it a pointer, `{name} *{type_name}`, or give it a minimum of 1"
        ))
        .risks(consumers::needing(Capability::Write)),
    )
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let found =
        scaling(cx).filter_map(|it| Some((in_the_source(cx, it)?, default_of(it).is_some())));
    let (defaulted, unset): (Vec<_>, Vec<_>) = found.partition(|(_, has_default)| *has_default);
    findings.extend(defaulted.into_iter().map(|(finding, _)| finding));
    findings.extend(once_for_a_habit(
        unset.into_iter().map(|(finding, _)| finding).collect(),
    ));
    check_objects(cx, findings, |scaled| {
        let path = scaled
            .subresource?
            .working_path(ScalePath::Spec)
            .filter(|_| has_lost_zero(cx, scaled))?;
        let (outcome, effect) = match scaled.count(ScalePath::Spec) {
            None => (
                "is gone".to_owned(),
                "reading /scale fails, so nothing wakes the target again",
            ),
            Some(count) => (
                format!("is back at its default of {count}"),
                "the target never stays idle",
            ),
        };
        let writer = scaled
            .object
            .editor
            .as_ref()
            .map(|it| format!(" after a write by {it}"))
            .unwrap_or_default();
        Some(
            RULE.on_object(
                scaled,
                ScalePath::Spec,
                format!("{path} was scaled to 0, and {outcome}{writer}"),
            )
            .effect(effect)
            .help(format!(
                "make the field a pointer (*int32) or an Option, so that a zero is written back; \
                 until then, set {path} and keep it above 0"
            ))
            .fix_by(Party::Author)
            .breaks(consumers::needing(Capability::Write)),
        )
    });
}

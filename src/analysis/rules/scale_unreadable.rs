use super::Findings;
use super::example::{CHECK, CRD, Example, SHARD};
use super::rule::Rule;
use super::shared::check_objects;
use crate::analysis::consumers;
use crate::analysis::context::{Context, Scaled};
use crate::analysis::model::{Link, Role, Scalar, ScaleRead, Severity, Verdict};

pub(super) const RULE: Rule = Rule {
    id: "scale-unreadable",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[],
    summary: "An object holds a value that /scale cannot carry",
    explanation: "A count must be a whole number from 0 to 2147483647 and the selector a string, whatever \
        else the schema allows: the API server refuses an object with \"50%\" in an \
        int-or-string count, or with a null in a nullable one. \
        In a cluster this is also raised when a real read of /scale fails \
        for a cause that no other rule explains.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SHARD],
        setup: &[(
            "type: integer, default",
            "x-kubernetes-int-or-string: true, default",
        )],
        fault: ("spec: {replicas: 1}", "spec: {replicas: 50%}"),
        finds: ".spec.replicas is the string \"50%\", and /scale needs a whole number from 0 up",
        effect: "the API server refuses to store this value, and cannot serve /scale of an object \
            that has it",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_objects(cx, findings, |scaled| {
        let finding = |role, message| {
            RULE.on_object(scaled, role, message)
                .breaks(consumers::all())
        };
        if let Some((role, value)) = Role::ALL
            .into_iter()
            .find_map(|role| Some((role, unfit(scaled, role)?)))
        {
            let wanted = if role == Role::Selector {
                "a string"
            } else {
                "a whole number from 0 up"
            };
            return Some(
                finding(
                    role,
                    format!(
                        "{} is {value}, and /scale needs {wanted}",
                        scaled.field(role)?.path
                    ),
                )
                .effect("the API server refuses to store this value, and cannot serve /scale of an object that has it")
                .help(format!("write {wanted}")),
            );
        }
        let Some(ScaleRead::Failed(answer)) = scaled.read else {
            return None;
        };
        let explained = scaled.lacks(Role::Spec)
            || scaled
                .subresource
                .is_some_and(|subresource| subresource.verdict() == Verdict::Broken);
        (!explained).then(|| {
            finding(Role::Spec, format!("reading /scale fails: {answer}"))
                .effect("an HPA gets FailedGetScale")
                .help("see that the object has a count at specReplicasPath, and that the paths name the right fields")
        })
    });
}

fn unfit(scaled: Scaled<'_>, role: Role) -> Option<Scalar> {
    // The status of a manifest is dropped when it is applied.
    let counts = scaled.subresource?.working_path(role)?.is_under("spec")
        || scaled.object.meta.origin.is_stored();
    scaled.value(role).filter(|value| match value {
        _ if !counts => false,
        Scalar::Placeholder => false,
        Scalar::Integer(count) => role == Role::Selector || !(0..=i32::MAX.into()).contains(count),
        Scalar::Text(_) => role != Role::Selector,
        Scalar::Other(_) => true,
    })
}

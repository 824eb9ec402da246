use super::Findings;
use super::example::{CHECK, CRD, Example, SHARD};
use super::rule::Rule;
use super::shared::check_objects;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{Link, Scalar, ScalePath, ScaleRead, Severity, Verdict};
use crate::analysis::workload::Scaled;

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
        let finding = |scale_path, message| {
            RULE.on_object(scaled, scale_path, message)
                .breaks(consumers::all())
        };
        if let Some((scale_path, value)) = ScalePath::ALL
            .into_iter()
            .find_map(|scale_path| Some((scale_path, unfit(scaled, scale_path)?)))
        {
            let wanted = if scale_path == ScalePath::Selector {
                "a string"
            } else {
                "a whole number from 0 up"
            };
            return Some(
                finding(
                    scale_path,
                    format!(
                        "{} is {value}, and /scale needs {wanted}",
                        scaled.field(scale_path)?.path
                    ),
                )
                .effect("the API server refuses to store this value, and cannot serve /scale of an object that has it")
                .help(format!("write {wanted}")),
            );
        }
        let Some(ScaleRead::Failed(answer)) = scaled.read else {
            return None;
        };
        let explained = scaled.lacks(ScalePath::Spec)
            || scaled
                .subresource
                .is_some_and(|subresource| subresource.verdict() == Verdict::Broken);
        (!explained).then(|| {
            finding(ScalePath::Spec, format!("reading /scale fails: {answer}"))
                .effect("an HPA gets FailedGetScale")
                .help("see that the object has a count at specReplicasPath, and that the paths name the right fields")
        })
    });
}

fn unfit(scaled: Scaled<'_>, scale_path: ScalePath) -> Option<Scalar> {
    // The status of a manifest is dropped when it is applied.
    let counts = scaled
        .subresource?
        .working_path(scale_path)?
        .is_under("spec")
        || scaled.object.meta.origin.is_stored();
    scaled.value(scale_path).filter(|value| match value {
        _ if !counts => false,
        Scalar::Placeholder => false,
        Scalar::Integer(count) => {
            scale_path == ScalePath::Selector || !(0..=i32::MAX.into()).contains(count)
        }
        Scalar::Text(_) => scale_path != ScalePath::Selector,
        Scalar::Other(_) => true,
    })
}

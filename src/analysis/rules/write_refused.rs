use super::Findings;
use super::example::{CRD, Example, PROBE, SHARD};
use super::rule::Rule;
use super::shared::check_objects;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::Proved;
use crate::analysis::model::{
    Attempt, Capability, Complaint, Evidence, Failure, Finding, Impact, Link, Party, Probe,
    Refusal, Severity, WriteOutcome, listed, one_line,
};
use crate::analysis::workload::Scaled;

pub(super) const RULE: Rule = Rule {
    id: "write-refused",
    level: Severity::Warning,
    levels: Some("warning, or error when an autoscaler depends on it"),
    link: Some(Link::Writes),
    loads: &[],
    traits: &[],
    summary: "A rule, policy or webhook refuses writes through /scale",
    explanation: "`--probe` tries the count plus 1, plus 2 and minus 1 in dry runs, within the schema's \
        bounds and above zero, and then the bounds of the object's autoscalers. It is refused \
        only if all the near counts are, or a bound is. A denial of the caller's own rights is \
        \"not checked\". An HPA that reports FailedUpdateScale at the present count shows the \
        same. `why --probe` on an object also tries two lower counts, and `prove` scales \
        both ways.",
    example: Example {
        command: PROBE,
        documents: &[CRD, SHARD],
        setup: &[(
            "default: 1",
            "x-kubernetes-validations: [{rule: self >= oldSelf}]",
        )],
        fault: ("self >= oldSelf", "self == oldSelf"),
        finds: "every dry-run scale (to 2, 3) was refused: Shard.demo.example.com \"a\" is \
            invalid: spec.replicas: Invalid value: \"integer\": failed rule: self == oldSelf",
        effect: "kubectl scale exits 1, and an HPA gets FailedUpdateScale",
    },
    check,
};

const EFFECT: &str = "kubectl scale exits 1, and an HPA gets FailedUpdateScale";

/// A message, and the words of the API server in it.
type Refused = (String, String);

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_objects(cx, findings, |scaled| {
        let probe = scaled.probe.filter(|probe| probe.not_checked().is_none());
        let on_write = |(message, reason)| Some((RULE.on_write(cx, scaled, message)?, reason));
        let (finding, reason) = match (probe.and_then(refusal), complaint(cx, scaled)) {
            (Some(refusal), _) => on_write(refusal)?,
            (None, Some(refusal)) => {
                let (finding, reason) = on_write(refusal)?;
                (finding.known_by(Evidence::Read), reason)
            }
            (None, None) => {
                let (finding, reason) = on_write(never_down(probe?)?)?;
                (
                    finding.level(Severity::Warning).impact(Impact::Limits),
                    reason,
                )
            }
        };
        let (help, party) = advice(&reason);
        Some(finding.effect(EFFECT).help(help).fix_by(party))
    });
    findings.extend(cx.proved().filter_map(refused_in_sandbox));
    RULE.on_failures(cx, findings, |seen, finding| match seen.failure {
        Failure::Refused { reason, .. } => Some(
            finding
                .effect(EFFECT)
                .help(advice(reason).0)
                .breaks(consumers::needing(Capability::Write)),
        ),
        _ => None,
    });
}

/// A webhook that was written for the object fails on a `Scale`, whatever its count is.
fn advice(refusal: &str) -> (&'static str, Party) {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| refusal.contains(phrase));
    if says(&[
        "Kind=Scale",
        "unable to decode",
        "v1.Scale",
        "operation does not apply",
    ]) {
        (
            "a write through /scale reaches the webhook as an autoscaling/v1 Scale; have it \
             handle that. With /scale out of its rules, it checks no such write",
            Party::Author,
        )
    } else if says(&["failed calling webhook"]) {
        (
            "see that the webhook's server runs and can be reached",
            Party::User,
        )
    } else {
        (
            "keep the count within what the quoted rule allows; ask whoever wrote the rule before you loosen it",
            Party::User,
        )
    }
}

fn never_down(probe: &Probe) -> Option<Refused> {
    let refusals: Vec<_> = probe.lower.iter().map(refused).collect::<Option<_>>()?;
    let (_, reason) = refusals.first()?;
    Some((
        format!(
            "a dry-run scale up is accepted, and one down (to {}) is refused: {reason}",
            listed(refusals.iter().map(|(count, _)| count))
        ),
        reason.to_string(),
    ))
}

fn refused_in_sandbox(proved: Proved<'_>) -> Option<Finding> {
    let Refusal(reason) = proved.observed.counts_refused.as_ref()?;
    let message = format!("the CRD's own rules refused every count that was tried: {reason}");
    Some(
        RULE.on_version(proved.subresource, message)
            .known_by(Evidence::Write)
            .effect("kubectl scale fails on such an object, and an HPA gets FailedUpdateScale")
            .help("if only some objects may scale, put a sample of one in the input")
            .breaks(consumers::needing(Capability::Write)),
    )
}

fn refused(attempt: &Attempt) -> Option<(i64, &str)> {
    match &attempt.outcome {
        WriteOutcome::Refused(reason) => Some((attempt.count, reason)),
        _ => None,
    }
}

fn refusal(probe: &Probe) -> Option<Refused> {
    let near: Vec<_> = probe
        .neighbours
        .iter()
        .map(refused)
        .collect::<Option<_>>()
        .unwrap_or_default();
    if let Some((_, reason)) = near.first() {
        let counts: Vec<String> = near.iter().map(|(count, _)| count.to_string()).collect();
        return Some((
            format!(
                "every dry-run scale (to {}) was refused: {reason}",
                counts.join(", ")
            ),
            reason.to_string(),
        ));
    }
    let (count, reason) = probe.bounds.iter().find_map(refused)?;
    Some((
        format!("a dry-run scale to {count}, a bound of its autoscaler, was refused: {reason}"),
        reason.to_string(),
    ))
}

/// What an HPA says of its last write, unless the count has moved since.
fn complaint<'a>(cx: &Context<'a>, scaled: Scaled<'a>) -> Option<Refused> {
    // A manifest may have thousands of variants, each with an HPA, and none has been written to.
    let meta = Some(&scaled.object.meta).filter(|meta| meta.origin.is_stored())?;
    cx.autoscalers_of(meta).find_map(|target| {
        let condition = cx
            .complaint(target, Complaint::CannotWrite)
            .filter(|it| !it.is_denial())?;
        let words = one_line(&condition.message);
        let words =
            words.trim_start_matches("the HPA controller was unable to update the target scale: ");
        let hpa = &target.hpa?.meta;
        let message = match cx.decision(target).filter(|it| it.next != it.count) {
            Some(it) => format!(
                "the write by {hpa} from {} to {} is refused: {words}",
                it.count, it.next
            ),
            None => format!("the write by {hpa} is refused: {words}"),
        };
        Some((message, words.to_owned()))
    })
}

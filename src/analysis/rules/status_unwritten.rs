use super::Findings;
use super::example::{CRD, Example, POD, SCAN, SHARD};
use super::rule::{Rule, Trait};
use super::shared::check_objects;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Capability, Failure, Impact, Link, Load, Phase, Pod, ScalePath, Severity, counted,
};

pub(super) const RULE: Rule = Rule {
    id: "status-unwritten",
    level: Severity::Note,
    levels: Some("note, warning once its pods run, or error when `prove` waited for it"),
    link: Some(Link::CurrentCount),
    loads: &[Load::Pods],
    traits: &[Trait::Transient],
    summary: "No controller has written the current count",
    explanation: "/scale then shows the desired count beside a current count of 0. With no controller \
        running yet that is no fault. Once the object's pods run, the controller should have \
        written it: see that it writes the field which statusReplicasPath names, and writes \
        through /status. A manifest has no status, and that is no finding.",
    example: Example {
        command: SCAN,
        documents: &[CRD, SHARD, POD],
        setup: &[],
        fault: ("status: {replicas: 1, ", "status: {"),
        finds: ".status.replicas is not written, although the object has 1 running pod",
        effect: "the current count reads 0, whatever the desired count is",
    },
    check,
};

const EFFECT: &str = "the current count reads 0, whatever the desired count is";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_objects(cx, findings, |scaled| {
        // Controllers commonly leave a zero out, so at zero nothing is missing.
        if !scaled.lacks(ScalePath::Status)
            || scaled.count(ScalePath::Spec) == Some(0)
            || scaled
                .count(ScalePath::Status)
                .is_some_and(|count| count > 0)
        {
            return None;
        }
        let (meta, path) = (&scaled.object.meta, &scaled.field(ScalePath::Status)?.path);
        let selected = scaled
            .selector()
            .usable()
            .map(|selector| cx.pods.selected(meta, &selector))
            .unwrap_or_default();
        let runs = |pods: &[&Pod]| {
            pods.iter()
                .filter(|pod| pod.phase == Phase::Running && pod.is_active())
                .count()
        };
        let running = runs(cx.pods.owned_by(meta)).max(runs(&selected));
        let finding = |severity, message| {
            RULE.on_object(scaled, ScalePath::Status, message)
                .level(severity)
                .effect(EFFECT)
                .risks(consumers::needing(Capability::Write))
        };
        Some(if running == 0 {
            finding(
                Severity::Note,
                format!("no controller has written {path} yet"),
            )
            .help(
                "this is no fault of the type: the count appears once a controller runs and \
                 writes it",
            )
        } else {
            finding(
                Severity::Warning,
                format!(
                    "{path} is not written, although the object has {}",
                    counted(running, "running pod")
                ),
            )
            .help(format!("have the controller write {path} through /status"))
            .impact(Impact::Limits)
        })
    });
    RULE.on_failures(cx, findings, |seen, finding| {
        matches!(seen.failure, Failure::CountUnwritten { .. }).then(|| finding.level(Severity::Error).effect(EFFECT)
            .help(format!("have the controller write the field that statusReplicasPath names, through /status; {}", seen.if_slow()))
            .breaks(consumers::needing(Capability::CurrentCount)))
    });
}

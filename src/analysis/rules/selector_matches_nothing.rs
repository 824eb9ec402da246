use super::Findings;
use super::example::{CRD, Example, HPA, POD, SCAN, SHARD};
use super::rule::{Rule, Trait};
use super::shared::check_objects;
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Capability, Complaint, Failure, Link, Load, Message, Metric, Party, ScalePath, Severity,
    counted,
};

pub(super) const RULE: Rule = Rule {
    id: "selector-matches-nothing",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Pods),
    loads: &[Load::Pods],
    traits: &[Trait::Transient],
    summary: "An object reports replicas, and its selector matches no pod",
    explanation: "The HPA finds no pod to measure and reports a failure to get metrics, which sends people \
        to the metrics server. Replicas are not always pods, so this is checked only in a \
        cluster or a dump, and only where an autoscaler that reads pods targets the object. \
        `prove` raises it for an object that owns pods.",
    example: Example {
        command: SCAN,
        documents: &[CRD, SHARD, POD, HPA],
        setup: &[],
        fault: ("selector: app=a", "selector: app=shard"),
        finds: "it reports 1 replica, and its selector app=shard matches no pod",
        effect: "an HPA fails to get metrics, as if the metrics server were at fault",
    },
    check,
};

const EFFECT: &str = "an HPA fails to get metrics, as if the metrics server were at fault";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_objects(cx, findings, |scaled| {
        let (selector, _) = cx.pods_in_use(scaled).filter(|(_, pods)| pods.is_empty())?;
        let current = scaled.count(ScalePath::Status).filter(|&count| count > 0)?;
        let meta = &scaled.object.meta;
        // A dump may just lack the pods, so there the controller has to agree.
        let complains = |it: &ScaleTarget<'_>| {
            [Complaint::NoMetric, Complaint::NoPods]
                .iter()
                .any(|&kind| cx.complaint(it, kind).is_some())
        };
        if !meta.origin.is_live() && !cx.autoscalers_of(meta).any(complains) {
            return None;
        }
        let needs_no_pods = |it: &ScaleTarget<'_>| {
            it.autoscaler.is_horizontal()
                && !it.autoscaler.metrics.iter().any(Metric::is_of_each_pod)
        };
        if cx.pods.owned_by(meta).is_empty() && cx.autoscalers_of(meta).all(needs_no_pods) {
            let message = Message::It(format!(
                "reports {} and has no pod, and a target of the type Value is multiplied by \
                 the number of ready pods",
                counted(current, "replica")
            ));
            return Some(
                RULE.on_object(scaled, ScalePath::Selector, message)
                    .effect("an HPA fails with \"no pods returned by selector\"")
                    .help("use a target of the type AverageValue, which needs no pods. Its number is for one replica, so work it out anew")
                    .fix_by(Party::User)
                    .breaks(consumers::through_an_hpa()),
            );
        }
        let help = match cx.pods.owned_by(&scaled.object.meta).first() {
            Some(pod) => {
                let labels: Vec<String> = pod
                    .labels
                    .iter()
                    .map(|(key, value)| format!("{key}={value}"))
                    .collect();
                format!(
                    "write a selector that its pods match; {} has the labels {{{}}}",
                    pod.meta,
                    labels.join(",")
                )
            }
            None => "write the labels that its pods really carry; they must run in the object's \
                     namespace"
                .to_owned(),
        };
        let message = Message::It(format!(
            "reports {}, and its selector {selector} matches no pod",
            counted(current, "replica")
        ));
        Some(
            RULE.on_object(scaled, ScalePath::Selector, message)
                .effect(EFFECT)
                .help(help)
                .breaks(consumers::needing(Capability::Selector)),
        )
    });
    RULE.on_failures(cx, findings, |seen, finding| {
        matches!(seen.failure, Failure::SelectsNothing { .. }).then(|| {
            finding
                .effect(EFFECT)
                .help("write a selector that its pods match")
                .breaks(consumers::needing(Capability::Selector))
        })
    });
}

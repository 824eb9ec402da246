use std::cell::LazyCell;

use super::Findings;
use super::example::{CHECK, CRD, Example, HPA, POD, POD_IS_SAVED, SHARD, SHARD_IS_SAVED};
use super::rule::{Rule, Trait};
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Capability, Confidence, Failure, Finding, Goal, Impact, LabelIndex, Link, Load, Message,
    Object, Party, ScalePath, Severity, counted,
};
use crate::analysis::pdb::templates;
use crate::analysis::workload::{by_owner, count_of};

pub(super) const RULE: Rule = Rule {
    id: "selector-shared",
    level: Severity::Warning,
    levels: Some("warning, or error when `prove` saw it"),
    link: Some(Link::Pods),
    loads: &[Load::Pods, Load::Workloads],
    traits: &[Trait::Transient, Trait::Misleading],
    summary: "An autoscaled object's selector also matches the pods of another",
    explanation: "The HPA averages over every pod that the selector matches, whoever owns it, and \
        multiplies by their number. For a custom resource, the other is a second object of \
        its kind: the selector lacks the object's name. For a built-in workload it is \
        anything else, such as a canary or a Job with the same labels. In files a template stands \
        for its pods, and a Job that has the requests is a note.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SHARD, POD, HPA],
        setup: &[SHARD_IS_SAVED, POD_IS_SAVED],
        fault: ("kind: Shard, name: a, uid", "kind: Shard, name: b, uid"),
        finds: "its selector app=a matches 1 pod and none of its own: 1 of Shard/b",
        effect: "an HPA averages over them all, and so asks for the wrong count",
    },
    check,
};

const EFFECT: &str = "an HPA averages over them all, and so asks for the wrong count";

const NAME_IT: &str = "put the object's own name into its selector and into its pods' labels";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(
        cx.followed()
            .filter(|it| !it.foreign.is_empty())
            .filter_map(|replicas| {
                cx.autoscalers_of(replicas.meta())
                    .find(|it| it.autoscaler.is_horizontal() && it.autoscaler.reads_pods())?;
                let selector = replicas.scaled.selector().usable()?;
                let (help, party) = match replicas.scaled.object.workload {
                    Some(_) => (
                        "a selector cannot be edited, so make one of the two workloads anew under another name, with labels and a selector of its own. Bring that up before you delete the old one, and see that its Service and autoscaler follow",
                        Party::User,
                    ),
                    None => (NAME_IT, Party::Author),
                };
                let own = match replicas.matched() {
                    0 => "and none".to_owned(),
                    own => format!("beside {own}"),
                };
                let message = Message::Its(format!("selector {selector} matches {} {own} of its own: {}",
                    counted(replicas.foreign.len(), "pod"),
                    by_owner(&replicas.foreign)
                ));
                Some(
                    RULE.on_object(replicas.scaled, ScalePath::Selector, message)
                        .effect(EFFECT)
                        .help(help)
                        .fix_by(party)
                        .risks(consumers::through_an_hpa())
                        .impact(Impact::Limits),
                )
            }),
    );
    let templates = LazyCell::new(|| LabelIndex::new(templates(cx.inventory)));
    findings.extend(
        cx.targets
            .iter()
            .filter_map(|it| of_manifests(cx, it, &templates)),
    );
    RULE.on_failures(cx, findings, |seen, finding| {
        matches!(seen.failure, Failure::SelectsOthers { .. }).then(|| {
            finding
                .level(Severity::Error)
                .effect(EFFECT)
                .help(NAME_IT)
                .breaks(consumers::needing(Capability::Selector))
        })
    });
}

/// In files a template stands for its pods. Another that has an autoscaler too is a matter of overlap.
fn of_manifests<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
    templates: &LazyCell<LabelIndex<'a, &'a Object>, impl FnOnce() -> LabelIndex<'a, &'a Object>>,
) -> Option<Finding> {
    const MOST: usize = 16;
    let (autoscaler, scaled) = (target.autoscaler, target.scaled?);
    let own = &scaled.object.meta;
    if own.origin.is_stored()
        || !autoscaler.is_horizontal()
        || !autoscaler.reads_pods()
        || !cx.are_together(own, &autoscaler.meta)
    {
        return None;
    }
    let selector = scaled.object.pods()?.selector.as_ref()?;
    let is_foreign = |it: &&'a Object| {
        it.meta.name != own.name
            && it
                .pods()
                .is_some_and(|it| !it.is_a_hook && selector.matches(&it.labels))
            && count_of(it) != Some(0)
            && !cx
                .autoscalers_of(&it.meta)
                .any(|it| it.autoscaler.is_horizontal())
    };
    let candidates = templates.candidates(own, selector, true).iter().take(MOST);
    let unrequested = |other: &Object| {
        let mut shares = autoscaler
            .metrics
            .iter()
            .filter(|it| it.goal == Goal::Utilization);
        let spec = &other.pods()?.spec;
        shares.find(|it| {
            spec.without_request(&it.name, it.container()).is_some()
                && !cx.are_requests_left_open(&other.meta, spec)
        })
    };
    let others = candidates.map(|it| it.value).filter(is_foreign);
    let other = others.min_by_key(|it| (unrequested(it).is_none(), it.meta.kind.is_a_job()))?;
    let effect = match unrequested(other) {
        Some(metric) => format!(
            "those request no {}, so while one exists the HPA has no number to act on",
            metric.name
        ),
        None => EFFECT.to_owned(),
    };
    let is_lasting = !other.meta.kind.is_a_job() || unrequested(other).is_some();
    // Files of one folder may be alternatives, which no kustomization lists together.
    let is_final = !cx.may_be_patched(&[
        (own, &["selector"]),
        (&other.meta, &["labels"]),
        (&autoscaler.meta, &[]),
    ]) && (cx.builds_of(own).is_empty()
        || cx
            .spots_of(own)
            .any(|it| cx.spots_of(&other.meta).any(|its| its == it)));
    let message = Message::Its(format!(
        "selector {selector} also matches the pods of {}",
        other.meta
    ));
    Some(
        RULE.finding(own, message)
            .effect(effect)
            .help(format!("give the pods of {} labels that the selector does not take. The selector of a Deployment or a StatefulSet that is already deployed cannot be edited", other.meta))
            .risks(consumers::through_an_hpa())
            .impact(Impact::Limits)
            .confidence(Confidence::certain_if(is_lasting && is_final)),
    )
}

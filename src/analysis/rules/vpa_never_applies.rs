use std::collections::HashMap;

use super::causes::fails;
use super::example::{CHECK, CRD, Example, POD, POD_IS_SAVED, SHARD, SHARD_IS_SAVED, VPA};
use super::rule::{Rule, Trait};
use super::{Causes, Findings};
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Autoscaler, Confidence, Edit, Finding, Impact, Link, Load, ObjectKey, Party, Remedy, Resizing,
    ScalePath, Severity, Topic, UpdateMode, Verb, counted, size,
};
use crate::analysis::vpa::{Climb, Requests};

pub(super) const RULE: Rule = Rule {
    id: "vpa-never-applies",
    level: Severity::Warning,
    levels: Some("warning, or note when it only waits for a second pod or a restart"),
    link: Some(Link::Applied),
    loads: &[Load::Pods, Load::Events(Topic::Evictions)],
    traits: &[Trait::Transient, Trait::LastResort],
    summary: "A VPA recommends, and its pods never get the new requests",
    explanation: "It recommends from the target's selector. To apply that, it climbs from each pod \
        through its owners, and must end at the target. The climb stops at the first custom \
        resource. So it never acts on pods with no owner, on those whose first custom owner \
        has no /scale or is not the target, or when `targetRef` has the kind in lower case. \
        Of several VPAs on one target that are not Off, only the oldest is applied. \
        Its updater also leaves alone a target with fewer pods than `minReplicas`, 2 by \
        default. \
        It also holds the pods' requests against the recommended bounds. A pod outside them, made \
        since the recommendation and with no `vpaObservedContainers` annotation, shows that the \
        admission webhook is not reached. The updater then evicts for ever.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SHARD, POD, VPA],
        setup: &[SHARD_IS_SAVED, POD_IS_SAVED],
        fault: ("controller: true", "controller: false"),
        finds: "the VPA's climb from the pods of Shard/a (1 in all) finds no owner, and never \
            reaches the target",
        effect: "it recommends, and no pod ever gets the new requests",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let causes = Causes::new(&findings.all);
    let recommending = cx.targets.iter().filter(|it| {
        it.autoscaler.options().resizing.is_some()
            && (it.reaches || it.is_known_by_kind())
            && !fails(&causes.on_autoscaler(it))
    });
    let recommending = Vec::from_iter(recommending);
    let oldest = oldest(&recommending);
    findings.extend(recommending.into_iter().filter_map(|target| {
        let autoscaler = target.autoscaler;
        let resizing = autoscaler
            .options()
            .resizing
            .as_ref()
            .filter(|it| it.mode != UpdateMode::Off)?;
        let never = |message, help: String| {
            RULE.on_autoscaler(target, message)
                .effect("it recommends, and no pod ever gets the new requests")
                .help(help)
                .impact(Impact::Fails)
        };
        if autoscaler.has_lower_case_kind {
            let kind = &autoscaler.target.kind.kind;
            return Some(never(
                format!(
                    "targetRef has the kind in lower case, and its pods name their owner \
                             as {kind}"
                ),
                format!("write kind: {kind}"),
            ).remedy(autoscaler.meta.edit([Edit::at(&["spec", "targetRef", "kind"], &**kind)])));
        }
        if let Some(first) = oldest.get(&place(autoscaler))
            && !first.meta.is_variant_of(&autoscaler.meta)
        {
            let both = [autoscaler, first].map(|it| (&it.meta, &["updateMode", "targetRef"][..]));
            return Some(never(
                format!(
                    "{} also targets {}, and the VPA applies only the older of two",
                    first.meta, autoscaler.target
                ),
                "merge the two, with containerPolicies where they differ, or set updateMode: \"Off\" in one"
                    .to_owned(),
            ).confidence(Confidence::certain_if(!cx.may_be_patched(&both))));
        }
        let meta = &target.object().filter(|it| it.meta.origin.is_stored())?.meta;
        let mut pods = cx.pods.selected(meta, &target.selector()?);
        pods.retain(|pod| pod.is_active());
        let climbs = Option::<Vec<_>>::from_iter(pods.iter().map(|pod| cx.climb(&pod.meta)))?;
        if climbs
            .iter()
            .any(|climb| climb.top.is_some_and(|top| top.names(meta)))
        {
            let requests = cx.requests(target);
            return not_resized(target, &requests).or_else(|| too_few(cx, target, resizing, size(pods.len()))).or_else(|| only_new_pods(target, resizing, &requests));
        }
        let (cause, help) = match *climbs.first()? {
            Climb { top: Some(top), .. } => (format!("ends at {top}"), format!("target {top}")),
            Climb {
                stopped_by: Some(owner),
                ..
            } => (
                format!("stops at {owner}, which has no /scale"),
                format!(
                    "give {} a scale subresource with a selector, and target {owner}",
                    owner.kind
                ),
            ),
            _ => (
                "finds no owner".to_owned(),
                format!("have the operator make {meta} the controlling owner of its pods"),
            ),
        };
        let finding = never(
            format!(
                "the VPA's climb from the pods of {meta} ({} in all) {cause}, and never \
                         reaches the target",
                pods.len()
            ),
            help,
        );
        Some(finding.fix_by(if climbs.first()?.top.is_some() {
            Party::User
        } else {
            Party::Author
        }))
    }));
}

/// A target, and the part of the input in which autoscalers surely meet.
type Place<'a> = (ObjectKey, Option<&'a str>);

fn place(autoscaler: &Autoscaler) -> Place<'_> {
    (autoscaler.target_key(), autoscaler.meta.origin.unit())
}

/// The one that is applied to each target. Names settle a tie, as they do for the VPA.
fn oldest<'a>(targets: &[&ScaleTarget<'a>]) -> HashMap<Place<'a>, &'a Autoscaler> {
    let applying = targets.iter().filter_map(|target| {
        let resizing = target.autoscaler.options().resizing.as_ref()?;
        (resizing.mode != UpdateMode::Off).then_some((resizing.created, target.autoscaler))
    });
    let mut applying = Vec::from_iter(applying);
    applying.sort_by_key(|&(created, it)| (created.is_none(), created, &it.meta.name));
    let youngest_first = applying.into_iter().rev();
    youngest_first.map(|(_, it)| (place(it), it)).collect()
}

fn too_few<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
    resizing: &Resizing,
    pods: i64,
) -> Option<Finding> {
    let least = resizing.least_pods.unwrap_or(2);
    let is_evicted =
        resizing.mode == UpdateMode::Running && target.autoscaler.target.kind.group != "batch";
    let given = if resizing.least_pods.is_some() {
        ""
    } else {
        " by default"
    };
    (is_evicted && pods < least).then(|| {
        RULE.on_autoscaler(
            target,
            format!(
                "{} has {}, and the updater's minReplicas is {least}{given}",
                target.autoscaler.target,
                counted(pods, "pod")
            ),
        )
        .effect("it evicts none, so a pod gets new requests only when something else replaces it")
        .help(format!(
            "run {least} or more replicas; or set updatePolicy.minReplicas to {pods}, if it may be short of a pod at each resize. With one pod that is an outage"
        ))
        .remedy(raising_to(cx, target, least))
        .graded(Impact::Limits)
    })
}

/// Through the autoscaler that drives the count, if there is one.
fn raising_to<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>, count: i64) -> Option<Remedy> {
    let meta = &target.object()?.meta;
    if target.scaled?.count(ScalePath::Spec)? >= count {
        return None;
    }
    let mut others = cx.autoscalers_of(meta).map(|it| it.autoscaler);
    match others.find(|it| it.is_horizontal()) {
        Some(autoscaler) => autoscaler.keeping(count),
        None => meta.act(Verb::Scale(count)),
    }
}

/// Pods that were made under the recommendation, and do not follow it.
fn not_resized(target: &ScaleTarget<'_>, requests: &Requests<'_>) -> Option<Finding> {
    let (message, help) = match requests.missed_by_admission() {
        Some(outlier) => (
            format!(
                "{outlier}, and the VPA's admission webhook did not see that pod when it was made"
            ),
            "see that vpa-admission-controller runs, and that the API server reaches its webhook, whose failures are ignored. Until then, updateMode: \"Off\" stops any evictions",
        ),
        None => (
            format!(
                "{}, although admission resizes each new pod",
                requests
                    .evicted_in_vain()
                    .filter(|it| it.pod.is_seen_by_vpa)?
            ),
            "look for a LimitRange, a container's limit or another webhook that holds the request there, and keep minAllowed and maxAllowed within that",
        ),
    };
    let effect = match requests.evictions {
        0 => "it recommends, and no pod gets the new requests".to_owned(),
        evictions => format!(
            "it has evicted {} in vain, and goes on evicting",
            counted(evictions, "pod")
        ),
    };
    Some(
        RULE.on_autoscaler(target, message)
            .effect(effect)
            .help(help)
            .impact(Impact::Fails),
    )
}

fn only_new_pods(
    target: &ScaleTarget<'_>,
    resizing: &Resizing,
    requests: &Requests<'_>,
) -> Option<Finding> {
    let outlier = requests
        .outliers
        .first()
        .filter(|_| resizing.mode == UpdateMode::Initial)?;
    Some(
        RULE.on_autoscaler(target, format!("{outlier}, and updateMode is Initial"))
            .effect("that pod keeps its requests until something else replaces it")
            .help("restart the pods when it suits you; or set updateMode to Recreate, which evicts them")
            .remedy(target.object().and_then(|it| it.meta.act(Verb::Restart)))
            .graded(Impact::Limits),
    )
}

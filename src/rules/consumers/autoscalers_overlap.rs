use std::collections::{BTreeMap, HashMap};

use crate::model::{Consumer, Finding, RuleId, Selector, Severity};
use crate::rules::{Context, Link, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::AutoscalersOverlap,
    level: "error",
    summary: "Two horizontal autoscalers have one target, or the same pods",
    explanation: "The HPA controller stops both with AmbiguousSelector. The HPA that KEDA makes, or is \
        told to take over, is not a second one. In files, variants of one autoscaler never \
        overlap, and two in different folders get a note, since they may never meet.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    let links: Vec<&Link<'_>> = cx
        .links
        .iter()
        .filter(|link| link.autoscaler.is_horizontal() && link.reaches())
        .collect();
    let selectors: Vec<Option<Selector>> = links.iter().map(|link| link.selector(cx)).collect();
    let mut rivals: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for group in groups(cx, &links, &selectors) {
        for &own in &group {
            rivals
                .entry(own)
                .or_default()
                .extend(group.iter().filter(|&&other| other != own));
        }
    }
    for (own, others) in rivals {
        let Some(link) = links.get(own) else { continue };
        let meta = &link.autoscaler.meta;
        let others = others
            .into_iter()
            .filter_map(|other| links.get(other))
            .map(|other| other.autoscaler);
        let others = others.filter(|other| {
            !other.meta.is_variant_of(meta) && other.meta.may_share_namespace(meta)
        });
        let Some(rival) = others.min_by_key(|other| (!other.meta.meets(meta), &other.meta.name))
        else {
            continue;
        };
        let message = if rival.target.same_object(&link.autoscaler.target) {
            format!("{} scales {} too", rival.meta, rival.target)
        } else {
            format!(
                "{} scales {}, which selects the same pods as {}",
                rival.meta, rival.target, link.autoscaler.target
            )
        };
        findings.push(
            link.finding(RuleId::AutoscalersOverlap, Severity::Error, message)
                .effect("the HPA controller stops both with AmbiguousSelector")
                .help("keep one autoscaler with all the metrics, or give the targets selectors that do not overlap")
                .breaks(Consumer::HORIZONTAL.into_iter().filter(|&kind| kind == link.autoscaler.consumer || kind == rival.consumer))
                .only_if(rival.meta.meets(meta)),
        );
    }
}

/// Sets of links that share a target or a pod. In files a pod template stands for its pods.
fn groups(
    cx: &Context<'_>,
    links: &[&Link<'_>],
    selectors: &[Option<Selector>],
) -> Vec<Vec<usize>> {
    let mut by_target: HashMap<_, Vec<usize>> = HashMap::new();
    let mut by_pod: HashMap<_, Vec<usize>> = HashMap::new();
    let mut by_template = Vec::new();
    for (index, (link, selector)) in links.iter().zip(selectors).enumerate() {
        let (meta, target) = (&link.autoscaler.meta, &link.autoscaler.target);
        by_target
            .entry((
                cx.cluster().and(meta.namespace.as_ref()),
                &target.kind,
                &target.name,
            ))
            .or_default()
            .push(index);
        let Some(selector) = selector else { continue };
        for pod in cx
            .selected(meta, selector)
            .into_iter()
            .filter(|pod| pod.meta.meets(meta))
        {
            by_pod
                .entry(std::ptr::from_ref(pod))
                .or_default()
                .push(index);
        }
        // An overlay can add labels to selectors, so only neighbours are compared.
        let matches_template = |other: &Link<'_>| {
            let object = other
                .autoscaler
                .meta
                .meets(meta)
                .then(|| other.object())
                .flatten();
            object
                .and_then(|object| object.workload.as_ref())
                .is_some_and(|workload| selector.matches(&workload.labels))
        };
        if cx.cluster().is_none() {
            let matched = links
                .iter()
                .enumerate()
                .filter(|(other, link)| *other != index && matches_template(link));
            by_template.extend(matched.map(|(other, _)| vec![index, other]));
        }
    }
    let mut groups: Vec<_> = by_target
        .into_values()
        .chain(by_pod.into_values())
        .chain(by_template)
        .filter(|group| group.len() > 1)
        .collect();
    groups.sort();
    groups.dedup();
    groups
}

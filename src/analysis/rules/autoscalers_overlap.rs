use std::collections::HashMap;

use super::example::{CHECK, CRD, Example, HPA};
use super::rule::{Rule, Trait};
use crate::analysis::consumers;
use crate::analysis::context::{Context, ScaleTarget};
use crate::analysis::model::{Finding, Link, Load, Severity};

pub(super) const RULE: Rule = Rule {
    id: "autoscalers-overlap",
    level: Severity::Error,
    levels: None,
    link: Some(Link::OtherWriters),
    loads: &[Load::Pods],
    traits: &[Trait::Transient],
    summary: "Two horizontal autoscalers have one target, or the same pods",
    explanation: "The HPA controller stops both with AmbiguousSelector. The HPA that KEDA makes, or is \
        told to take over, is not a second one. In files, variants of one autoscaler never \
        overlap, and two in different folders get a note, since they may never meet.",
    example: Example {
        command: CHECK,
        documents: &[CRD, HPA, SECOND_HPA],
        setup: &[],
        fault: ("kind: Shard, name: b", "kind: Shard, name: a"),
    },
    check,
};

const SECOND_HPA: &str = "\
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: second, namespace: demo}
spec:
  scaleTargetRef: {apiVersion: demo.example.com/v1, kind: Shard, name: b}
  maxReplicas: 5
";

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    let writes = |target: &&ScaleTarget<'_>| {
        consumers::through_an_hpa().any(|it| it == target.autoscaler.consumer) && target.reaches()
    };
    let selecting = cx.targets.iter().filter(writes).map(|target| {
        let (meta, selector) = (&target.autoscaler.meta, target.selector(cx));
        let pods = selector
            .iter()
            .flat_map(|selector| cx.pods.selected(meta, selector))
            .filter(|pod| pod.meta.meets(meta));
        let pods: Vec<_> = pods.map(std::ptr::from_ref).collect();
        // In files a pod template stands for its pods.
        let template = target
            .object()
            .and_then(|object| object.workload.as_deref())
            .filter(|_| cx.cluster().is_none());
        (target, selector, pods, template)
    });
    let selecting: Vec<_> = selecting.collect();
    let mut by_pod: HashMap<_, Vec<&ScaleTarget<'_>>> = HashMap::new();
    for (target, _, pods, _) in &selecting {
        pods.iter()
            .for_each(|&pod| by_pod.entry(pod).or_default().push(target));
    }
    let templated: Vec<_> = selecting
        .iter()
        .filter_map(|(target, selector, _, template)| {
            Some((*target, selector.as_ref()?, (*template)?))
        })
        .collect();
    for (target, selector, pods, template) in &selecting {
        let meta = &target.autoscaler.meta;
        let on_pods = pods
            .iter()
            .filter_map(|pod| by_pod.get(pod))
            .flatten()
            .copied();
        // An overlay can add labels to selectors, so only neighbours are compared.
        let on_template =
            selector
                .as_ref()
                .zip(*template)
                .into_iter()
                .flat_map(|(own_selector, own)| {
                    let neighbours = templated
                        .iter()
                        .filter(|(other, ..)| other.autoscaler.meta.meets(meta));
                    neighbours
                        .filter(|(_, selector, theirs)| {
                            own_selector.matches(&theirs.labels) || selector.matches(&own.labels)
                        })
                        .map(|(other, ..)| *other)
                });
        let others = cx
            .targets_beside(target)
            .filter(writes)
            .chain(on_pods)
            .chain(on_template)
            .map(|other| other.autoscaler);
        let others = others.filter(|other| !other.meta.is_variant_of(meta));
        let Some(rival) = others.min_by_key(|other| (!other.meta.meets(meta), &other.meta.name))
        else {
            continue;
        };
        let message = if rival.target.same_object(&target.autoscaler.target) {
            format!("{} scales {} too", rival.meta, rival.target)
        } else {
            format!(
                "{} scales {}, which selects the same pods as {}",
                rival.meta, rival.target, target.autoscaler.target
            )
        };
        findings.push(
            RULE.on_target(target, message)
                .effect("the HPA controller stops both with AmbiguousSelector")
                .help("keep one autoscaler with all the metrics, or give the targets selectors that do not overlap")
                .breaks(
                    consumers::through_an_hpa().filter(|&kind| {
                        kind == target.autoscaler.consumer || kind == rival.consumer
                    }),
                )
                .only_if(rival.meta.meets(meta)),
        );
    }
}

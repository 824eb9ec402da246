use std::collections::HashMap;

use super::Findings;
use super::example::{CHECK, CRD, Example, HPA};
use super::rule::{Rule, Trait};
use crate::analysis::consumers;
use crate::analysis::context::{Context, LabelIndex, Labelled, ScaleTarget};
use crate::analysis::model::{Autoscaler, Finding, GroupKind, Link, Load, Severity};

pub(super) const RULE: Rule = Rule {
    id: "autoscalers-overlap",
    level: Severity::Error,
    levels: None,
    link: Some(Link::OtherWriters),
    loads: &[Load::Pods],
    traits: &[Trait::Transient],
    summary: "Two horizontal autoscalers have one target, or the same pods",
    explanation: "The HPA controller stops both with AmbiguousSelector. The HPA that KEDA makes, or is \
        told to take over, is not a second one, and a paused ScaledObject has none. In \
        files, variants of one autoscaler never \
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

/// Of a set of autoscalers, the first two by name that are no variants of each other. One of them
/// is the first rival of any member.
#[derive(Clone, Default)]
struct Rivals<'a>([Option<&'a Autoscaler>; 2]);

fn order(autoscaler: &Autoscaler) -> (&str, &GroupKind) {
    (&autoscaler.meta.name, &autoscaler.meta.kind)
}

impl<'a> Rivals<'a> {
    fn iter(&self) -> impl Iterator<Item = &'a Autoscaler> + use<'a> {
        self.0.into_iter().flatten()
    }

    fn add(&mut self, more: impl IntoIterator<Item = &'a Autoscaler>) {
        for new in more {
            let first = self.iter().chain([new]).min_by_key(|it| order(it));
            let others = self
                .iter()
                .chain([new])
                .filter(|it| Some(order(it)) != first.map(order));
            self.0 = [first, others.min_by_key(|it| order(it))];
        }
    }
}

/// The rivals of each autoscaler that may have one, by its address.
type Contest<'a> = HashMap<*const Autoscaler, Vec<Rivals<'a>>>;

fn writes(target: &&ScaleTarget<'_>) -> bool {
    consumers::through_an_hpa().any(|it| it == target.autoscaler.consumer)
        && target.reaches()
        && target.autoscaler.pause().is_none()
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let mut contest = Contest::new();
    over_targets(cx, &mut contest);
    over_pods(cx, &mut contest);
    findings.extend(cx.targets.iter().filter_map(|target| {
        let meta = &target.autoscaler.meta;
        let others = contest
            .get(&std::ptr::from_ref(target.autoscaler))?
            .iter()
            .flat_map(Rivals::iter);
        let others = others.filter(|other| !other.meta.is_variant_of(meta));
        Some(report(
            target,
            others.min_by_key(|other| (!other.meta.meets(meta), &other.meta.name))?,
        ))
    }));
}

fn over_targets<'a>(cx: &Context<'a>, contest: &mut Contest<'a>) {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    enum Among<'a> {
        All,
        Namespace(Option<&'a str>),
        Meeting(Option<&'a str>, Option<&'a str>),
    }
    let places = |it: &'a Autoscaler| {
        let namespace = it.meta.namespace.as_deref();
        [
            Among::Meeting(namespace, it.meta.origin.unit()),
            Among::Namespace(namespace),
            Among::All,
        ]
    };
    for group in cx.with_one_target() {
        let group = group.filter(writes).map(|target| target.autoscaler);
        let mut by_place: HashMap<_, Rivals<'_>> = HashMap::new();
        for autoscaler in group.clone() {
            for place in places(autoscaler) {
                by_place.entry(place).or_default().add([autoscaler]);
            }
        }
        for autoscaler in group {
            let [meeting, namespace, all] = places(autoscaler);
            // A manifest with no namespace can be applied to any.
            let wider = autoscaler
                .meta
                .namespace
                .as_ref()
                .map_or(all, |_| Among::Namespace(None));
            let rivals = [meeting, namespace, wider]
                .into_iter()
                .filter_map(|place| by_place.get(&place));
            contest
                .entry(autoscaler)
                .or_default()
                .extend(rivals.cloned());
        }
    }
}

/// An overlay can add labels to selectors, so only autoscalers that surely meet are compared.
fn over_pods<'a>(cx: &Context<'a>, contest: &mut Contest<'a>) {
    let (mut by_selector, mut numbers, mut templates) =
        (Vec::new(), HashMap::new(), HashMap::new());
    for target in cx.targets.iter().filter(writes) {
        let (Some(selector), meta) = (target.selector(cx), &target.autoscaler.meta) else {
            continue;
        };
        let key = (&meta.namespace, meta.origin.unit(), selector.clone());
        let number = *numbers.entry(key).or_insert_with(|| {
            by_selector.push((meta, selector, Rivals::default(), Vec::new()));
            by_selector.len() - 1
        });
        if let Some((_, _, rivals, members)) = by_selector.get_mut(number) {
            rivals.add([target.autoscaler]);
            members.push(target.autoscaler);
        }
        // In files a pod template stands for its pods.
        let workload = target.object.and_then(|object| object.workload.as_deref());
        if let Some(labels) = workload
            .filter(|_| cx.cluster().is_none())
            .map(|it| &it.labels)
        {
            let value = std::ptr::from_ref(labels);
            templates
                .entry((&meta.namespace, meta.origin.unit(), labels))
                .or_insert(Labelled {
                    meta,
                    labels,
                    value,
                });
        }
    }
    drop(numbers);
    let templates = LabelIndex::new(templates.into_values());
    let selected = |meta, selector| {
        let pods = cx.pods.selected(meta, selector).into_iter();
        pods.map(|pod| std::ptr::from_ref(&pod.labels))
            .chain(templates.selected(meta, selector))
    };
    let mut by_pod: HashMap<_, Rivals<'_>> = HashMap::new();
    for (meta, selector, rivals, _) in &by_selector {
        selected(meta, selector).for_each(|pod| by_pod.entry(pod).or_default().add(rivals.iter()));
    }
    for (meta, selector, _, members) in &by_selector {
        let mut rivals = Rivals::default();
        rivals.add(
            selected(meta, selector)
                .filter_map(|pod| by_pod.get(&pod))
                .flat_map(Rivals::iter),
        );
        for &member in members.iter().filter(|_| rivals.iter().count() > 1) {
            contest.entry(member).or_default().push(rivals.clone());
        }
    }
}

fn report(target: &ScaleTarget<'_>, rival: &Autoscaler) -> Finding {
    let own = target.autoscaler;
    let message = if rival.target.same_object(&own.target) {
        format!("{} scales {} too", rival.meta, rival.target)
    } else {
        format!(
            "{} scales {}, which selects the same pods as {}",
            rival.meta, rival.target, own.target
        )
    };
    RULE.on_target(target, message)
        .effect("the HPA controller stops both with AmbiguousSelector")
        .help(
            "keep one autoscaler with all the metrics, or give the targets selectors that do not \
             overlap",
        )
        .breaks(
            consumers::through_an_hpa()
                .filter(|&kind| kind == own.consumer || kind == rival.consumer),
        )
        .only_if(rival.meta.meets(&own.meta))
}

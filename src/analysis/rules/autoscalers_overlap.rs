use std::cmp::Reverse;
use std::collections::HashMap;

use super::Findings;
use super::example::{CHECK, CRD, Example, HPA};
use super::rule::{Rule, Trait};
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::decode::is_placeholder;
use crate::analysis::manifests::Spot;
use crate::analysis::model::{
    Autoscaler, Confidence, Finding, GroupKind, LabelIndex, Labelled, Link, Load, Origin, Purpose,
    Severity, is_environment,
};

pub(super) const RULE: Rule = Rule {
    id: "autoscalers-overlap",
    level: Severity::Error,
    levels: Some("error; in files, warning or note where the two may never meet"),
    link: Some(Link::OtherWriters),
    loads: &[Load::Pods],
    traits: &[Trait::Transient],
    summary: "Two horizontal autoscalers have one target, or the same pods",
    explanation: "The HPA controller stops both with AmbiguousSelector. The HPA that KEDA makes, or is \
        told to take over, is not a second one, and a paused ScaledObject has none. In \
        files, variants of one autoscaler never \
        overlap. Two in different folders are an error if one kustomization lists both, a warning \
        if the folders are siblings that share one target, and otherwise a note.",
    example: Example {
        command: CHECK,
        documents: &[CRD, HPA, SECOND_HPA],
        setup: &[],
        fault: ("kind: Shard, name: b", "kind: Shard, name: a"),
        finds: "HorizontalPodAutoscaler/second scales Shard/a too",
        effect: "the HPA controller stops both with AmbiguousSelector",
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
        && target.reaches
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
        let others = others.map(|other| (level(cx, target.autoscaler, other), other));
        let (level, rival) =
            others.min_by_key(|(level, other)| (Reverse(*level), &other.meta.name))?;
        let finding = report(target, rival);
        Some(match level {
            Severity::Error => finding,
            _ if cx.is_switched_on(meta) => finding.confidence(Confidence::Possible),
            _ => {
                let file = rival.meta.origin.file_name().unwrap_or_default();
                let effect = format!(
                    "if this and {file} go to one cluster, {}",
                    finding.harm.effect
                );
                finding
                    .effect(effect)
                    .confidence(Confidence::Likely)
                    .confidence(Confidence::certain_if(level == Severity::Warning))
            }
        })
    }));
}

/// By how sure it is that the two meet.
fn level<'a>(cx: &Context<'a>, own: &'a Autoscaler, rival: &'a Autoscaler) -> Severity {
    let both = [own, rival];
    let may_be_patched = |fields| cx.may_be_patched(&both.map(|it| (&it.meta, fields)));
    // Switches that were turned on together need not be meant for each other.
    if cx.is_switched_on(&own.meta) || may_be_patched(&["scaleTargetRef"]) {
        return Severity::Note;
    }
    if own.meta.meets(&rival.meta) {
        return Severity::Error;
    }
    // A variable may be filled in differently for each folder.
    if may_be_patched(&["scaleTargetRef", "namespace"]) || is_placeholder(&own.target.name) {
        return Severity::Note;
    }
    if cx.are_together(&own.meta, &rival.meta) {
        return Severity::Error;
    }
    let has_target = |it: &'a Autoscaler| {
        cx.variants_of(&it.target, &it.meta)
            .any(|target| cx.are_together(&target.meta, &it.meta))
    };
    let is_one_app = |it: &&Autoscaler| {
        let origin = &it.meta.origin;
        origin.purpose() != Purpose::Sample
            && !origin
                .unit()
                .and_then(|it| it.rsplit('/').next())
                .is_some_and(is_environment)
    };
    let share_a_target = match both.map(has_target) {
        [true, true] => false,
        [false, false] => both.iter().all(|it| cx.builds_of(&it.meta).is_empty()),
        _ => true,
    };
    let are_siblings = parent(own).is_some()
        && parent(own) == parent(rival)
        && own.meta.namespace == rival.meta.namespace;
    match are_siblings && share_a_target && both.iter().all(is_one_app) {
        true => Severity::Warning,
        false => Severity::Note,
    }
}

/// The folder above that of its manifest.
fn parent(autoscaler: &Autoscaler) -> Option<&str> {
    let Origin::File(file) = &autoscaler.meta.origin else {
        return None;
    };
    let is_in_a_folder = !file.unit.is_empty() && *file.unit != *file.name;
    is_in_a_folder.then(|| file.unit.rsplit_once('/').map_or("", |(above, _)| above))
}

fn over_targets<'a>(cx: &Context<'a>, contest: &mut Contest<'a>) {
    #[derive(Clone, Copy, PartialEq, Eq, Hash)]
    enum Among<'a> {
        All,
        Namespace(Option<&'a str>),
        Meeting(Option<&'a str>, Option<&'a str>),
        Siblings(Option<&'a str>, &'a str),
        Build(Spot<'a>),
    }
    // A rendering is a cluster of its own, and test data meets nothing else.
    let stands_alone =
        |it: &Autoscaler| it.meta.origin.is_rendering() || it.meta.origin.is_test_data();
    let places = |it: &'a Autoscaler| {
        let namespace = it.meta.namespace.as_deref();
        let siblings = parent(it).map(|above| Among::Siblings(namespace, above));
        let wider = cx
            .spots_of(&it.meta)
            .map(Among::Build)
            .chain(siblings)
            .chain([Among::Namespace(namespace)]);
        let meeting = Among::Meeting(namespace, it.meta.origin.unit());
        std::iter::once(meeting).chain(wider.filter(move |_| !stands_alone(it)))
    };
    for group in cx.with_one_target() {
        let group = group.filter(writes).map(|target| target.autoscaler);
        let mut by_place: HashMap<_, Rivals<'_>> = HashMap::new();
        for autoscaler in group.clone() {
            for place in places(autoscaler).chain((!stands_alone(autoscaler)).then_some(Among::All))
            {
                by_place.entry(place).or_default().add([autoscaler]);
            }
        }
        for autoscaler in group {
            // A manifest with no namespace can be applied to any.
            let wider = autoscaler
                .meta
                .namespace
                .as_ref()
                .map_or(Among::All, |_| Among::Namespace(None));
            let rivals = places(autoscaler)
                .chain((!stands_alone(autoscaler)).then_some(wider))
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
        let (Some(selector), meta) = (target.selector(), &target.autoscaler.meta) else {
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
        let workload = target.object().and_then(|object| object.pods());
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
        pods.map(|pod| std::ptr::from_ref(&*pod.labels))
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
}

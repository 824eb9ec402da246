use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT};
use super::rule::Rule;
use crate::analysis::context::Context;
use crate::analysis::model::{Confidence, Consumer, Finding, Link, Load, Meta, Severity};
use crate::analysis::validation::is_unfilled;

pub(super) const RULE: Rule = Rule {
    id: "name-repeated",
    level: Severity::Error,
    levels: Some("error in one rendering; warning in one file or folder"),
    link: Some(Link::Controller),
    loads: &[Load::Workloads],
    traits: &[],
    summary: "Two autoscalers or two PDBs have one name",
    explanation: "A namespace holds one object of a kind and name. kubectl and Helm apply both \
        without an error, and the last one is left. In files that are not rendered, two that are \
        for one workload are taken for variants, and so are two whose workloads are not both \
        beside them.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, HPA, WORKER],
        setup: &[HPA_ON_DEPLOYMENT],
        fault: ("{name: worker-hpa,", "{name: a,"),
        finds: "it is for Deployment/worker, and another of its name is for Deployment/web",
        effect: "only the one that is applied last is left",
    },
    check,
};

const WORKER: &str = "\
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, namespace: demo}
spec:
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      containers:
      - {name: main, image: worker, resources: {requests: {cpu: 100m}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: worker-hpa, namespace: demo}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worker}
  maxReplicas: 10
";

/// The manifest of a consumer, and the workload beside it that it is for.
#[derive(Clone, Copy)]
struct Serving<'a> {
    meta: &'a Meta,
    consumer: &'static Consumer,
    workload: Option<&'a Meta>,
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let autoscalers = cx.targets.iter().map(|it| Serving {
        meta: &it.autoscaler.meta,
        consumer: it.autoscaler.consumer,
        workload: it.object().map(|it| &it.meta),
    });
    let pdbs = cx.selections.iter().flat_map(|selection| {
        selection.pdbs.iter().map(|pdb| Serving {
            meta: &pdb.meta,
            consumer: pdb.consumer,
            workload: selection.workloads.first().map(|it| &it.meta),
        })
    });
    let mut firsts = HashMap::new();
    for own in autoscalers
        .chain(pdbs)
        .filter(|it| !it.meta.origin.is_stored())
    {
        let meta = own.meta;
        match firsts.entry((&meta.name, &meta.kind, &meta.namespace, meta.origin.unit())) {
            Entry::Vacant(place) => _ = place.insert(own),
            Entry::Occupied(first) => findings.extend(repeated(cx, own, *first.get())),
        }
    }
}

fn repeated(cx: &Context<'_>, own: Serving<'_>, first: Serving<'_>) -> Option<Finding> {
    let beside = |it: &Serving<'_>| {
        it.workload
            .is_some_and(|workload| workload.origin.meets(&it.meta.origin))
    };
    let (meta, is_rendered) = (own.meta, own.meta.origin.is_rendering());
    let message = match own.workload.zip(first.workload) {
        _ if is_unfilled(&meta.name) => return None,
        Some((mine, its)) if mine.name != its.name && beside(&own) && beside(&first) => {
            format!("it is for {mine}, and another of its name is for {its}")
        }
        _ if is_rendered => format!("this rendering has {meta} twice"),
        _ => return None,
    };
    let other = first.meta.at.as_ref();
    let other = other.map(|at| {
        cx.rendering_of(meta)
            .map_or_else(|| (**at).clone(), |map| map.behind(at))
    });
    let other = other.map(|at| format!("; the other is at {}:{}", at.file, at.line));
    // Kustomizations may each take in one of the two.
    let tops = |it: &Meta| Vec::from_iter(cx.builds_of(it).iter().map(|it| &it.top));
    let confidence = match is_rendered {
        true => Confidence::Certain,
        false if tops(meta) == tops(first.meta) => Confidence::Likely,
        false => Confidence::Possible,
    };
    Some(
        RULE.finding(meta, message)
            .effect("only the one that is applied last is left")
            .help(format!(
                "give each a name of its own{}",
                other.unwrap_or_default()
            ))
            .breaks([own.consumer])
            .confidence(confidence),
    )
}

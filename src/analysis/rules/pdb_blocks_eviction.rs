use std::cell::LazyCell;

use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT, PDB, PDB_ON_DEPLOYMENT};
use super::rule::{Rule, Trait};
use super::shared::{DRAIN_HANGS, change_of, unless_outlasting};
use crate::analysis::context::Context;
use crate::analysis::model::{
    Allowance, Autoscaler, Budget, Confidence, Failure, Finding, GroupKind, Help, Impact, Link,
    Load, Pdb, Pod, Reference, Remedy, ScalePath, Severity, Share, Verb, WellKnown, counted, size,
};
use crate::analysis::pdb::{self, Floor, PdbPods, Selection, floor_of};

pub(super) const RULE: Rule = Rule {
    id: "pdb-blocks-eviction",
    level: Severity::Warning,
    levels: Some("warning, or note while its pods are being replaced or are a DaemonSet's"),
    link: Some(Link::Budget),
    loads: &[Load::Pods, Load::Workloads],
    traits: &[Trait::Transient],
    summary: "A PDB allows no eviction, now or at the autoscaler's minimum",
    explanation: "It allows the healthy pods less those that it needs. A percentage is rounded up in \
        either field. `maxUnavailable` and a percentage count from the desired counts of the \
        pods' owners, so with no owner no pod is expected and none may go. A pod that runs \
        and is not ready may go only while enough others are healthy, unless \
        `unhealthyPodEvictionPolicy` is `AlwaysAllow`. In files the count is the \
        autoscaler's minimum, else the workload's `replicas` where it is written out. \
        `prove --operator` raises it when an eviction is refused until its timeout. No drain evicts \
        the pods of a DaemonSet, so a PDB over those holds none.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, HPA, PDB],
        setup: &[
            HPA_ON_DEPLOYMENT,
            PDB_ON_DEPLOYMENT,
            ("maxReplicas: 10", "minReplicas: 2\n  maxReplicas: 10"),
        ],
        fault: ("minAvailable: 1", "minAvailable: 2"),
        finds: "at the minimum of HorizontalPodAutoscaler/a, minAvailable is 2 of 2 pods, so 2 \
            must stay healthy",
        effect: "while the count rests there it allows no eviction of its pods, and a drain of \
            their nodes hangs",
    },
    check,
};

/// More pods are no help where none may ever be missing.
fn needs_every_pod(pdb: &Pdb) -> bool {
    pdb.allowance
        .as_ref()
        .is_none_or(|it| it.value.is_nothing())
}

/// How to let a drain through, for a PDB over `count` pods that an autoscaler may hold at its minimum.
fn relax(
    pdb: &Pdb,
    selection: &Selection<'_>,
    count: Option<i64>,
    autoscaler: Option<&Autoscaler>,
) -> Help {
    const MOVE: &str = "have that operator move the pod, by a switchover or its own steps for node \
                        maintenance";
    if let Some(operator) = pdb.operator() {
        return format!(
            "{operator} wrote this PDB, and may guard data with it, so leave it in \
             place: its log and its objects say why it keeps the pod; {MOVE}"
        )
        .into();
    }
    let more = match autoscaler.and_then(|it| Some((&it.meta, it.minimum.as_ref()?.key))) {
        Some((name, key)) => format!("raise {key} of {name}"),
        None => "run more replicas".to_owned(),
    };
    // maxUnavailable allows nothing where an owner has no count.
    let has_count = |kind: &GroupKind| kind.is_scalable_workload() || WellKnown::of(kind).is_some();
    let has_counts = selection
        .workloads
        .iter()
        .all(|it| has_count(&it.meta.kind))
        && selection.active().all(|pod| {
            let owner = pod.meta.owner.as_deref();
            owner.is_some_and(|it| has_count(&it.kind) || pdb.needs_scale().is_some())
        });
    let allow = match count {
        _ if has_counts => format!("use maxUnavailable: 1{}", pdb.in_place_of("maxUnavailable")),
        Some(count) => format!(
            "use minAvailable: {}{}",
            (count - 1).max(1),
            pdb.in_place_of("minAvailable")
        ),
        None => format!(
            "use an integer minAvailable below the number of its pods{}",
            pdb.in_place_of("minAvailable")
        ),
    };
    let help = match (count, needs_every_pod(pdb)) {
        (Some(1), true) => format!(
            "{more}, and then {allow}. With one replica, that alone means an outage at each drain"
        ),
        (Some(1), false) => format!(
            "{more}. To allow an eviction of the only replica means an outage at each drain"
        ),
        (None, _) => format!("{allow}, with 2 or more replicas: with one, each drain is an outage"),
        (_, true) => allow,
        (_, false) => format!("{allow}, or {more}"),
    };
    let remedy = match (count, needs_every_pod(pdb)) {
        (Some(1), false) => second_replica(selection, autoscaler),
        (Some(2..), _) if has_counts => pdb.allowing(Allowance::MaxUnavailable(Share::Count(1))),
        (Some(count @ 2..), _) => pdb.allowing(Allowance::MinAvailable(Share::Count(count - 1))),
        _ => None,
    };
    // Not every operator marks its PDBs as its own.
    let is_an_operator = |top: &&Reference| {
        !top.kind.is_built_in() && !WellKnown::of(&top.kind).is_some_and(|it| it.has_template)
    };
    match selection.top.filter(is_an_operator) {
        Some(top) => format!(
            "if the operator of {top} wrote this PDB, it may guard data: {MOVE}. If you wrote it, {help}"
        ).into(),
        None => Help::new(help, remedy),
    }
}

/// Through the autoscaler, if there is one.
fn second_replica(selection: &Selection<'_>, autoscaler: Option<&Autoscaler>) -> Option<Remedy> {
    match autoscaler {
        Some(it) => it.keeping(2),
        None => match selection.workloads.as_slice() {
            [only] if only.meta.kind.is_scalable_workload() => only.meta.act(Verb::Scale(2)),
            _ => None,
        },
    }
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    RULE.on_failures(cx, findings, |seen, finding| {
        matches!(seen.failure, Failure::EvictionRefused { .. }).then(|| {
            finding
                .effect("a drain of its node hangs")
                .help(
                    "have the operator's PDB allow one pod to go, or have the operator move the pod \
                     when its node is cordoned; if it does that, ignore this finding",
                )
                .risks([&pdb::CONSUMER])
        })
    });
    for selection in &cx.selections {
        let floor =
            LazyCell::new(|| pdb::floor(cx, selection).filter(|_| selection.pods.is_empty()));
        let manifests = selection
            .pdbs
            .iter()
            .filter(|pdb| !pdb.meta.origin.is_stored());
        let found = manifests.filter_map(|pdb| of_manifest(cx, pdb, selection, &floor));
        findings.extend(found.map(|it| unless_outlasting(it, selection)));
    }
    findings.extend(
        cx.pdbs()
            .filter(|it| it.pdb.meta.origin.is_stored())
            .filter_map(|it| Some(unless_outlasting(of_stored(cx, it)?, it.selection))),
    );
}

fn blocks(pdb: &Pdb, message: String) -> Finding {
    RULE.on_pdb(pdb, message)
        .effect(format!(
            "it allows no eviction of its pods, and {DRAIN_HANGS}"
        ))
        .impact(Impact::Fails)
}

/// A PDB that allows nothing, however many pods there are.
fn never(pdb: &Pdb, selection: &Selection<'_>, floor: Option<&Floor<'_>>) -> Option<Finding> {
    let allowance = pdb
        .allowance
        .as_ref()
        .filter(|it| it.value.is_nothing())?
        .value;
    let help = relax(
        pdb,
        selection,
        floor.map(|it| it.count),
        floor.and_then(|it| it.autoscaler),
    );
    Some(blocks(pdb, format!("{allowance}, so every pod must stay healthy")).help(help))
}

fn without_a_limit(
    cx: &Context<'_>,
    pdb: &Pdb,
    selection: &Selection<'_>,
    floor: Option<&Floor<'_>>,
) -> Option<Finding> {
    let is_left_open = ["minAvailable", "maxUnavailable"].map(|it| cx.is_left_open(&pdb.meta, it));
    if pdb.allowance.is_some()
        || pdb.selector.is_none()
        || is_left_open.contains(&true)
        || cx.is_refused(&pdb.meta)
    {
        return None;
    }
    let help = relax(
        pdb,
        selection,
        floor.map(|it| it.count),
        floor.and_then(|it| it.autoscaler),
    );
    Some(blocks(pdb, Pdb::NO_LIMIT.to_owned()).help(help))
}

fn at_floor(
    pdb: &Pdb,
    selection: &Selection<'_>,
    count: i64,
    autoscaler: Option<&Autoscaler>,
) -> Option<Finding> {
    let budget = pdb.budget(count, count).filter(|it| it.allowed == 0)?;
    let sum = format!(
        "{}, so {} must stay healthy",
        pdb.allowance.as_ref()?.value.applied_to(count),
        budget.needed
    );
    let finding = match autoscaler {
        Some(it) => blocks(pdb, format!("at the minimum of {}, {sum}", it.meta))
            .effect(format!(
                "while the count rests there it allows no eviction of its pods, and {DRAIN_HANGS}"
            ))
            .impact(Impact::Limits),
        None => blocks(pdb, sum),
    };
    Some(finding.help(relax(pdb, selection, Some(count), autoscaler)))
}

fn of_manifest<'a>(
    cx: &Context<'a>,
    pdb: &'a Pdb,
    selection: &Selection<'a>,
    floor: &Option<Floor<'a>>,
) -> Option<Finding> {
    let mut grounds = vec![(&pdb.meta, &["minAvailable", "maxUnavailable"][..])];
    let finding = never(pdb, selection, floor.as_ref());
    let finding = finding.or_else(|| without_a_limit(cx, pdb, selection, floor.as_ref()));
    let finding = finding.or_else(|| {
        let floor = floor.as_ref()?;
        grounds.extend(&floor.grounds);
        // Whoever turns both on picks a minimum that fits.
        let is_a_guess = floor.autoscaler.is_some() && cx.is_switched_on(&pdb.meta);
        Some(
            at_floor(pdb, selection, floor.count, floor.autoscaler)?
                .confidence(Confidence::certain_if(!floor.may_be_raised && !is_a_guess)),
        )
    })?;
    Some(finding.confidence(Confidence::certain_if(!cx.may_be_patched(&grounds))))
}

fn of_stored<'a>(cx: &Context<'a>, pdb_pods: PdbPods<'a>) -> Option<Finding> {
    let (pdb, selection) = (pdb_pods.pdb, pdb_pods.selection);
    let Some(budget) = pdb_pods.budget() else {
        return never(pdb, selection, None);
    };
    let pods = Vec::from_iter(selection.active().filter(|_| pdb_pods.knows_pods));
    if pods.is_empty() && (pdb_pods.knows_pods || budget.expected == 0 && budget.healthy == 0) {
        return None;
    }
    // The count of an autoscaled owner is that of the pods only if it has them all, one a replica.
    let target = pods
        .first()
        .filter(|_| selection.top.is_some())
        .and_then(|pod| cx.autoscaler_above(pod));
    let target = target
        .filter(|it| it.scaled.and_then(|it| it.count(ScalePath::Spec)) == Some(budget.expected));
    let floor = target.and_then(|it| Some((it.autoscaler, floor_of(it.autoscaler)?)));
    let possible = if pdb.needs_scale().is_some() || pods.is_empty() {
        budget.expected
    } else {
        size(pods.len())
    };
    let finding = match budget {
        Budget { allowed: 1.., .. } if pdb.reported.is_some_and(|it| it.allowed == 0) => {
            let message = format!(
                "{}, but the disruption controller reports {}",
                pdb_pods.words(budget),
                pdb.reported?
            );
            return Some(
                blocks(pdb, message)
                    .help("ask again; if this lasts, see that kube-controller-manager runs"),
            );
        }
        Budget { allowed: 1.., .. } => {
            return floor
                .and_then(|(autoscaler, count)| at_floor(pdb, selection, count, Some(autoscaler)));
        }
        _ if pdb.allowance.is_none() => {
            let help = relax(
                pdb,
                selection,
                Some(size(pods.len())).filter(|&it| it > 0),
                None,
            );
            blocks(pdb, pdb_pods.words(budget)).help(help)
        }
        Budget {
            expected: 0,
            healthy,
            ..
        } => {
            let message = format!(
                "{} counts from the pods' owners, and its {} none, so it expects no pod",
                pdb.needs_scale()?,
                counted(size(pods.len()).max(healthy), "pod")
                    + if pods.len() == 1 { " has" } else { " have" }
            );
            blocks(pdb, message)
                .help(change_of(pdb, "use an integer minAvailable, which counts the pods themselves. A pod with no owner does not come back after an eviction"))
                .remedy(pdb.sparing_one_of(size(pods.len())))
        }
        _ if budget.needed >= possible => too_strict(pdb_pods, budget, floor),
        _ => unhealthy(cx, pdb_pods, budget, &pods),
    };
    // Pods that are Pending, or unhealthy under AlwaysAllow, go whatever the budget is.
    let refuses = pdb_pods.refusal();
    Some(if pods.is_empty() || pods.iter().any(|pod| refuses(pod)) {
        finding
    } else {
        finding
            .effect("no healthy pod could be evicted, and there is none")
            .graded(Impact::Limits)
    })
}

fn too_strict(pdb_pods: PdbPods<'_>, budget: Budget, floor: Option<(&Autoscaler, i64)>) -> Finding {
    let (pdb, words) = (pdb_pods.pdb, pdb_pods.words(budget));
    let resting = floor
        .filter(|(_, count)| *count == budget.expected)
        .map(|(it, _)| it);
    let count = Some(budget.expected).filter(|&it| it > 0);
    let help = relax(pdb, pdb_pods.selection, count, resting);
    let finding = match resting.filter(|_| !needs_every_pod(pdb)) {
        Some(it) => blocks(
            pdb,
            format!("{words}, while {} rests at its minimum", it.meta),
        ),
        None => blocks(pdb, words).effect(format!(
            "it can never allow an eviction of these pods, and {DRAIN_HANGS}"
        )),
    };
    finding.help(help)
}

fn unhealthy<'a>(
    cx: &Context<'a>,
    pdb_pods: PdbPods<'a>,
    budget: Budget,
    pods: &[&'a Pod],
) -> Finding {
    let (pdb, words) = (pdb_pods.pdb, pdb_pods.words(budget));
    let unready = Vec::from_iter(pods.iter().copied().filter(|pod| !pod.is_ready()));
    let Some(pod) = unready.iter().copied().find(|it| it.stays_unready(cx)) else {
        return match pdb_pods.is_being_replaced(cx) {
            true => blocks(pdb, format!("{words}, while pods are being replaced"))
                .effect("evictions wait until they are ready")
                .help("wait")
                .graded(Impact::Limits),
            false => blocks(pdb, words).help(
                "bring the missing pods up; `scalecheck why` on their owner says what stops them",
            ),
        };
    };
    let refuses = pdb_pods.refusal();
    let (effect, or_else) = match unready.iter().any(|pod| refuses(pod)) {
        true if pdb.operator().is_some() => ("not even the unhealthy pods may be evicted", ""),
        true => (
            "not even the unhealthy pods may be evicted",
            ". Or set unhealthyPodEvictionPolicy: AlwaysAllow so that unhealthy pods may go, if they \
             hold no data that is not also elsewhere",
        ),
        false if pdb.always_evicts_unhealthy => ("no healthy pod may be evicted", ""),
        false => (
            "no healthy pod may be evicted",
            ". unhealthyPodEvictionPolicy frees only the pods that are unhealthy",
        ),
    };
    let help = cx.help_for_pod(pod);
    let help = help.reworded(|how| format!("bring the unready pod up: {how}{or_else}"));
    blocks(pdb, format!("{words}, as {} {}", pod.meta, pod.reason()))
        .effect(format!("{effect}, and {DRAIN_HANGS}"))
        .help(help)
}

use std::cell::LazyCell;

use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT, PDB, PDB_ON_DEPLOYMENT};
use super::rule::{Rule, Trait};
use super::shared::DRAIN_HANGS;
use crate::analysis::context::{Context, Guard, Selection, count_of};
use crate::analysis::model::{
    Autoscaler, Budget, Finding, Impact, Link, Load, Pdb, Pod, Role, Severity, counted, size,
};

pub(super) const RULE: Rule = Rule {
    id: "pdb-blocks-eviction",
    level: Severity::Warning,
    levels: Some("warning, or note while its pods are being replaced"),
    link: Some(Link::Budget),
    loads: &[Load::Pods, Load::Workloads],
    traits: &[Trait::Transient],
    summary: "A PDB allows no eviction, now or at the autoscaler's minimum",
    explanation: "It allows the healthy pods less those that it needs. A percentage is rounded up in \
        either field. `maxUnavailable` and a percentage count from the desired counts of the \
        pods' owners, so with no owner no pod is expected and none may go. A pod that runs \
        and is not ready may go only while enough others are healthy, unless \
        `unhealthyPodEvictionPolicy` is `AlwaysAllow`. In files the count is the \
        autoscaler's minimum, else the workload's `replicas` where it is written out.",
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

/// For how many seconds a pod may be out while it is only being replaced.
const REPLACING: i64 = 120;

/// More pods are no help where none may ever be missing.
fn needs_every_pod(pdb: &Pdb) -> bool {
    pdb.allowance
        .as_ref()
        .is_some_and(|it| it.value.is_nothing())
}

fn relax(pdb: &Pdb) -> &'static str {
    match needs_every_pod(pdb) {
        true => "use maxUnavailable: 1",
        false => "use maxUnavailable: 1, or run more replicas",
    }
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    for selection in &cx.selections {
        let floor = LazyCell::new(|| floor_in_files(cx, selection));
        let manifests = selection
            .pdbs
            .iter()
            .filter(|pdb| !pdb.meta.origin.is_stored());
        findings.extend(manifests.filter_map(|pdb| of_manifest(cx, pdb, &floor)));
    }
    findings.extend(
        cx.guards()
            .filter(|it| it.pdb.meta.origin.is_stored())
            .filter_map(|guard| of_stored(cx, guard)),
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
fn never(pdb: &Pdb) -> Option<Finding> {
    let allowance = pdb
        .allowance
        .as_ref()
        .filter(|it| it.value.is_nothing())?
        .value;
    Some(blocks(pdb, format!("{allowance}, so every pod must stay healthy")).help(relax(pdb)))
}

/// The fewest pods that the workloads run, and an autoscaler that takes them there.
struct Floor<'a> {
    count: i64,
    autoscaler: Option<&'a Autoscaler>,
    may_be_patched: bool,
}

fn floor_of(autoscaler: &Autoscaler) -> Option<i64> {
    Some(autoscaler.minimum.as_ref()?.value.clamp(1, i32::MAX.into()))
}

fn floor_in_files<'a>(cx: &Context<'a>, selection: &Selection<'a>) -> Option<Floor<'a>> {
    let mut floor = Floor {
        count: 0,
        autoscaler: None,
        may_be_patched: false,
    };
    for workload in &selection.workloads {
        let mut autoscalers = cx
            .autoscalers_of(&workload.meta)
            .map(|it| it.autoscaler)
            .filter(|it| it.is_horizontal())
            .take(8)
            .peekable();
        let is_autoscaled = autoscalers.peek().is_some();
        let autoscaler = autoscalers.find(|it| it.meta.meets(&workload.meta));
        floor.count += autoscaler.map_or_else(|| count_of(workload), floor_of)?;
        floor.may_be_patched |= match autoscaler {
            Some(it) => it
                .minimum
                .as_ref()
                .is_some_and(|end| cx.may_be_patched(&it.meta, end.key)),
            None => is_autoscaled || cx.may_be_patched(&workload.meta, "replicas"),
        };
        floor.autoscaler = floor.autoscaler.or(autoscaler);
    }
    (floor.count > 0 && selection.pods.is_empty()).then_some(floor)
}

fn at_floor(pdb: &Pdb, count: i64, autoscaler: Option<&Autoscaler>) -> Option<Finding> {
    let budget = pdb.budget(count, count).filter(|it| it.allowed == 0)?;
    let sum = format!(
        "{}, so {} must stay healthy",
        pdb.allowance.as_ref()?.value.applied_to(count),
        budget.needed
    );
    Some(
        match autoscaler.and_then(|it| Some((&it.meta, it.minimum.as_ref()?.key))) {
            Some((name, key)) => blocks(pdb, format!("at the minimum of {name}, {sum}"))
                .effect(format!(
                    "while the count rests there it allows no eviction of its pods, and \
                     {DRAIN_HANGS}"
                ))
                .help(format!("use maxUnavailable: 1, or raise {key} of {name}"))
                .impact(Impact::Limits),
            None => blocks(pdb, sum).help(relax(pdb)),
        },
    )
}

fn of_manifest<'a>(cx: &Context<'a>, pdb: &'a Pdb, floor: &Option<Floor<'a>>) -> Option<Finding> {
    let is_final = !["minAvailable", "maxUnavailable"]
        .iter()
        .any(|key| cx.may_be_patched(&pdb.meta, key));
    let finding = never(pdb).or_else(|| {
        let floor = floor.as_ref()?;
        Some(at_floor(pdb, floor.count, floor.autoscaler)?.only_if(!floor.may_be_patched))
    })?;
    Some(finding.only_if(is_final))
}

fn of_stored<'a>(cx: &Context<'a>, guard: Guard<'a>) -> Option<Finding> {
    let (pdb, selection) = (guard.pdb, guard.selection);
    let Some(budget) = guard.budget() else {
        return never(pdb);
    };
    let pods = Vec::from_iter(selection.active().filter(|_| guard.knows_pods));
    if pods.is_empty() && (guard.knows_pods || budget.expected == 0 && budget.healthy == 0) {
        return None;
    }
    // The count of an autoscaled owner is that of the pods only if it has them all, one a replica.
    let target = pods
        .first()
        .filter(|_| selection.top.is_some())
        .and_then(|pod| cx.autoscaler_above(pod));
    let target = target
        .filter(|it| it.scaled(cx).and_then(|it| it.count(Role::Spec)) == Some(budget.expected));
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
                guard.words(budget),
                pdb.reported?
            );
            return Some(
                blocks(pdb, message)
                    .help("ask again; if this lasts, see that kube-controller-manager runs"),
            );
        }
        Budget { allowed: 1.., .. } => {
            return floor.and_then(|(autoscaler, count)| at_floor(pdb, count, Some(autoscaler)));
        }
        _ if pdb.allowance.is_none() => {
            blocks(pdb, guard.words(budget)).help("set maxUnavailable: 1")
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
                .help("use an integer minAvailable, which counts the pods themselves")
        }
        _ if budget.needed >= possible => too_strict(guard, budget, floor),
        _ => unhealthy(cx, guard, budget, &pods),
    };
    // Pods that are Pending, or unhealthy under AlwaysAllow, go whatever the budget is.
    let refuses = guard.refusal();
    Some(if pods.is_empty() || pods.iter().any(|pod| refuses(pod)) {
        finding
    } else {
        finding
            .effect("no healthy pod could be evicted, and there is none")
            .graded(Impact::Limits)
    })
}

fn too_strict(guard: Guard<'_>, budget: Budget, floor: Option<(&Autoscaler, i64)>) -> Finding {
    let (pdb, words) = (guard.pdb, guard.words(budget));
    let operator = pdb
        .meta
        .owner
        .as_deref()
        .or(guard.selection.top)
        .filter(|it| !it.kind.is_built_in());
    let resting = floor
        .filter(|(_, count)| *count == budget.expected && !needs_every_pod(pdb))
        .and_then(|(it, _)| Some((&it.meta, it.minimum.as_ref()?.key)));
    if let Some((name, key)) = resting {
        return blocks(pdb, format!("{words}, while {name} rests at its minimum"))
            .help(format!("use maxUnavailable: 1, or raise {key} of {name}"));
    }
    let help = match operator {
        Some(owner) if budget.expected == 1 => format!(
            "if it guards a primary, have the operator of {owner} switch over to another node \
             first; otherwise relax it, in {owner} if the operator writes it"
        ),
        Some(owner) => format!(
            "{}; set that in {owner} if its operator writes the PDB",
            relax(pdb)
        ),
        None => relax(pdb).to_owned(),
    };
    blocks(pdb, words)
        .effect(format!(
            "it can never allow an eviction of these pods, and {DRAIN_HANGS}"
        ))
        .help(help)
}

fn unhealthy<'a>(cx: &Context<'a>, guard: Guard<'a>, budget: Budget, pods: &[&'a Pod]) -> Finding {
    let (pdb, words) = (guard.pdb, guard.words(budget));
    let unready = Vec::from_iter(pods.iter().copied().filter(|pod| !pod.is_ready()));
    let is_lasting = |pod: &&Pod| {
        pod.obstacle.is_some() || !cx.is_within(REPLACING, pod.readiness_since.or(pod.created))
    };
    let Some(pod) = unready.iter().copied().find(is_lasting) else {
        let is_passing = !unready.is_empty()
            || !pdb.disrupted.is_empty()
            || guard.selection.pods.iter().any(|pod| pod.meta.deleting);
        return match is_passing {
            true => blocks(pdb, format!("{words}, while pods are being replaced"))
                .effect("evictions wait until they are ready")
                .help("wait")
                .graded(Impact::Limits),
            false => blocks(pdb, words).help(
                "bring the missing pods up; `scalecheck why` on their owner says what stops them",
            ),
        };
    };
    let refuses = guard.refusal();
    let (effect, help) = match unready.iter().any(|pod| refuses(pod)) {
        true => (
            "not even the unhealthy pods may be evicted",
            format!(
                "fix {}, or set unhealthyPodEvictionPolicy: AlwaysAllow so that unhealthy pods \
                 may go",
                pod.meta
            ),
        ),
        false if pdb.always_evicts_unhealthy => {
            ("no healthy pod may be evicted", format!("fix {}", pod.meta))
        }
        false => (
            "no healthy pod may be evicted",
            format!(
                "fix {}; unhealthyPodEvictionPolicy frees only the pods that are unhealthy",
                pod.meta
            ),
        ),
    };
    blocks(pdb, format!("{words}, as {} {}", pod.meta, pod.ailment()))
        .effect(format!("{effect}, and {DRAIN_HANGS}"))
        .help(help)
}

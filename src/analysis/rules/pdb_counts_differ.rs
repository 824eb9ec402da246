use super::Findings;
use super::example::{
    CHECK, CRD, Example, PDB, POD, POD_IS_READY, POD_IS_SAVED, SHARD, SHARD_IS_SAVED,
};
use super::rule::{Rule, Trait};
use super::shared::change_of;
use crate::analysis::context::Context;
use crate::analysis::model::{Impact, Link, Load, Object, Severity, counted, listed, size};
use crate::analysis::workload::{Age, revisions};

pub(super) const RULE: Rule = Rule {
    id: "pdb-counts-differ",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::Pods),
    loads: &[Load::Pods],
    traits: &[Trait::Transient, Trait::Intermittent],
    summary: "A PDB expects its owners' count, and selects another number of pods",
    explanation: "`maxUnavailable` and a percentage count from the desired counts of the pods' owners, \
        and not from the pods. If an owner runs several pods a replica, the PDB allows far \
        more evictions than it says. If the selector takes only some of the owner's pods, it \
        allows fewer, or none. An integer `minAvailable` counts the pods themselves.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SHARD, POD, PDB],
        setup: &[
            SHARD_IS_SAVED,
            POD_IS_SAVED,
            POD_IS_READY,
            (
                "Budget\nmetadata: {name: a,",
                "Budget\nmetadata: {name: a, uid: saved,",
            ),
            ("minAvailable: 1", "maxUnavailable: 1"),
        ],
        fault: (
            "spec: {replicas: 1}\nstatus: {replicas: 1,",
            "spec: {replicas: 3}\nstatus: {replicas: 3,",
        ),
        finds: "maxUnavailable counts from the 3 replicas of Shard/a, and its selector takes 1 \
            pod",
        effect: "it allows 0 evictions, where maxUnavailable would allow 1 of those pods",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.pdbs().filter(|it| it.knows_pods).filter_map(|pdb_pods| {
        let (pdb, owners) = (pdb_pods.pdb, &pdb_pods.selection.owners);
        let (form, budget) = (pdb.needs_scale()?, pdb_pods.budget()?);
        let pods = Vec::from_iter(pdb_pods.selection.active());
        let selected = size(pods.len());
        // An owner that is on its way to its count, or rolling out, differs only for the moment.
        let is_there = |owner: &&Object| {
            owner.observed
                && cx
                    .replicas(owner)
                    .is_some_and(|it| it.current == Some(it.desired) && it.age != Age::Fresh)
        };
        let is_replacing = || {
            pdb_pods.selection.pods.iter().any(|pod| pod.meta.deleting)
                || revisions(cx, &pods).is_some()
        };
        if budget.expected == 0
            || selected == budget.expected
            || !owners.iter().all(is_there)
            || is_replacing()
        {
            return None;
        }
        let names = listed(owners.iter().map(|owner| &owner.meta));
        let message = format!(
            "{form} counts from the {} of {names}, and its selector takes {}",
            counted(budget.expected, "replica"),
            counted(selected, "pod")
        );
        let meant = pdb.budget(selected, selected)?;
        let effect = format!(
            "it allows {}, where {} would allow {}",
            counted(budget.allowed, "eviction"),
            pdb.allowance.as_ref()?.value.key(),
            meant.allowed
        );
        Some(
            RULE.on_pdb(pdb, message)
                .effect(effect + " of those pods")
                .help(change_of(pdb, format_args!(
                    "use minAvailable: {}, which counts the pods themselves, and change it along with their number",
                    meant.needed
                )))
                .impact(if budget.allowed == 0 {
                    Impact::Fails
                } else {
                    Impact::Limits
                }),
        )
    }));
}

use std::collections::HashMap;

use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, PDB, PDB_ON_DEPLOYMENT};
use super::rule::{Rule, Trait};
use super::shared::DRAIN_HANGS;
use crate::analysis::context::Context;
use crate::analysis::model::{Impact, Link, Load, Meta, Pdb, Severity};
use crate::analysis::pdb::Selection;

pub(super) const RULE: Rule = Rule {
    id: "pdb-overlap",
    level: Severity::Error,
    levels: Some("error, or warning for two files of one folder"),
    link: Some(Link::Pods),
    loads: &[Load::Pods, Load::Workloads],
    traits: &[Trait::Transient],
    summary: "Two PDBs select one pod",
    explanation: "The eviction API refuses such a pod with an error, whatever either PDB allows. Each \
        of the two looks healthy.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, PDB, SECOND_PDB],
        setup: &[PDB_ON_DEPLOYMENT],
        fault: ("{app: db}", "{app: web}"),
        finds: "PodDisruptionBudget/b also selects the pods of Deployment/web",
        effect: "the eviction API refuses pods with two PDBs, and a drain of their nodes hangs",
    },
    check,
};

const SECOND_PDB: &str = "\
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: b, namespace: demo}
spec:
  selector: {matchLabels: {app: db}}
  maxUnavailable: 1
";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    // For each pod or template, the first two of its PDBs that are no variants of each other.
    let mut guards: HashMap<*const Meta, Vec<&Pdb>> = HashMap::new();
    for selection in &cx.selections {
        let first = selection.pdbs.first().copied();
        let second = selection
            .pdbs
            .iter()
            .copied()
            .find(|it| first.is_some_and(|first| first.meta.name != it.meta.name));
        for member in members(selection) {
            let known = guards.entry(member).or_default();
            for pdb in first.into_iter().chain(second) {
                if known.len() < 2 && known.iter().all(|other| other.meta.name != pdb.meta.name) {
                    known.push(pdb);
                }
            }
        }
    }
    for selection in &cx.selections {
        let guards_of = |member: &Meta| {
            guards
                .get(&std::ptr::from_ref(member))
                .filter(|it| it.len() > 1)
        };
        let shared = Vec::from_iter(
            members(selection).filter_map(|member| Some((member, guards_of(member)?))),
        );
        let Some((member, rivals)) = shared.first() else {
            continue;
        };
        findings.extend(selection.pdbs.iter().filter_map(|pdb| {
            let rival = &rivals.iter().find(|it| it.meta.name != pdb.meta.name)?.meta;
            let what = match shared.len() {
                _ if member.kind.is_workload() => format!("the pods of {member}"),
                1 => member.to_string(),
                all => format!("{member} ({all} of its pods have two PDBs)"),
            };
            let is_certain = pdb.meta.origin.is_stored() || rival.shares_file(&pdb.meta);
            Some(
                RULE.on_pdb(pdb, format!("{rival} also selects {what}"))
                    .at(&pdb.selector_at)
                    .level(if is_certain {
                        Severity::Error
                    } else {
                        Severity::Warning
                    })
                    .effect(format!(
                        "the eviction API refuses pods with two PDBs, and {DRAIN_HANGS}"
                    ))
                    .help(help(&pdb.meta, rival))
                    .risks([])
                    .breaks([pdb.consumer])
                    .impact(Impact::Fails),
            )
        }));
    }
}

/// What an operator wrote may guard data, and it would write it again.
fn help(own: &Meta, rival: &Meta) -> String {
    match (&own.owner, &rival.owner) {
        (Some(owner), None) => format!(
            "the operator of {owner} writes {own}, so take these pods out of the selector of {rival}"
        ),
        (None, Some(owner)) => format!(
            "the operator of {owner} writes {rival}, so take these pods out of the selector of {own}"
        ),
        (Some(owner), Some(_)) => {
            format!("operators write both; see whether a setting of {owner} leaves its PDB out")
        }
        (None, None) => {
            "keep the stricter of the two, or give them selectors that do not overlap".to_owned()
        }
    }
}

/// The pods, and in files the workloads that stand for theirs.
fn members<'s>(selection: &'s Selection<'s>) -> impl Iterator<Item = &'s Meta> {
    let manifests = selection
        .workloads
        .iter()
        .map(|it| &it.meta)
        .filter(|meta| !meta.origin.is_stored());
    selection.active().map(|pod| &pod.meta).chain(manifests)
}

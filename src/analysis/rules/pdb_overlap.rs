use hashbrown::HashMap;

use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, PDB, PDB_ON_DEPLOYMENT};
use super::rule::{Rule, Trait};
use super::shared::{DRAIN_HANGS, unless_outlasting};
use crate::analysis::context::Context;
use crate::analysis::model::{Confidence, Impact, Link, Load, Meta, Pdb, Severity};
use crate::analysis::pdb::Selection;

pub(super) const RULE: Rule = Rule {
    id: "pdb-overlap",
    level: Severity::Error,
    levels: Some("error; warning for two files of one folder; note over the pods of DaemonSets"),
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
            let rival = rivals.iter().find(|it| it.meta.name != pdb.meta.name)?;
            let what = match shared.len() {
                _ if member.kind.is_workload() => format!("the pods of {member}"),
                1 => member.to_string(),
                all => format!("{member} ({all} of its pods have two PDBs)"),
            };
            let is_certain = pdb.meta.origin.is_stored() || rival.meta.shares_file(&pdb.meta);
            let is_final =
                !cx.may_be_patched(&[pdb, rival].map(|it| (&it.meta, &["selector"][..])));
            Some(unless_outlasting(
                RULE.on_pdb(pdb, format!("{} also selects {what}", rival.meta))
                    .at(&pdb.selector_at)
                    .level(if is_certain {
                        Severity::Error
                    } else {
                        Severity::Warning
                    })
                    .effect(format!(
                        "the eviction API refuses pods with two PDBs, and {DRAIN_HANGS}"
                    ))
                    .help(help(pdb, rival))
                    .risks([])
                    .breaks([pdb.consumer])
                    .impact(Impact::Fails)
                    .confidence(Confidence::certain_if(is_final)),
                selection,
            ))
        }));
    }
}

/// What an operator wrote may guard data, and it would write it again.
fn help(own: &Pdb, rival: &Pdb) -> String {
    let leave = |operator, its: &Pdb, other: &Pdb| {
        format!(
            "{operator} writes {}, so take these pods out of the selector of {}",
            its.meta, other.meta
        )
    };
    match (own.operator(), rival.operator()) {
        (Some(operator), None) => leave(operator, own, rival),
        (None, Some(operator)) => leave(operator, rival, own),
        (Some(operator), Some(_)) => {
            format!("operators write both; see whether a setting of {operator} leaves its PDB out")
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

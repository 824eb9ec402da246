use std::collections::HashMap;

use super::Findings;
use super::example::{CHECK, CRD, Example, NO_SCALE, PDB, POD};
use super::rule::Rule;
use super::shared::{change_of, for_all, unless_outlasting};
use crate::analysis::autoscaler::TargetType;
use crate::analysis::context::Context;
use crate::analysis::model::{
    About, Confidence, Fault, Finding, Link, Load, Object, Pdb, Reference, Severity, size,
};
use crate::analysis::pdb::{PodOwner, Selection};

pub(super) const RULE: Rule = Rule {
    id: "pdb-owner-not-scalable",
    level: Severity::Error,
    levels: Some(
        "error; warning for a template in files; note where it selects only the pods of DaemonSets",
    ),
    link: Some(Link::Scale),
    loads: &[Load::Pods],
    traits: &[],
    summary: "A PDB needs /scale of its pods' owner, which has none that works",
    explanation: "`maxUnavailable`, and `minAvailable` as a percentage, need the desired count of each \
        pod's direct owner. Without it the PDB reports SyncFailed and allows no eviction, \
        which blocks node drains. An integer `minAvailable` needs nothing. A custom resource \
        that owns the pods through a Deployment or StatefulSet is never asked. In files it \
        finds a selector that takes the pods of a DaemonSet, a Job or a CronJob too.",
    example: Example {
        command: CHECK,
        documents: &[CRD, POD, PDB],
        setup: &[NO_SCALE],
        fault: ("minAvailable: 1", "maxUnavailable: 1"),
        finds: "maxUnavailable needs the desired count of Shard/a, which has no scale \
            subresource",
        effect: "the PDB reports SyncFailed and allows no eviction, which blocks node drains",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let of_types = cx.pod_owners.by_type();
    let outlasting = cx.selections.iter().filter(|it| it.outlasts_drains());
    let outlasting = outlasting.flat_map(|it| {
        it.pdbs
            .iter()
            .map(move |&pdb| (std::ptr::from_ref(pdb), it))
    });
    let outlasting = HashMap::<_, _>::from_iter(outlasting);
    let found = |owner: PodOwner<'_>| {
        let finding = report(cx, owner)?;
        Some(match outlasting.get(&std::ptr::from_ref(owner.pdb)) {
            Some(selection) => unless_outlasting(finding, selection),
            None => finding,
        })
    };
    findings.extend(of_types.flat_map(|owners| owners.map_while(found)));
    for selection in cx.selections.iter().filter(|it| it.pods.is_empty()) {
        let manifests = selection
            .pdbs
            .iter()
            .filter(|it| !it.meta.origin.is_stored());
        let found = manifests.filter_map(|pdb| of_manifest(cx, pdb, selection));
        findings.extend(found.map(|it| unless_outlasting(it, selection)));
    }
}

/// In files a template stands for its pods.
fn of_manifest(cx: &Context<'_>, pdb: &Pdb, selection: &Selection<'_>) -> Option<Finding> {
    let is_a_hook = |it: &Object| it.pods().is_some_and(|it| it.is_a_hook);
    let without_a_count = selection
        .workloads
        .iter()
        .filter(|it| it.meta.kind.is_workload() && !it.meta.kind.is_scalable_workload());
    let owner = without_a_count.min_by_key(|it| (is_a_hook(it), it.meta.kind.is_a_job()))?;
    let reference = Reference {
        kind: owner.meta.kind.clone(),
        version: owner.version.clone(),
        name: owner.meta.name.clone(),
    };
    let finding = lacks_count(pdb, &reference, "has none")?;
    let finding = match owner.meta.kind.is_a_job() {
        true => {
            let effect = format!(
                "while such a pod exists, even one that has ended, {}",
                finding.harm.effect
            );
            finding.effect(effect)
        }
        false => finding,
    };
    let keys = ["selector", "minAvailable", "maxUnavailable"];
    let is_final =
        !is_a_hook(owner) && !cx.may_be_patched(&[(&pdb.meta, &keys), (&owner.meta, &[])]);
    Some(
        finding
            .confidence(Confidence::Likely)
            .confidence(Confidence::certain_if(is_final)),
    )
}

/// `what` is said of the owner.
fn lacks_count(pdb: &Pdb, owner: &Reference, what: &str) -> Option<Finding> {
    let message = format!(
        "{} needs the desired count of {owner}, which {what}",
        pdb.needs_scale()?
    );
    let integer = format!(
        "use an integer minAvailable{}",
        pdb.in_place_of("minAvailable")
    );
    let help = match owner.kind.is_built_in() {
        true => {
            format!("narrow the selector so that it leaves out the pods of {owner}, or {integer}")
        }
        false => format!("{integer}, or give the owner's type a scale subresource that works"),
    };
    let finding = RULE
        .finding(&pdb.meta, message)
        .at(&pdb.allowance_at())
        .about(About::Owner {
            kind: owner.kind.clone(),
            name: owner.name.clone(),
        })
        .effect(format!(
            "{}, which blocks node drains",
            (pdb.consumer.stops)(Link::Scale)
        ))
        .help(change_of(pdb, help));
    Some(finding.breaks([pdb.consumer]))
}

fn report(cx: &Context<'_>, pod_owner: PodOwner<'_>) -> Option<Finding> {
    let (pdb, owner) = (pod_owner.pdb, pod_owner.reference);
    let sparing_one = || {
        let selector = pdb
            .selector
            .as_ref()
            .filter(|_| pdb.meta.origin.is_stored() && !owner.kind.is_built_in())?;
        let pods = cx.pods.selected(&pdb.meta, selector).into_iter();
        pdb.sparing_one_of(size(pods.filter(|it| it.is_active()).count()))
    };
    let finding = |what: &str| {
        let finding = lacks_count(pdb, owner, what)?.remedy(sparing_one());
        Some(finding.confidence(Confidence::certain_if(pod_owner.pod.meta.meets(&pdb.meta))))
    };
    match TargetType::of(cx, &owner.kind, &pdb.meta) {
        TargetType::Other { scales: false } => finding("has no scale subresource"),
        TargetType::Custom(copies) => for_all(copies.iter(), |copy| {
            let subresource = copy.preferred()?;
            let what = match subresource.scales() {
                false => "has no scale subresource",
                true if subresource.has(Fault::Unreachable) => "has a /scale that gives no count",
                true if subresource.has(Fault::ClusterScoped) => "is cluster-scoped",
                true if copy.version(&owner.version).is_none() => {
                    "its pods name in a version that is not served"
                }
                true => return None,
            };
            Some(
                finding(what)?
                    .of_crd(&copy.crd.meta.name)
                    .of_version(&subresource.version.name),
            )
        }),
        _ => None,
    }
}

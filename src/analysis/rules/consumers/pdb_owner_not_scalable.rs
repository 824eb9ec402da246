use crate::analysis::model::{About, Consumer, Fault, Finding, RuleId, Severity};
use crate::analysis::rules::{Context, Rule, TargetType, for_all};

pub(super) const RULE: Rule = Rule {
    id: RuleId::PdbOwnerNotScalable,
    level: "error",
    summary: "A PDB needs /scale of its pods' owner, which has none that works",
    explanation: "`maxUnavailable`, and `minAvailable` as a percentage, need the desired count of each \
        pod's direct owner. Without it the PDB reports SyncFailed and allows no eviction, \
        which blocks node drains. An integer `minAvailable` needs nothing. A custom resource \
        that owns the pods through a Deployment or StatefulSet is never asked.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    findings.extend(cx.claims.iter().filter_map(|claim| {
        let (pdb, owner) = (claim.pdb, claim.owner);
        let form = pdb.needs_scale.as_ref()?;
        let finding = |what: &str| {
            let message = format!("{} needs the desired count of {owner}, which {what}", form.value);
            Finding::new(RuleId::PdbOwnerNotScalable, Severity::Error, &pdb.meta, message)
                .at(&form.at)
                .about(About::Owner { kind: owner.kind.clone(), name: owner.name.clone() })
                .effect("the PDB reports SyncFailed and allows no eviction, which blocks node drains")
                .help("use an integer minAvailable, or give the owner's type a scale subresource that works")
                .breaks([Consumer::Pdb])
                .only_if(claim.pod.meta.meets(&pdb.meta))
        };
        match &claim.target {
            TargetType::Other { scales: false } => Some(finding("has no scale subresource")),
            TargetType::Custom(copies) => for_all(copies, |copy| {
                let subresource = copy.preferred()?;
                let what = match subresource.scales() {
                    false => "has no scale subresource",
                    true if subresource.has(Fault::Unreachable) => "has a /scale that gives no count",
                    true if subresource.has(Fault::ClusterScoped) => "is cluster-scoped",
                    true if copy.version(&owner.version).is_none() => "its pods name in a version that is not served",
                    true => return None,
                };
                Some(finding(what).of_crd(&copy.crd.meta.name).of_version(&subresource.version.name))
            }),
            _ => None,
        }
    }));
}

use crate::analysis::model::{Finding, Reference, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::TargetIsOwned,
    level: "warning, or error for a VPA when the owner scales",
    summary: "An autoscaler targets a workload that a custom resource controls",
    explanation: "The operator is likely to put its own count back, and the two then fight. It is no fault \
        when that resource controls the autoscaler too. A VPA must target the topmost owner that \
        has /scale, so adding scale to a CRD invalidates the VPAs on its child workloads.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let (autoscaler, object) = (target.autoscaler, target.object()?);
        let mut owners = cx.owners(&object.meta);
        owners.retain(|owner| !owner.kind.is_built_in());
        let scales = |owner: &&Reference| match cx.cluster() {
            Some(cluster) => cluster
                .discovery
                .preferred(&owner.kind)
                .is_some_and(|resource| resource.has_scale),
            None => {
                let copies = cx.copies(&owner.kind, &autoscaler.meta);
                !copies.is_empty()
                    && copies.iter().all(|copy| {
                        copy.preferred()
                            .is_some_and(|subresource| subresource.scales())
                    })
            }
        };
        let scaling_owner = owners.iter().copied().find(scales);
        let owner = scaling_owner.or(owners.first().copied())?;
        let finding = |severity| {
            target.finding(
                RuleId::TargetIsOwned,
                severity,
                format!("{} is controlled by {owner}", object.meta),
            )
        };
        let found = if let Some(effect) = scaling_owner.and(autoscaler.consumer.below_top_owner) {
            finding(Severity::Error)
                .effect(effect)
                .help(format!("target {owner}"))
        } else {
            let shares_owner = cx
                .owners(&autoscaler.meta)
                .iter()
                .any(|own| owners.iter().any(|owner| owner.same_object(own)));
            if shares_owner || object.workload.is_none() {
                return None;
            }
            let help = match scaling_owner {
                Some(_) => format!("target {owner}, which has /scale"),
                None => format!(
                    "see that the operator of {owner} leaves this workload to an autoscaler"
                ),
            };
            let effect = "the operator may undo what the autoscaler does";
            finding(Severity::Warning)
                .effect(effect)
                .help(help)
                .breaks([])
                .risks([autoscaler.consumer])
        };
        Some(found.only_if(object.meta.meets(&autoscaler.meta)))
    }));
}

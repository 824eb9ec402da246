use super::Findings;
use super::example::{CHECK, CRD, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT};
use super::rule::Rule;
use crate::analysis::context::Context;
use crate::analysis::model::{Link, Reference, Severity};

pub(super) const RULE: Rule = Rule {
    id: "target-is-owned",
    level: Severity::Warning,
    levels: Some("warning, or error for a VPA when the owner scales"),
    link: Some(Link::OtherWriters),
    loads: &[],
    traits: &[],
    summary: "An autoscaler targets a workload that a custom resource controls",
    explanation: "The operator is likely to put its own count back, and the two then fight. It is no fault \
        when that resource controls the autoscaler too. A VPA must target the topmost owner that \
        has /scale, so adding scale to a CRD invalidates the VPAs on its child workloads.",
    example: Example {
        command: CHECK,
        documents: &[CRD, DEPLOYMENT, HPA],
        setup: &[OWNED_BY_THE_SHARD],
        fault: HPA_ON_DEPLOYMENT,
    },
    check,
};

const OWNED_BY_THE_SHARD: (&str, &str) = (
    "  name: web\n",
    "  name: web
  ownerReferences:
  - {apiVersion: demo.example.com/v1, kind: Shard, name: a, controller: true}
",
);

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let (autoscaler, object) = (target.autoscaler, target.object?);
        let mut owners = cx.owners(&object.meta);
        owners.retain(|owner| !owner.kind.is_built_in());
        let scales = |owner: &&Reference| match cx.cluster() {
            Some(_) => cx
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
            RULE.on_target(target, format!("{} is controlled by {owner}", object.meta))
                .level(severity)
        };
        let found = if let Some(effect) = scaling_owner.and(autoscaler.consumer.below_top_owner) {
            finding(Severity::Error)
                .link(Link::Target)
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
                None => {
                    format!(
                        "see that the operator of {owner} leaves this workload to an autoscaler"
                    )
                }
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

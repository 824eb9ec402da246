use super::{missed_scale, stops};
use crate::analysis::model::{Consumer, Denial, Finding, Meta, Reference, RuleId, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::RbacScaleMissing,
    level: "note, or error when a consumer is denied",
    summary: "A right on the type is not a right on its /scale",
    explanation: "A role that may update `shards` may not update `shards/scale` (note). With `--probe`, \
        and in `why`, the API server is asked whether the service account of the HPA controller, \
        the disruption controller, KEDA or the VPA may use the /scale that it needs; a denial is \
        an error. Otherwise an HPA whose conditions quote a denial gets a warning.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    findings.extend(missed_scale(cx, &cx.inventory.roles, "*").map(|(role, rule, crd)| {
        let (plural, group) = (&crd.plural, &crd.kind.group);
        Finding::new(RuleId::RbacScaleMissing, Severity::Note, &role.meta, format!("it may write {plural}.{group}, and not {plural}/scale"))
            .at(&rule.at)
            .of_crd(&crd.meta.name)
            .effect("its holders can edit the count in the object, and kubectl scale is forbidden to them")
            .help(format!("add {plural}/scale to its resources if they are meant to scale"))
            .risks([Consumer::Scale])
    }));
    let Some(cluster) = cx.cluster() else { return };
    let denial = |consumers: &[Consumer], user: &Meta, target: &Reference| {
        cluster.denials.iter().flatten().find(|denial| {
            consumers.contains(&denial.consumer)
                && (
                    &denial.target.kind,
                    &denial.target.name,
                    &denial.target.namespace,
                ) == (&target.kind, &target.name, &user.namespace)
        })
    };
    for link in &cx.links {
        let autoscaler = link.autoscaler;
        let through = if autoscaler.is_horizontal() {
            Consumer::Hpa
        } else {
            Consumer::Vpa
        };
        let quoted = link
            .hpa
            .and_then(|hpa| hpa.status.failing("AbleToScale"))
            .filter(|condition| condition.is_denial());
        if let Some(denial) = denial(
            &[autoscaler.consumer, through],
            &autoscaler.meta,
            &autoscaler.target,
        ) {
            let finding = link.finding(RuleId::RbacScaleMissing, Severity::Error, denied(denial));
            let reason = if denial.verb == "get" {
                "FailedGetScale"
            } else {
                "FailedUpdateScale"
            };
            findings.push(finding.effect(stops(link, reason)).help(grant(denial)));
        } else if let Some(condition) = quoted.filter(|_| cluster.denials.is_none()) {
            let finding = link.finding(
                RuleId::RbacScaleMissing,
                Severity::Warning,
                format!("the HPA reports: {}", condition.message),
            );
            findings.push(
                finding
                    .effect(stops(link, &condition.reason))
                    .help("grant that right; `scan --probe` tells whether it is still missing"),
            );
        }
    }
    for claim in &cx.claims {
        if let Some(denial) = denial(&[Consumer::Pdb], &claim.pdb.meta, claim.owner) {
            let finding = Finding::new(
                RuleId::RbacScaleMissing,
                Severity::Error,
                &claim.pdb.meta,
                denied(denial),
            );
            findings.push(
                finding
                    .effect("the PDB reports SyncFailed and allows no eviction")
                    .help(grant(denial))
                    .breaks([Consumer::Pdb]),
            );
        }
    }
}

fn denied(denial: &Denial) -> String {
    format!(
        "{} may not {} {}/scale",
        denial.account, denial.verb, denial.plural
    )
}

fn grant(denial: &Denial) -> String {
    format!(
        "bind it to a role with the verb {} on {}/scale in the group {:?}",
        denial.verb, denial.plural, denial.target.kind.group
    )
}

use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::Rule;
use super::shared::missed_scale;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Consumer, Denial, Impact, Link, Load, Meta, Reference, Severity, one_line,
};

pub(super) const RULE: Rule = Rule {
    id: "rbac-scale-missing",
    level: Severity::Note,
    levels: Some("note, or error when a consumer is denied"),
    link: Some(Link::Scale),
    loads: &[Load::Roles, Load::Pods],
    traits: &[],
    summary: "A right on the type is not a right on its /scale",
    explanation: "A role that may update `shards` may not update `shards/scale` (note). With `--probe`, \
        and in `why`, the API server is asked whether the service account of the HPA controller, \
        the disruption controller, KEDA or each part of the VPA has the rights that it needs; a \
        denial is an error. Otherwise an autoscaler whose conditions quote a denial gets a warning.",
    example: Example {
        command: CHECK,
        documents: &[CRD, ROLE],
        setup: &[],
        fault: ("[shards, shards/scale]", "[shards]"),
        finds: "it may write shards.demo.example.com, and not shards/scale",
        effect: "its holders can edit the count in the object, and kubectl scale is forbidden to \
            them",
    },
    check,
};

const ROLE: &str = "\
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: editor, namespace: demo}
rules:
- apiGroups: [demo.example.com]
  resources: [shards, shards/scale]
  verbs: [get, update, patch]
";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(
        missed_scale(cx, &cx.inventory.roles, "*").map(|(role, rule, crd)| {
            let (plural, group) = (&crd.plural, &crd.kind.group);
            RULE.finding(
                &role.meta,
                format!("it may write {plural}.{group}, and not {plural}/scale"),
            )
            .at(&rule.at)
            .link(None)
            .of_crd(&crd.meta.name)
            .effect(
                "its holders can edit the count in the object, and kubectl scale is forbidden to \
                 them",
            )
            .help(format!(
                "add {plural}/scale to its resources if they are meant to scale"
            ))
            .risks(consumers::all().filter(|consumer| consumer.accounts.is_empty()))
        }),
    );
    let denials = cx
        .cluster()
        .and_then(|cluster| cluster.denials.as_deref())
        .unwrap_or_default();
    let denial = |consumer: &Consumer, user: &Meta, reference: &Reference| {
        denials.iter().find(|denial| {
            (denial.consumer == consumer || Some(denial.consumer) == consumer.delegate)
                && (
                    &denial.target.kind,
                    &denial.target.name,
                    &denial.target.namespace,
                ) == (&reference.kind, &reference.name, &user.namespace)
        })
    };
    for target in &cx.targets {
        let autoscaler = target.autoscaler;
        let quoted = cx
            .complaints(target)
            .find(|(_, condition)| condition.is_denial());
        if let Some(denial) = denial(autoscaler.consumer, &autoscaler.meta, &autoscaler.target) {
            let finding = RULE
                .on_target(target, denied(denial))
                .level(Severity::Error);
            let link = if denial.verb == "get" {
                Link::Scale
            } else {
                Link::Writes
            };
            let effect = match denial.verb.as_str() {
                _ if denial.is_applier => "it recommends, and no pod ever gets the new requests",
                "update" if denial.consumer.delegate.is_some() => {
                    "it can neither wake nor idle the target"
                }
                _ => target.stops(link),
            };
            findings.push(finding.link(link).effect(effect).help(grant(denial)));
        } else if let Some((holder, condition)) = quoted {
            let finding = RULE.on_target(
                target,
                format!(
                    "{} reports: {}",
                    holder.consumer,
                    one_line(&condition.message)
                ),
            );
            findings.push(
                finding
                    .level(Severity::Warning)
                    .impact(Impact::Fails)
                    .effect(format!("it cannot use {}", autoscaler.target))
                    .help("bind that account to a role with the right that is named"),
            );
        }
    }
    if denials.is_empty() {
        return;
    }
    for pod_owner in cx.pod_owners.iter() {
        if let Some(denial) = denial(
            pod_owner.pdb.consumer,
            &pod_owner.pdb.meta,
            pod_owner.reference,
        ) {
            let finding = RULE
                .finding(&pod_owner.pdb.meta, denied(denial))
                .level(Severity::Error);
            findings.push(
                finding
                    .effect((pod_owner.pdb.consumer.stops)(Link::Scale))
                    .help(grant(denial))
                    .breaks([pod_owner.pdb.consumer]),
            );
        }
    }
}

fn denied(denial: &Denial) -> String {
    format!(
        "{} may not {} {}",
        denial.account, denial.verb, denial.resource
    )
}

fn grant(denial: &Denial) -> String {
    format!(
        "bind it to a role with the verb {} on {} in the group {:?}",
        denial.verb, denial.resource, denial.target.kind.group
    )
}

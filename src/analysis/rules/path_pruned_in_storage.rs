use super::Findings;
use super::example::{CHECK, CRD, Example, STORED_AS_V1BETA1};
use super::rule::Rule;
use super::shared::{check_paths, effect, impact_of_losing, link_of};
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{About, Fault, Link, Severity};

pub(super) const RULE: Rule = Rule {
    id: "path-pruned-in-storage",
    level: Severity::Warning,
    levels: Some("warning in manifests, error in a cluster or a dump of one"),
    link: Some(Link::Scale),
    loads: &[],
    traits: &[],
    summary: "The storage version drops the field that a path names",
    explanation: "With no conversion webhook, an object is stored under the schema of the storage version, \
        whichever version it was written in. A field that only the served version declares is \
        accepted and lost. In a cluster, or a dump of one, this counts toward the verdict. In a manifest it does not, \
        because the webhook is commonly patched in at install time; where a \
        kustomization does that, nothing is reported.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[STORED_AS_V1BETA1],
        fault: ("{replicas: {type: integer}}}", "{size: {type: integer}}}"),
        finds: "specReplicasPath names .spec.replicas, which the storage version v1beta1 does \
            not have, and no webhook converts",
        effect: "kubectl scale prints \"scaled\", exits 0 and changes nothing; an HPA gets \
            FailedGetScale",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_paths(cx, findings, |subresource, role, _| {
        let (storage, path) = (
            &subresource.pruned_in_storage(role)?.name,
            subresource.version.path(role)?,
        );
        let message = format!(
            "{} names {}, which the storage version {storage} does not have, and no webhook \
             converts",
            role.key(),
            path.value
        );
        let finding = |severity| {
            RULE.on_version(subresource, message)
                .level(severity)
                .at(&path.at)
                .about(About::Path(role))
                .link(link_of(role))
                .effect(effect(subresource, role))
                .help(format!(
                    "declare {} in {storage} too, or install the CRD with a conversion webhook",
                    path.value
                ))
        };
        let victims = consumers::hurt_by(Fault::of_losing(role));
        Some(if subresource.fault(role).is_some() {
            finding(Severity::Error)
                .breaks(victims)
                .impact(impact_of_losing(role))
        } else if cx.may_be_patched(&[(&subresource.crd.meta, &["conversion"])]) {
            return None;
        } else {
            finding(Severity::Warning).risks(victims)
        })
    });
}

use super::{stops, version_used, vpa_knows};
use crate::analysis::model::{
    Consumer, Fault, Finding, Party, Role, RuleId, ScaleSubresource, Severity,
};
use crate::analysis::rules::{Context, Link, Rule, TargetType};

pub(super) const RULE: Rule = Rule {
    id: RuleId::TargetNotScalable,
    level: "error",
    summary: "The version that a consumer really uses has no /scale that works for it",
    explanation: "Scale clients ignore the version in the reference and use the served version of highest \
        priority, with no fallback. KEDA also needs the named version to be served. Kubernetes \
        reports a missing subresource as if the object were not found. It is also raised on a \
        CRD with no scale for which the configuration names consumers.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    for link in &cx.links {
        let kind = &link.autoscaler.target.kind;
        let finding = |message| {
            link.finding(RuleId::TargetNotScalable, Severity::Error, message)
                .effect(stops(link, "FailedGetScale"))
        };
        let found = match link.target {
            TargetType::Other { scales: false } if !vpa_knows(link) => Some(
                finding(format!("{kind} has no scale subresource"))
                    .help("target a workload or a custom resource that has one"),
            ),
            _ => unserved(cx, link)
                .map(|message| finding(message).help("name a version that is served"))
                .or_else(|| {
                    link.check(|subresource| {
                        let (what, help) = obstacle(subresource)?;
                        Some(
                            finding(format!("{} {what}", version_used(link, subresource)))
                                .help(help)
                                .fix_by(Party::Author),
                        )
                    })
                }),
        };
        findings.extend(found);
    }
    for definition in cx
        .definitions
        .iter()
        .filter(|definition| !definition.crd.means_to_scale())
    {
        let name = &definition.crd.meta.name;
        if cx.settings.is_named(name) {
            let message =
                "the configuration names consumers for this CRD, and it has no scale subresource";
            let finding = Finding::new(
                RuleId::TargetNotScalable,
                Severity::Error,
                &definition.crd.meta,
                message,
            );
            findings.push(
                finding
                    .of_crd(name)
                    .help("declare subresources.scale")
                    .fix_by(Party::Author)
                    .breaks(Consumer::ALL),
            );
        }
    }
}

fn obstacle(subresource: &ScaleSubresource<'_>) -> Option<(&'static str, String)> {
    let (crd, version) = (&subresource.crd.meta.name, &subresource.version.name);
    if !subresource.scales() {
        Some((
            "has no scale subresource",
            format!("declare subresources.scale in {version} of {crd}"),
        ))
    } else if subresource.has(Fault::Unreachable) {
        Some((
            "has a /scale that gives no count",
            format!("fix the scale paths of {crd}"),
        ))
    } else if subresource.paths.status.fault(Role::Status) == Some(Fault::StatusRefused) {
        Some((
            "cannot store a status, as its current count has the wrong type",
            format!("fix statusReplicasPath of {crd}"),
        ))
    } else {
        None
    }
}

fn unserved(cx: &Context<'_>, link: &Link<'_>) -> Option<String> {
    let (target, copies) = (&link.autoscaler.target, link.target.copies());
    if !copies.is_empty() && copies.iter().all(|copy| copy.preferred().is_none()) {
        return Some(format!("{} has no served version", target.kind));
    }
    let served = match (&link.target, cx.cluster()) {
        _ if link.autoscaler.consumer != Consumer::Keda => true,
        (TargetType::Custom(copies), _) => copies
            .iter()
            .any(|copy| copy.version(&target.version).is_some()),
        (TargetType::Other { .. }, Some(cluster)) => cluster
            .discovery
            .versions_of(&target.kind)
            .any(|found| found.version == target.version),
        _ => true,
    };
    (!served).then(|| {
        format!(
            "{} is not served in {}, the version that KEDA looks up",
            target.kind, target.version
        )
    })
}

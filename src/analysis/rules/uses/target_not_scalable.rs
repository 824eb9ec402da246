use super::version_used;
use crate::analysis::consumers;
use crate::analysis::context::{ScaleTarget, TargetType};
use crate::analysis::model::{
    Fault, Finding, Link, Party, Role, RuleId, ScaleSubresource, Severity, VersionUsed,
};
use crate::analysis::rules::{Context, Rule};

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
    for target in &cx.targets {
        let kind = &target.autoscaler.target.kind;
        let finding = |message| {
            target
                .finding(RuleId::TargetNotScalable, Severity::Error, message)
                .effect(target.stops(Link::Scale))
        };
        let found = match target.type_info {
            TargetType::Other { scales: false } if !target.is_known_by_kind() => Some(
                finding(format!("{kind} has no scale subresource"))
                    .help("target a workload or a custom resource that has one"),
            ),
            _ => unserved(cx, target)
                .map(|message| finding(message).help("name a version that is served"))
                .or_else(|| {
                    target.check(|subresource| {
                        let (what, help) = obstacle(subresource)?;
                        Some(
                            finding(format!("{} {what}", version_used(target, subresource)))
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
        if cx.expected.is_named(name) {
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
                    .breaks(consumers::all()),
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

fn unserved(cx: &Context<'_>, target: &ScaleTarget<'_>) -> Option<String> {
    let (reference, copies) = (&target.autoscaler.target, target.type_info.copies());
    if !copies.is_empty() && copies.iter().all(|copy| copy.preferred().is_none()) {
        return Some(format!("{} has no served version", reference.kind));
    }
    let served = match (&target.type_info, cx.cluster()) {
        _ if target.autoscaler.consumer.version != VersionUsed::PreferredIfNamedIsServed => true,
        (TargetType::Custom(copies), _) => copies
            .iter()
            .any(|copy| copy.version(&reference.version).is_some()),
        (TargetType::Other { .. }, Some(cluster)) => cluster
            .discovery
            .versions_of(&reference.kind)
            .any(|found| found.version == reference.version),
        _ => true,
    };
    (!served).then(|| {
        format!(
            "{} is not served in {}, the version that {} looks up",
            reference.kind, reference.version, target.autoscaler.consumer
        )
    })
}

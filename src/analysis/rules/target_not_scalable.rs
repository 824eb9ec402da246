use super::Findings;
use super::example::{CHECK, CRD, Example, HPA, NO_SCALE};
use super::rule::{Rule, Trait};
use super::shared::{check_version_used, version_used};
use crate::analysis::consumers;
use crate::analysis::context::{Context, ScaleTarget, TargetType};
use crate::analysis::model::{
    Consumer, Fault, Finding, Link, Party, Role, ScaleSubresource, Service, Severity, Verdict,
    VersionUsed,
};

pub(super) const RULE: Rule = Rule {
    id: "target-not-scalable",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[Trait::Symptom],
    summary: "The version that a consumer really uses has no /scale that works for it",
    explanation: "Scale clients ignore the version in the reference and use the served version of highest \
        priority, with no fallback. KEDA also needs the named version to be served. Kubernetes \
        reports a missing subresource as if the object were not found. It is also raised on a \
        CRD with no scale for which the configuration names consumers.",
    example: Example {
        command: CHECK,
        documents: &[CRD, HPA],
        setup: &[],
        fault: NO_SCALE,
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(
        cx.targets
            .iter()
            .filter_map(|target| of_autoscaler(cx, target)),
    );
    let crds = cx.definitions.iter().map(|definition| definition.crd);
    for crd in crds.filter(|crd| !crd.means_to_scale() && cx.expected.is_named(&crd.meta.name)) {
        let message =
            "the configuration names consumers for this CRD, and it has no scale subresource";
        findings.push(
            RULE.finding(&crd.meta, message)
                .of_crd(&crd.meta.name)
                .link(Link::Version)
                .help("declare subresources.scale")
                .fix_by(Party::Author)
                .breaks(consumers::all()),
        );
    }
}

fn of_autoscaler(cx: &Context<'_>, target: &ScaleTarget<'_>) -> Option<Finding> {
    let finding = |message| {
        RULE.on_target(target, message)
            .effect(target.stops(Link::Scale))
    };
    if matches!(target.type_info, TargetType::Other { scales: false }) && !target.is_known_by_kind()
    {
        let message = format!("{} has no scale subresource", target.autoscaler.target.kind);
        return Some(finding(message).help("target a workload or a custom resource that has one"));
    }
    let copies = target.type_info.copies();
    if let Some(message) = unserved(cx, target) {
        let link = if copies.is_empty() {
            Link::Scale
        } else {
            Link::Version
        };
        return Some(
            finding(message)
                .link(link)
                .help("name a version that is served"),
        );
    }
    let mut served = copies.iter().flat_map(|copy| copy.served());
    let another_would_do =
        served.any(|other| !other.is_preferred() && other.verdict() <= Verdict::Nosel);
    let link = if another_would_do {
        Link::Version
    } else {
        Link::Scale
    };
    check_version_used(target, |subresource| {
        let (what, help) = obstacle(subresource, target.autoscaler.consumer)?;
        let message = format!("{} {what}", version_used(target, subresource));
        Some(finding(message).link(link).help(help).fix_by(Party::Author))
    })
}

fn obstacle(
    subresource: &ScaleSubresource<'_>,
    consumer: &Consumer,
) -> Option<(&'static str, String)> {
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
    } else if subresource.paths.status.fault(Role::Status) == Some(Fault::StatusRefused)
        && Fault::StatusRefused.service(consumer) == Service::No
    {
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

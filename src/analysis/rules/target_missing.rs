use super::example::{CRD, Example, HPA, POD, SCAN, SHARD};
use super::rule::{Rule, Trait};
use crate::analysis::context::{Context, ScaleTarget, TargetType, built_in_group};
use crate::analysis::model::{Finding, GroupKind, Link, Severity, closest};

pub(super) const RULE: Rule = Rule {
    id: "target-missing",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Target),
    loads: &[],
    traits: &[Trait::Transient],
    summary: "An autoscaler's target does not exist",
    explanation: "In a cluster, there is no such kind or no such object in the autoscaler's namespace. In \
        files, the target may be defined elsewhere, so only a kind that a built-in group does \
        not have is reported. An apiVersion that is empty or has no slash means the core group. \
        KEDA defaults apiVersion to apps/v1 and kind to Deployment, each on its own.",
    example: Example {
        command: SCAN,
        documents: &[CRD, SHARD, POD, HPA],
        setup: &[],
        fault: ("name: a}", "name: b}"),
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let (message, help) = match target.type_info {
            TargetType::Missing if !target.is_known_by_kind() => no_kind(cx, target),
            TargetType::Missing | TargetType::Unchecked(_) => return None,
            _ => no_object(cx, target)?,
        };
        Some(
            RULE.on_target(target, message)
                .effect(target.stops(Link::Scale))
                .help(help),
        )
    }));
}

fn no_kind(cx: &Context<'_>, target: &ScaleTarget<'_>) -> (String, String) {
    let kind = &target.autoscaler.target.kind;
    let message = match kind.group.as_str() {
        "" => format!("the core group has no kind {}", kind.kind),
        group => format!("the group {group} has no kind {}", kind.kind),
    };
    let api_version = |found: &GroupKind, version: &str| {
        format!("{}/{version}", found.group)
            .trim_start_matches('/')
            .to_owned()
    };
    let served = cx
        .cluster()
        .into_iter()
        .flat_map(|cluster| &cluster.discovery.resources)
        .map(|found| (&found.kind, &found.version));
    let defined = cx
        .definitions
        .iter()
        .filter_map(|found| Some((&found.crd.kind, &found.crd.preferred()?.name)));
    let alike = served
        .chain(defined)
        .filter(|(found, _)| found.kind.eq_ignore_ascii_case(&kind.kind));
    // Several groups may have the kind; the one with an object of the target's name is meant.
    let names_object = |found: &GroupKind| {
        cx.inventory.objects.iter().any(|object| {
            object.meta.kind == *found
                && object.meta.name == target.autoscaler.target.name
                && object.meta.may_share_namespace(&target.autoscaler.meta)
        })
    };
    let meant = alike.min_by_key(|(found, _)| {
        (
            !names_object(found),
            strsim::osa_distance(&found.group, &kind.group),
        )
    });
    let help = match (built_in_group(&kind.kind), meant) {
        (Some(group), _) => format!(
            "did you mean apiVersion {}?",
            api_version(&GroupKind::new(group, ""), "v1")
        ),
        (_, Some((found, version))) => format!(
            "did you mean apiVersion {} and kind {}?",
            api_version(found, version),
            found.kind
        ),
        _ => "give the target's own apiVersion, as GROUP/VERSION, and kind; and see that its CRD is installed".to_owned(),
    };
    (message, help)
}

fn no_object(cx: &Context<'_>, target: &ScaleTarget<'_>) -> Option<(String, String)> {
    let (reference, meta) = (&target.autoscaler.target, &target.autoscaler.meta);
    let cluster = cx.cluster().filter(|_| target.objects.is_empty())?;
    cluster
        .discovery
        .preferred(&reference.kind)
        .filter(|resource| resource.namespaced)?;
    cluster
        .covers(
            &reference.kind,
            meta.namespace.as_deref(),
            Some(&reference.name),
        )
        .ok()?;
    let peers = cx
        .inventory
        .objects
        .iter()
        .map(|object| &object.meta)
        .filter(|peer| peer.kind == reference.kind && peer.meets(meta));
    let help = match closest(&reference.name, peers.map(|peer| peer.name.as_str())) {
        Some(name) => format!("did you mean {name}?"),
        None => {
            "create the target in the autoscaler's own namespace, or correct its name".to_owned()
        }
    };
    Some((
        format!(
            "there is no {reference} in the namespace {}",
            meta.namespace.as_deref().unwrap_or_default()
        ),
        help,
    ))
}

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::Findings;
use super::example::{CRD, Example, HPA, POD, SCAN, SHARD};
use super::rule::{Rule, Trait};
use crate::analysis::autoscaler::{NearMisses, ScaleTarget, Slip, TargetType};
use crate::analysis::context::Context;
use crate::analysis::hpa;
use crate::analysis::model::{
    ApiKind, Build, ClusterFacts, Complaint, Confidence, Finding, GroupKind, Help, Impact, KINDS,
    Link, Load, Object, Reference, Severity, WellKnown, closest, listed, misspells,
};

pub(super) const RULE: Rule = Rule {
    id: "target-missing",
    level: Severity::Error,
    levels: Some("error, or warning in files, where it may be deployed apart"),
    link: Some(Link::Target),
    loads: &[Load::Workloads],
    traits: &[Trait::Transient],
    summary: "An autoscaler's target does not exist",
    explanation: "In a cluster, there is no such kind or no such object in the autoscaler's namespace. In \
        files, the target may be defined elsewhere, so three things are reported: a kind that a \
        built-in group does not have, a workload that a whole rendering lacks, and a near miss. That is a workload beside the autoscaler, \
        with no autoscaler of its own, whose name, kind or namespace is a little off. An apiVersion that is empty or has no slash means the core group. \
        KEDA defaults apiVersion to apps/v1 and kind to Deployment, each on its own.",
    example: Example {
        command: SCAN,
        documents: &[CRD, SHARD, POD, HPA],
        setup: &[],
        fault: ("name: a}", "name: b}"),
        finds: "there is no Shard/b in the namespace demo",
        effect: "the HPA is listed as usual, gets FailedGetScale and never scales on a metric",
    },
    check,
};

/// A name is held against no more of its neighbours' than this, to find the one that was meant.
const MOST_PEERS: usize = 500;

/// Each kind that is known, with a version of it, by its name in lower case.
type Kinds<'a> = HashMap<String, Vec<(&'a GroupKind, &'a String)>>;
/// The objects of each namespace, by kind.
type Peers<'a> = HashMap<&'a Option<String>, HashMap<&'a GroupKind, Vec<&'a Object>>>;

fn kinds<'a>(cx: &Context<'a>) -> Kinds<'a> {
    let served = cx
        .cluster()
        .into_iter()
        .flat_map(|cluster| &cluster.discovery.resources)
        .map(|found| (&found.kind, &found.version));
    let defined = cx
        .definitions
        .iter()
        .filter_map(|found| Some((&found.crd.kind, &found.crd.preferred()?.name)));
    let (mut kinds, mut seen) = (Kinds::new(), HashSet::new());
    for found in served.chain(defined).filter(|(kind, _)| seen.insert(*kind)) {
        kinds
            .entry(found.0.kind.to_lowercase())
            .or_default()
            .push(found);
    }
    kinds
}

fn peers<'a>(cx: &Context<'a>) -> Peers<'a> {
    let mut peers = Peers::new();
    for object in &cx.inventory.objects {
        let beside = peers.entry(&object.meta.namespace).or_default();
        beside.entry(&object.meta.kind).or_default().push(object);
    }
    peers
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let (kinds, peers) = (LazyCell::new(|| kinds(cx)), LazyCell::new(|| peers(cx)));
    let (neighbours, for_others) = (NearMisses::new(cx), LazyCell::new(|| serving_others(cx)));
    findings.extend(cx.targets.iter().filter_map(|target| {
        let (message, help) = match target.type_info {
            TargetType::Missing if is_refused(cx, target) => return None,
            TargetType::Missing if !target.is_known_by_kind() => no_kind(cx, target, &kinds),
            TargetType::Missing => return None,
            TargetType::Unchecked(_) => return near_miss(target, &neighbours),
            _ if is_absent(cx, target) => no_object(cx, target, &peers),
            _ => {
                let finding = near_miss(target, &neighbours).or_else(|| {
                    let unit = target.autoscaler.meta.origin.unit();
                    not_in_the_release(cx, target).filter(|_| !for_others.contains(&unit))
                })?;
                // It is not even created, so its target comes second.
                let is_created = !cx.is_refused(&target.autoscaler.meta);
                return Some(finding.confidence(Confidence::certain_if(is_created)));
            }
        };
        Some(
            RULE.on_target(target, message)
                .effect(target.stops(Link::Scale))
                .help(help),
        )
    }));
}

/// Whether the release that the user names refuses the reference, which another rule then says.
fn is_refused(cx: &Context<'_>, target: &ScaleTarget<'_>) -> bool {
    let autoscaler = target.autoscaler;
    *autoscaler.consumer == hpa::CONSUMER
        && !autoscaler.meta.origin.is_stored()
        && autoscaler.target.kind.group.is_empty()
        && cx.expected.kube_version >= Some(hpa::GROUP_IS_REQUIRED)
}

/// The renderings that lack so many targets that they are meant for what is deployed apart.
fn serving_others<'a>(cx: &Context<'a>) -> HashSet<Option<&'a str>> {
    const MANY: usize = 4;
    let mut absent: HashMap<_, HashSet<_>> = HashMap::new();
    for autoscaler in cx
        .targets
        .iter()
        .filter(|it| it.object().is_none())
        .map(|it| it.autoscaler)
    {
        let names = absent.entry(autoscaler.meta.origin.unit()).or_default();
        names.insert(&autoscaler.target.name);
    }
    absent.retain(|_, names| names.len() >= MANY);
    absent.into_keys().collect()
}

fn not_in_the_release<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Option<Finding> {
    let (own, reference) = (&target.autoscaler.meta, &target.autoscaler.target);
    let map = cx.rendering_of(own)?;
    // Whoever turns it on may have to name the target.
    let is_absent = reference.kind.is_workload()
        && target.object().is_none()
        && !map.may_have(&reference.kind.kind, &reference.name)
        && cx.is_in_whole_release(own, [&*reference.name].into_iter());
    is_absent.then(|| {
        let others = listed(map.names_of(&reference.kind.kind));
        let help = match others.is_empty() {
            true => {
                "aim it at a workload of the release, or render it only with its target".to_owned()
            }
            false => format!("name the workload that it should scale; the release has {others}"),
        };
        RULE.on_target(target, format!("there is no {reference} in this rendering"))
            .effect(format!(
                "unless it is deployed apart, {}",
                target.stops(Link::Scale)
            ))
            .help(help)
            .impact(Impact::Fails)
            .confidence(Confidence::Likely)
    })
}

fn near_miss<'a>(target: &ScaleTarget<'a>, misses: &NearMisses<'_, 'a>) -> Option<Finding> {
    let reference = &target.autoscaler.target;
    let (message, help): (_, Help) = match misses.stranded_by(target) {
        Some(Build {
            top,
            prefix,
            suffix,
            ..
        }) => {
            let by = format!(
                "the kustomization in {}",
                if top.is_empty() { "." } else { top }
            );
            renamed(
                &by,
                reference,
                &format!("{prefix}{}{suffix}", reference.name),
            )
        }
        None => misses
            .of(target)
            .map(|(object, slip)| slipped(target, object, slip))?,
    };
    let effect = format!(
        "unless it is defined elsewhere, {}",
        target.stops(Link::Scale)
    );
    Some(
        RULE.on_target(target, message)
            .effect(effect)
            .help(help)
            .impact(Impact::Fails)
            .confidence(Confidence::Likely),
    )
}

fn renamed(by: &str, reference: &Reference, name: &str) -> (String, Help) {
    (
        format!("{by} renames {reference} to {name}, and not the autoscaler's reference to it"),
        format!(
            "patch the reference to {name}, or teach kustomize the field with a nameReference under `configurations`"
        ).into(),
    )
}

fn slipped(target: &ScaleTarget<'_>, object: &Object, slip: Slip) -> (String, Help) {
    let (reference, own, meant) = (
        &target.autoscaler.target,
        &target.autoscaler.meta,
        &object.meta,
    );
    let beside = if own.origin.is_rendering() {
        "in this rendering"
    } else {
        "beside it"
    };
    let but = |found: String| format!("there is no {reference} {beside}, but there is {found}");
    let remedy = target
        .autoscaler
        .aimed_at(&meant.kind, &object.version, &meant.name);
    match slip {
        Slip::Renamed => renamed("kustomize", reference, &meant.name),
        Slip::Name => (
            but(meant.to_string()),
            Help::new(format!("did you mean {}?", meant.name), remedy),
        ),
        Slip::OneOfSeveral => (
            but(format!("{meant}, and others with such a name")),
            "name the one that it should scale".into(),
        ),
        Slip::Kind => {
            let api_version = format!("{}/{}", meant.kind.group, object.version);
            let api_version = api_version.trim_start_matches('/');
            (
                but(format!("{meant} of {api_version}")),
                Help::new(
                    format!(
                        "did you mean apiVersion {api_version} and kind {}?",
                        meant.kind.kind
                    ),
                    remedy,
                ),
            )
        }
        Slip::Namespace => {
            let [own, its] = [own, meant].map(|it| it.namespace.as_deref().unwrap_or_default());
            (
                format!("it is in the namespace {own}, and {reference} is in {its}"),
                "put both in one namespace; an autoscaler looks only in its own".into(),
            )
        }
    }
}

fn no_kind<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>, kinds: &Kinds<'a>) -> (String, Help) {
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
    let alike = kinds
        .get(&kind.kind.to_lowercase())
        .into_iter()
        .flatten()
        .take(MOST_PEERS)
        .copied();
    // Several groups may have the kind; the one with an object of the target's name is meant.
    let names_object =
        |found| cx.has_object(found, &target.autoscaler.target, &target.autoscaler.meta);
    let meant = alike.min_by_key(|(found, _)| {
        (
            !names_object(found),
            strsim::osa_distance(&found.group, &kind.group),
        )
    });
    let of_group = || {
        let all = kinds
            .values()
            .flatten()
            .filter(|(found, _)| found.group == kind.group && names_object(found));
        all.map(|(found, _)| &found.kind).min()
    };

    let mut workloads = KINDS.iter().filter(|it| it.makes_pods);
    let built_in = ApiKind::built_in(&kind.kind)
        .or_else(|| workloads.find(|it| meant.is_none() && misspells(&kind.kind, it.kind)));
    let help = match (built_in, meant) {
        _ if target.autoscaler.has_default_kind() => format!(
            "set kind{}; where it is left out, {} takes it to be Deployment",
            of_group()
                .map(|kind| format!(" to {kind}"))
                .unwrap_or_default(),
            target.autoscaler.consumer
        ),
        (Some(known), _) if known.kind != kind.kind && known.group == kind.group => {
            format!("did you mean kind {}?", known.kind)
        }
        (Some(known), _) if known.kind != kind.kind => format!(
            "did you mean apiVersion {} and kind {}?",
            api_version(&known.group_kind(), "v1"),
            known.kind
        ),
        (Some(known), _) => format!(
            "did you mean apiVersion {}?",
            api_version(&known.group_kind(), "v1")
        ),
        (_, Some((found, version))) => format!(
            "did you mean apiVersion {} and kind {}?",
            api_version(found, version),
            found.kind
        ),
        _ => "give the target's own apiVersion, as GROUP/VERSION, and kind; and see that its \
              CRD is installed"
            .to_owned(),
    };
    let (autoscaler, reference) = (target.autoscaler, &target.autoscaler.target);
    let built_in = built_in.filter(|it| it.has_scale && !autoscaler.has_default_kind());
    let remedy = match (built_in, meant) {
        (Some(known), _) => autoscaler.aimed_at(&known.group_kind(), "v1", &reference.name),
        (_, Some((found, version))) if !autoscaler.has_default_kind() => {
            autoscaler.aimed_at(found, version, &reference.name)
        }
        _ => None,
    };
    (message, Help::new(help, remedy))
}

/// Whether a cluster has shown that there is no such object, or in a dump the autoscaler says so.
fn is_absent<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> bool {
    let (reference, meta) = (&target.autoscaler.target, &target.autoscaler.meta);
    let was_listed = |cluster: &ClusterFacts| {
        cluster
            .covers_object(&target.autoscaler.target_key())
            .is_ok()
    };
    let is_shown = match cx.cluster() {
        Some(cluster) => {
            cx.preferred(&reference.kind)
                .is_some_and(|it| it.namespaced)
                && was_listed(cluster)
        }
        // Of a custom type, the same words may mean that it has no /scale.
        None => {
            let complaint = cx.complaint(target, Complaint::CannotRead);
            reference.kind.is_scalable_workload()
                && complaint.is_some_and(|it| {
                    it.message
                        .contains(&format!("{:?} not found", reference.name))
                })
        }
    };
    is_shown && !cx.has_object(&reference.kind, reference, meta)
}

fn no_object<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>, peers: &Peers<'a>) -> (String, Help) {
    let (autoscaler, reference) = (target.autoscaler, &target.autoscaler.target);
    let namespace = &autoscaler.meta.namespace;
    let absent = format!(
        "there is no {reference} in the namespace {}",
        namespace.as_deref().unwrap_or_default()
    );
    let beside = peers.get(namespace).into_iter().flatten();
    let scales = |kind: &GroupKind| match TargetType::of(cx, kind, &autoscaler.meta) {
        TargetType::Custom(copies) => copies.iter().any(|it| it.crd.means_to_scale()),
        TargetType::Other { scales } => scales,
        TargetType::Unchecked(_) => WellKnown::of(kind).is_some(),
        TargetType::Missing => false,
    };
    let others = beside.clone().filter(|(kind, _)| scales(kind));
    let namesakes = others.flat_map(|(_, all)| {
        all.iter()
            .take(MOST_PEERS)
            .find(|it| it.meta.name == reference.name)
    });
    // An operator may give its workload the name of the object that owns it.
    let namesake = namesakes.min_by_key(|it| (it.meta.owner.is_some(), &it.meta.kind));
    if let Some(object) = namesake {
        let (_, help) = slipped(target, object, Slip::Kind);
        return (format!("{absent}, but there is {}", object.meta), help);
    }
    let alike = beside
        .filter(|(kind, _)| ***kind == reference.kind)
        .flat_map(|(_, all)| all);
    let is_free = |it: &&&'a Object| {
        let mut its = cx.autoscalers_of(&it.meta);
        !its.any(|it| it.autoscaler.is_horizontal() == autoscaler.is_horizontal())
    };
    let names = alike
        .take(MOST_PEERS)
        .filter(is_free)
        .map(|it| it.meta.name.as_str());
    let help = match closest(&reference.name, names) {
        Some(name) => Help::new(
            format!("did you mean {name}?"),
            autoscaler.aimed_at(&reference.kind, &reference.version, name),
        ),
        None => "create the target in the autoscaler's own namespace, or correct its name".into(),
    };
    (absent, help)
}

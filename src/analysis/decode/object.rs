//! Scalable objects: only the fields that their scale paths name are kept.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::pod_spec::pod_spec;
use super::{Node, Shape, api_service, capacity, meta};
use crate::analysis::crd::PathState;
use crate::analysis::model::{
    ApiKind, ClaimTemplate, Content, Crd, Field, FieldPath, GroupKind, JobEnd, Meta, Object,
    Ordinals, Scalar, ScalePath, WellKnown, Workload, Writer, misspells, one_line,
};

pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// A workload has only the first, for pods that it cannot create. Custom types have only habits.
pub(crate) const FAILING_CONDITIONS: [(&str, &str); 4] = [
    ("ReplicaFailure", "True"),
    ("Degraded", "True"),
    ("Stalled", "True"),
    ("Ready", "False"),
];

/// The fields to keep of each kind's objects.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WantedFields {
    by_kind: HashMap<GroupKind, Vec<Wanted>>,
    /// `.spec.replicas`: the count of built-in workloads, and what KEDA reads of any type.
    literal: Vec<Wanted>,
}

#[derive(Clone, Debug, PartialEq)]
struct Wanted {
    path: FieldPath,
    scale_path: ScalePath,
    undeclared: bool,
}

impl WantedFields {
    pub(crate) fn of(crds: &[Arc<Crd>]) -> Self {
        let literal = vec![Wanted {
            path: ScalePath::Spec.usual_path(),
            scale_path: ScalePath::Spec,
            undeclared: false,
        }];
        let mut by_kind = HashMap::new();
        for crd in crds {
            let fields: &mut Vec<Wanted> = by_kind
                .entry(crd.kind.clone())
                .or_insert_with(|| literal.clone());
            for (version, scale_path) in crd
                .versions
                .iter()
                .flat_map(|version| ScalePath::ALL.map(|scale_path| (version, scale_path)))
            {
                let Some(path) = version.path(scale_path) else {
                    continue;
                };
                let undeclared = PathState::of(crd, version, scale_path) == PathState::Undeclared;
                match fields.iter_mut().find(|wanted| wanted.path == path.value) {
                    Some(wanted) => wanted.undeclared |= undeclared,
                    None => fields.push(Wanted {
                        path: path.value.clone(),
                        scale_path,
                        undeclared,
                    }),
                }
            }
        }
        Self { by_kind, literal }
    }

    fn for_kind(&self, kind: &GroupKind) -> &[Wanted] {
        self.by_kind.get(kind).unwrap_or(&self.literal)
    }
}

pub(super) fn object<'a, N: Node<'a>>(
    node: N,
    meta: Meta,
    version: &str,
    wanted: &WantedFields,
) -> Object {
    let wanted = wanted.for_kind(&meta.kind);
    let generation = |keys| node.at(keys).and_then(Node::integer);
    let applied = node.text_at(&["metadata", "annotations", LAST_APPLIED]);
    let applied = applied.and_then(|manifest| serde_json::from_str::<Value>(manifest).ok());
    Object {
        version: version.to_owned(),
        fields: wanted
            .iter()
            .map(|wanted| field(node, wanted, applied.as_ref()))
            .collect(),
        observed: generation(&["status", "observedGeneration"]).is_none_or(|seen| {
            generation(&["metadata", "generation"]).is_none_or(|generation| seen >= generation)
        }),
        created: node.time_at(&["metadata", "creationTimestamp"]),
        editor: editor(node),
        changed: node
            .items_at(&["metadata", "managedFields"])
            .into_iter()
            .filter_map(|entry| entry.time_at(&["time"]))
            .max(),
        complaint: complaint(node, &meta.kind),
        workload: meta
            .kind
            .is_workload()
            .then(|| Box::new(workload(node, &meta.kind))),
        template: (!meta.origin.is_stored()
            && WellKnown::of(&meta.kind).is_some_and(|known| known.has_template)
            && node.at(&["spec", "template"]).is_some())
        .then(|| Box::new(workload(node, &meta.kind))),
        takes_over: meta
            .kind
            .is("argoproj.io", "Rollout")
            .then(|| node.at(&["spec", "workloadRef"]))
            .flatten()
            .map(|it| Box::new(meta::reference(it, "apps/v1", "Deployment"))),
        capacity: capacity::capacity(node, &meta).map(Box::new),
        backends: Some(&meta.kind)
            .filter(|kind| ApiKind::SERVICE.is(kind))
            .map(|_| meta::equal_to(meta::labels(node, &["spec", "selector"])).into()),
        api_service: ApiKind::API_SERVICE
            .is(&meta.kind)
            .then(|| api_service::api_service(node).map(Box::new))
            .flatten(),
        meta,
    }
}

fn editor<'a, N: Node<'a>>(node: N) -> Option<Box<str>> {
    let entries = node.items_at(&["metadata", "managedFields"]).into_iter();
    let latest = entries
        .filter(|entry| entry.get("subresource").is_none())
        .max_by_key(|entry| entry.text_at(&["time"]))?;
    latest.text_at(&["manager"]).map(Box::from)
}

fn complaint<'a, N: Node<'a>>(node: N, kind: &GroupKind) -> Option<Box<str>> {
    let known = if kind.is_built_in() { 1 } else { usize::MAX };
    FAILING_CONDITIONS
        .iter()
        .take(known)
        .find_map(|&(kind, status)| {
            let condition = node
                .condition(kind)
                .filter(|it| it.text_at(&["status"]) == Some(status))?;
            let (reason, message) = (
                condition.string_at(&["reason"]),
                one_line(&condition.message()),
            );
            Some(format!("{kind}={status} {reason}: {message}").into())
        })
}

fn field<'a, N: Node<'a>>(node: N, wanted: &Wanted, applied: Option<&Value>) -> Field {
    let segments = wanted.path.segments();
    let (mut here, mut present) = (node, 0);
    while let Some(next) = segments.get(present).and_then(|key| here.get(key)) {
        (here, present) = (next, present + 1);
    }
    let (content, at) = if present == segments.len() {
        (Content::Value(scalar(here)), here.place())
    } else if here.placeholder().is_some() {
        (Content::Value(Scalar::Placeholder), here.place())
    } else {
        let null = segments.get(present).and_then(|key| here.entry(key));
        (
            Content::Absent {
                present,
                is_null: null.is_some(),
            },
            null.and_then(Node::key_place),
        )
    };
    Field {
        path: wanted.path.clone(),
        content,
        lookalikes: if wanted.undeclared {
            lookalikes(node, wanted)
        } else {
            Vec::new()
        },
        writers: if wanted.scale_path == ScalePath::Spec {
            writers(node, &segments)
        } else {
            Vec::new()
        },
        last_applied: applied.is_some_and(|manifest| manifest.at(&segments).is_some()),
        at,
    }
}

fn scalar<'a>(node: impl Node<'a>) -> Scalar {
    match (node.integer(), node.shape()) {
        (Some(count), _) => Scalar::Integer(count),
        _ if node.placeholder().is_some() => Scalar::Placeholder,
        (_, Shape::Text(text)) => Scalar::Text(text.to_owned()),
        (_, Shape::Float(_)) => Scalar::Other("a fraction"),
        (_, Shape::Map) => Scalar::Other("an object"),
        (_, Shape::List) => Scalar::Other("a list"),
        _ => Scalar::Other("a boolean"),
    }
}

fn lookalikes<'a, N: Node<'a>>(node: N, wanted: &Wanted) -> Vec<FieldPath> {
    let mut reached = vec![(Vec::new(), node)];
    for written in wanted.path.segments() {
        let descend = |(trail, here): (Vec<&'a str>, N)| {
            let near = here
                .entries()
                .into_iter()
                .filter(move |(key, _)| *key == written || misspells(written, key));
            near.map(move |(key, value)| ([trail.as_slice(), &[key]].concat(), value))
        };
        reached = reached.into_iter().flat_map(descend).collect();
    }
    let fits = |value: N| {
        if wanted.scale_path == ScalePath::Selector {
            value.text().is_some()
        } else {
            value.integer().is_some()
        }
    };
    let paths = reached
        .into_iter()
        .filter(|(_, value)| fits(*value))
        .map(|(trail, _)| FieldPath::from_segments(&trail));
    paths.filter(|path| *path != wanted.path).collect()
}

/// The field managers that own the field at `segments`.
pub(crate) fn writers<'a, N: Node<'a>>(node: N, segments: &[&str]) -> Vec<Writer> {
    let owns = |entry: &N| {
        let owned = |here: N, key: &&str| here.get(&format!("f:{key}"));
        entry
            .get("fieldsV1")
            .and_then(|fields| segments.iter().try_fold(fields, owned))
            .is_some()
    };
    let entries = node
        .items_at(&["metadata", "managedFields"])
        .into_iter()
        .filter(owns);
    entries
        .map(|entry| Writer {
            manager: entry.string_at(&["manager"]),
            time: entry.time_at(&["time"]),
            through_scale: entry.text_at(&["subresource"]) == Some("scale"),
            applies: entry.text_at(&["operation"]) == Some("Apply"),
        })
        .collect()
}

fn workload<'a, N: Node<'a>>(node: N, kind: &GroupKind) -> Workload {
    let holder = node.at(&["spec", "jobTemplate"]).unwrap_or(node);
    let labels = meta::labels(holder, &["spec", "template", "metadata", "labels"]);
    let selector = if kind.is("", "ReplicationController") {
        let named = meta::labels(node, &["spec", "selector"]);
        Some(meta::equal_to(if named.is_empty() {
            labels.clone()
        } else {
            named
        }))
    } else {
        node.at(&["spec", "selector"]).and_then(meta::selector)
    };
    let status = |key| node.count_at(&["status", key]);
    // Its controller leaves a zero out.
    let zero = status("observedGeneration")
        .and(Some(0))
        .filter(|_| kind.is_scalable_workload());
    let template = holder.at(&["spec", "template", "spec"]);
    let claims = node.items_at(&["spec", "volumeClaimTemplates"]).into_iter();
    let claim_template = |claim: N| ClaimTemplate {
        name: claim.string_at(&["metadata", "name"]),
        size: capacity::claim_size(claim),
    };
    let has_ended = |(_, end): &(JobEnd, &str)| {
        ApiKind::JOB.is(kind)
            && node.condition(end).and_then(|it| it.text_at(&["status"])) == Some("True")
    };
    Workload {
        end: JobEnd::ALL.into_iter().find(has_ended).map(|(end, _)| end),
        completed: node.time_at(&["status", "completionTime"]),
        selector: selector.filter(|selector| !selector.is_empty()),
        spec: template.map(|it| pod_spec(it, &labels)).unwrap_or_default(),
        labels,
        is_a_hook: ["helm.sh/hook", "argocd.argoproj.io/hook"]
            .iter()
            .any(|key| node.at(&["metadata", "annotations", key]).is_some()),
        names_node: template.is_some_and(|it| it.get("nodeName").is_some()),
        claim_templates: claims.map(claim_template).collect(),
        current: status("replicas").or(zero),
        ready: status("readyReplicas").or(zero),
        ordinals: kind.is("apps", "StatefulSet").then(|| Ordinals {
            start: node.count_at(&["spec", "ordinals", "start"]).unwrap_or(0),
            in_order: node.text_at(&["spec", "podManagementPolicy"]) != Some("Parallel"),
        }),
        is_paused: node.get("spec").is_some_and(|spec| spec.is_true("paused")),
    }
}

//! Cuts an object down to the fields that rules read. What is not named here is not saved.

use serde_json::{Map, Value, json};

use super::secrets::private_values;
use crate::analysis::decode::{
    DEPLOYER_MARKS, FAILING_CONDITIONS, LAST_APPLIED, LAST_UPDATED, Node, UNATTACHED_SOURCES,
};
use crate::analysis::keda;
use crate::analysis::model::{
    Activation, ApiService, Capacity, Crd, DELAY_DELETION, DO_NOT_DISRUPT, FieldPath,
    IgnoreAnnotation, Item, JobEnd, Object, Resource, SAFE_TO_EVICT, SCALE_DOWN_DISABLED,
    SCALE_UP_DELAY, ScalePath, masked,
};

// Each is a path, where `*` stands for every item or entry, and the keys that are kept there.
type Fields = &'static [(&'static str, &'static str)];

const METADATA: Fields = &[
    (
        "metadata",
        "name namespace uid resourceVersion generation creationTimestamp deletionTimestamp",
    ),
    (
        "metadata.ownerReferences.*",
        "apiVersion kind name uid controller",
    ),
];
const MANAGERS: Fields = &[(
    "metadata.managedFields.*",
    "manager operation subresource time",
)];
const CONDITIONS: Fields = &[
    ("status", "observedGeneration"),
    (
        "status.conditions.*",
        "type status reason message lastTransitionTime observedGeneration",
    ),
];
const POD_SPEC: Fields = &[
    (
        "spec",
        "nodeName nodeSelector affinity tolerations topologySpreadConstraints schedulerName schedulingGates \
         priority priorityClassName preemptionPolicy runtimeClassName overhead hostNetwork activeDeadlineSeconds \
         terminationGracePeriodSeconds",
    ),
    ("spec.resources", "requests limits"),
    ("spec.resourceClaims.*", "name"),
    ("spec.volumes.*", "name emptyDir"),
    ("spec.volumes.*.persistentVolumeClaim", "claimName"),
    (
        "spec.volumes.*.ephemeral.volumeClaimTemplate.spec",
        CLAIM_KEYS,
    ),
    ("metadata", "labels"),
];
const CONTAINER: Fields = &[
    ("*", "name restartPolicy"),
    ("*.resources", "requests limits"),
    ("*.ports.*", "containerPort hostPort hostIP protocol"),
];
const POD: Fields = &[
    ("metadata", "finalizers deletionGracePeriodSeconds"),
    ("status", "phase startTime nominatedNodeName"),
];
const CLAIM_KEYS: &str = "accessModes resources storageClassName";
const NODE: Fields = &[
    ("metadata", "labels finalizers"),
    ("spec", "taints unschedulable"),
    ("status", "allocatable capacity"),
];
const NODE_POOL: Fields = &[
    ("spec", "limits disruption"),
    ("spec.template.metadata", "labels"),
    ("spec.template.spec", "taints terminationGracePeriod"),
    ("status", "resources nodes"),
];
const QUOTA: Fields = &[("spec", "hard scopes scopeSelector"), ("status", "used")];
const CLAIM: Fields = &[
    ("spec", CLAIM_KEYS),
    ("spec", "volumeName"),
    ("status", "accessModes"),
];
const VOLUME: Fields = &[("metadata", "labels"), ("spec", "nodeAffinity")];
const CONTAINER_STATUS: Fields = &[
    ("*", "name ready restartCount"),
    ("*.state.waiting", "reason message"),
    ("*.state.terminated", "exitCode"),
    ("*.lastState.terminated", "reason exitCode"),
];
const WORKLOAD: Fields = &[
    ("spec", "selector paused podManagementPolicy ordinals"),
    ("spec.volumeClaimTemplates.*.metadata", "name"),
    ("spec.volumeClaimTemplates.*.spec", CLAIM_KEYS),
    ("status", "replicas readyReplicas completionTime"),
];
const AUTOSCALER: Fields = &[
    (
        "spec",
        "minReplicas maxReplicas behavior targetCPUUtilizationPercentage minReplicaCount maxReplicaCount idleReplicaCount \
         cooldownPeriod initialCooldownPeriod",
    ),
    ("spec.scaleTargetRef", "apiVersion kind name"),
    ("spec.targetRef", "apiVersion kind name"),
    ("spec.fallback", "replicas behavior"),
    ("spec.scalingStrategy", "strategy"),
    (
        "spec.advanced.horizontalPodAutoscalerConfig",
        "name behavior",
    ),
    ("spec.triggers.*", "type metricType"),
    (
        "spec.triggers.*.metadata",
        "containerName type allowIdleConsumers limitToPartitionsWithLag",
    ),
    ("spec.updatePolicy", "updateMode minReplicas"),
    (
        "spec.resourcePolicy.containerPolicies.*",
        "containerName mode controlledResources",
    ),
    (
        "status",
        "currentReplicas desiredReplicas lastScaleTime currentCPUUtilizationPercentage hpaName recommendation \
         lastActiveTime",
    ),
    ("status.health.*", "status"),
    ("status.triggersActivity.*", "isActive"),
];
const METRIC: Fields = &[
    ("*", "type"),
    ("*.*", "name container target current"),
    ("*.*.metric", "name"),
];
const PDB: Fields = &[
    (
        "spec",
        "selector minAvailable maxUnavailable unhealthyPodEvictionPolicy",
    ),
    (
        "status",
        "expectedPods currentHealthy desiredHealthy disruptionsAllowed disruptedPods",
    ),
];
const EVENT: Fields = &[
    (
        "",
        "type reason message count firstTimestamp lastTimestamp eventTime series",
    ),
    ("", "reportingComponent"),
    ("source", "component"),
    ("involvedObject", "apiVersion kind namespace name"),
];
const USAGE: Fields = &[("", "timestamp window"), ("containers.*", "name usage")];
const RULES: Fields = &[
    ("", "rules"),
    (
        "webhooks.*",
        "name rules failurePolicy namespaceSelector objectSelector",
    ),
    ("webhooks.*.clientConfig.service", "namespace name"),
    ("webhooks.*.matchConditions.*", "name"),
    (
        "spec.matchConstraints",
        "resourceRules namespaceSelector objectSelector",
    ),
];
const CRD: Fields = &[
    ("spec", "group names scope preserveUnknownFields"),
    ("spec.conversion", "strategy"),
    ("spec.versions.*", "name served storage subresources"),
];
const SCHEMA_KEYS: &str = "type required nullable minimum maximum exclusiveMinimum exclusiveMaximum multipleOf \
                           x-kubernetes-preserve-unknown-fields x-kubernetes-embedded-resource x-kubernetes-int-or-string";
/// The annotations that are kept, by how their keys begin.
const ANNOTATIONS: [&str; 14] = [
    Activation::FORCE,
    IgnoreAnnotation::PREFIX,
    "autoscaling.alpha.kubernetes.io/",
    "autoscaling.keda.sh/paused",
    DELAY_DELETION,
    DO_NOT_DISRUPT,
    LAST_UPDATED,
    SAFE_TO_EVICT,
    SCALE_DOWN_DISABLED,
    SCALE_UP_DELAY,
    "kubernetes.io/config.mirror",
    "scaledobject.keda.sh/transfer-hpa-ownership",
    "vpaObservedContainers",
    "vpaUpdates",
];

/// An object as it is saved.
pub(crate) struct CutDown {
    pub(super) object: Value,
    pub(super) item: Item,
    /// What was left out, and must not come back in a message.
    pub(super) private: Vec<String>,
}

/// Copies what stands at a path, and the parents of it that exist.
fn copy(from: &Value, path: &[&str], into: &mut Value) {
    let Some((&key, rest)) = path.split_first() else {
        return from.clone_into(into);
    };
    match from {
        Value::Array(items) if key == "*" => {
            if !into.is_array() {
                *into = Value::from(vec![json!({}); items.len()]);
            }
            let places = into.as_array_mut().into_iter().flatten();
            items
                .iter()
                .zip(places)
                .for_each(|(item, place)| copy(item, rest, place));
        }
        Value::Object(fields) => {
            let matching = fields.iter().filter(|(name, _)| key == "*" || *name == key);
            let reached = matching
                .filter(|(_, field)| rest.is_empty() || field.is_object() || field.is_array());
            for (name, field) in reached {
                if let Some(into) = into.as_object_mut() {
                    copy(field, rest, into.entry(name).or_insert(json!({})));
                }
            }
        }
        _ => {}
    }
}

struct Cutter<'v> {
    from: &'v Value,
    into: Value,
}

impl Cutter<'_> {
    fn keep(&mut self, path: &[&str]) {
        copy(self.from, path, &mut self.into);
    }

    fn keep_under(&mut self, prefix: &[&str], fields: Fields) {
        for (parent, keys) in fields {
            let parent = prefix.iter().copied().chain(parent.split_terminator('.'));
            for key in keys.split_whitespace() {
                self.keep(&Vec::from_iter(parent.clone().chain([key])));
            }
        }
    }

    fn keep_all(&mut self, lists: &[Fields]) {
        lists.iter().for_each(|fields| self.keep_under(&[], fields));
    }

    /// Keeps who owns a field, and nothing of what is below it.
    fn keep_managers_of(&mut self, segments: &[&str]) {
        let keys = Vec::from_iter(segments.iter().map(|key| format!("f:{key}")));
        let path = ["metadata", "managedFields", "*", "fieldsV1"].into_iter();
        self.keep(&Vec::from_iter(
            path.chain(keys.iter().map(String::as_str)).chain(["."]),
        ));
    }

    fn annotate(&mut self, key: &str, value: String) {
        let metadata = self.into.get_mut("metadata").and_then(Value::as_object_mut);
        let annotations =
            metadata.and_then(|it| it.entry("annotations").or_insert(json!({})).as_object_mut());
        annotations
            .into_iter()
            .for_each(|all| drop(all.insert(key.to_owned(), value.clone().into())));
    }

    /// `holder` is the path of a pod, or of a template.
    fn pod_spec(&mut self, holder: &[&str]) {
        self.keep_under(holder, POD_SPEC);
        for list in ["containers", "initContainers"] {
            self.keep_under(&[holder, &["spec", list]].concat(), CONTAINER);
        }
    }

    fn object(&mut self, object: &Object) {
        self.keep_all(&[MANAGERS, CONDITIONS]);
        if let Some(Value::Array(conditions)) = self.into.pointer_mut("/status/conditions") {
            conditions.retain(|it| match object.capacity.as_deref() {
                Some(Capacity::Node(_)) => it.text_at(&["type"]) == Some("Ready"),
                Some(Capacity::NodePool(_) | Capacity::NodeClaim(_)) => true,
                _ if object.api_service.is_some() => true,
                _ if object.pods().is_some_and(|it| it.end.is_some()) => JobEnd::ALL
                    .iter()
                    .any(|(_, end)| it.text_at(&["type"]) == Some(end)),
                _ => FAILING_CONDITIONS.iter().any(|&(kind, status)| {
                    it.text_at(&["type"]) == Some(kind) && it.text_at(&["status"]) == Some(status)
                }),
            });
        }
        let mut applied = json!({});
        for field in &object.fields {
            self.keep_managers_of(&field.path.segments());
            for path in field.lookalikes.iter().chain([&field.path]) {
                self.keep(&path.segments());
                // Only its being a mapping or a list matters.
                match self.into.pointer_mut(&path.pointer()) {
                    Some(Value::Object(fields)) => fields.clear(),
                    Some(Value::Array(items)) => items.clear(),
                    _ => {}
                }
            }
            if field.last_applied {
                let nested = field
                    .path
                    .segments()
                    .into_iter()
                    .rev()
                    .fold(json!("set"), |inner, key| json!({key: inner}));
                copy(&nested, &field.path.segments(), &mut applied);
            }
        }
        if object.fields.iter().any(|field| field.last_applied) {
            self.annotate(LAST_APPLIED, applied.to_string());
        }
        if object.workload.is_some() {
            self.keep_all(&[WORKLOAD]);
            self.pod_spec(&["spec", "template"]);
        }
        match object.capacity.as_deref() {
            Some(Capacity::Node(_)) => self.keep_all(&[NODE]),
            Some(Capacity::Namespace(_)) => self.keep(&["metadata", "labels"]),
            Some(Capacity::Quota(_)) => self.keep_all(&[QUOTA]),
            Some(Capacity::LimitRange(_)) => self.keep(&["spec", "limits"]),
            Some(Capacity::Claim(_)) => self.keep_all(&[CLAIM]),
            Some(Capacity::Volume(_)) => {
                self.keep_all(&[VOLUME]);
                // Only the type of its source, and nothing of where that is.
                UNATTACHED_SOURCES
                    .iter()
                    .for_each(|it| self.keep(&["spec", it, "."]));
            }
            Some(Capacity::NodePool(_)) => self.keep_all(&[NODE_POOL]),
            Some(Capacity::NodeClaim(_)) => {
                self.keep_all(&[&[("metadata", "labels"), ("status", "nodeName")]])
            }
            Some(Capacity::ScalerStatus(_)) => {
                let status = self.from.text_at(&["data", "status"]);
                if let Some((status, into)) = status.zip(self.into.as_object_mut()) {
                    into.insert("data".to_owned(), json!({"status": masked(status)}));
                }
            }
            None => {}
        }
        if object.backends.is_some() {
            self.keep(&["spec", "selector"]);
        }
        if object.api_service.is_some() {
            self.keep_all(&[&[("spec", "group"), ("spec.service", "namespace name")]]);
            self.keep(&["metadata", "labels", ApiService::PART_OF]);
        }
        if object.takes_over.is_some() {
            self.keep_all(&[&[("spec.workloadRef", "apiVersion kind name")]]);
        }
    }

    fn crd(&mut self, crd: &Crd) {
        self.keep_all(&[CRD]);
        let paths = crd
            .versions
            .iter()
            .flat_map(|version| ScalePath::ALL.map(|it| version.path(it)));
        let literal = ScalePath::Spec.usual_path();
        let paths = Vec::from_iter(
            paths
                .flatten()
                .map(|it| &it.value)
                .chain([&literal])
                .map(FieldPath::segments),
        );
        let paths = Vec::from_iter(paths.iter().map(Vec::as_slice));
        let versions = self
            .into
            .pointer_mut("/spec/versions")
            .and_then(Value::as_array_mut);
        for (version, whole) in versions
            .into_iter()
            .flatten()
            .zip(self.from.items_at(&["spec", "versions"]))
        {
            if let Some((version, root)) = version
                .as_object_mut()
                .zip(whole.at(&["schema", "openAPIV3Schema"]))
            {
                version.insert(
                    "schema".to_owned(),
                    json!({"openAPIV3Schema": schema(root, &paths)}),
                );
            }
        }
    }
}

/// The names and types of a schema's fields. `paths` are what is left of the scale paths that pass
/// through this node, and only on those do defaults and choices matter.
fn schema(node: &Value, paths: &[&[&str]]) -> Value {
    let Some(whole) = node.as_object() else {
        return node.clone();
    };
    let below = |name: Option<&str>| {
        let rests = paths.iter().filter_map(|path| path.split_first());
        Vec::from_iter(
            rests
                .filter(|(key, _)| name.is_none_or(|name| name == **key))
                .map(|(_, rest)| rest),
        )
    };
    let kept = whole.iter().filter_map(|(key, value)| {
        let kept = match key.as_str() {
            "properties" => value
                .entries()
                .into_iter()
                .map(|(name, it)| (name, schema(it, &below(Some(name)))))
                .collect(),
            "additionalProperties" => schema(value, &below(None)),
            "allOf" | "anyOf" | "oneOf" => value
                .items()
                .into_iter()
                .map(|it| schema(it, paths))
                .collect(),
            "enum" if !paths.is_empty() => value.clone(),
            "default" if !paths.is_empty() => {
                let mut default = json!({});
                paths
                    .iter()
                    .for_each(|path| copy(value, path, &mut default));
                default
            }
            key if SCHEMA_KEYS.split_whitespace().any(|it| it == key) => value.clone(),
            _ => return None,
        };
        Some((key.clone(), kept))
    });
    Map::from_iter(kept).into()
}

/// The labels of a pod or a template, and what the rules read of its spec.
pub(crate) fn pod_spec_of(holder: &Value) -> Value {
    let mut cutter = Cutter {
        from: holder,
        into: json!({}),
    };
    cutter.pod_spec(&[]);
    cutter.into
}

impl CutDown {
    /// `item` is what was decoded of the whole object.
    pub(crate) fn new(whole: &Value, resource: &Resource, item: &Item) -> Self {
        let into = json!({"apiVersion": resource.api_version(), "kind": resource.kind.kind});
        let mut cutter = Cutter { from: whole, into };
        cutter.keep_all(&[METADATA]);
        for (key, value) in whole.entries_at(&["metadata", "annotations"]) {
            if ANNOTATIONS.iter().any(|start| key.starts_with(start)) {
                cutter.annotate(key, masked(value.text().unwrap_or_default()).into_owned());
            }
        }
        for key in DEPLOYER_MARKS
            .iter()
            .filter(|_| item.meta().deployer.is_some())
        {
            cutter.keep(&["metadata", "annotations", key]);
            cutter.keep(&["metadata", "labels", key]);
        }
        match item {
            Item::Crd(crd) => cutter.crd(crd),
            Item::Object(object) => cutter.object(object),
            Item::Pod(_) => {
                cutter.pod_spec(&[]);
                cutter.keep_all(&[POD, CONDITIONS]);
                // Only that it is one, and not its path.
                cutter.keep(&["spec", "volumes", "*", "hostPath", "."]);
                cutter.keep_under(&["status", "containerStatuses"], CONTAINER_STATUS);
                cutter.keep_under(&["status", "initContainerStatuses"], CONTAINER_STATUS);
            }
            Item::Autoscaler(_) | Item::ScaledJob(_) => {
                cutter.keep_all(&[MANAGERS, CONDITIONS, AUTOSCALER]);
                cutter.keep_managers_of(&["spec"]);
                let triggers = whole.items_at(&["spec", "triggers"]).into_iter();
                let thresholds = Vec::from_iter(triggers.filter_map(keda::activation_threshold));
                let thresholds = thresholds.iter().map(|(key, _)| key.as_str());
                for key in thresholds.chain(keda::TARGET_KEYS) {
                    cutter.keep(&["spec", "triggers", "*", "metadata", key]);
                }
                cutter.keep_under(&["spec", "metrics"], METRIC);
                cutter.keep_under(&["status", "currentMetrics"], METRIC);
            }
            Item::Pdb(_) => {
                cutter.keep_all(&[MANAGERS, CONDITIONS, PDB]);
                for key in ["minAvailable", "maxUnavailable"] {
                    cutter.keep_managers_of(&["spec", key]);
                }
            }
            Item::Event(_) => cutter.keep_all(&[EVENT]),
            Item::Usage(_) => cutter.keep_all(&[USAGE]),
            Item::Role(_) | Item::Admission(_) => cutter.keep_all(&[RULES]),
            Item::Application(_) | Item::Defective(_) | Item::Record(_) => {}
        }
        Self {
            object: cutter.into,
            item: item.clone(),
            private: private_values(whole),
        }
    }
}

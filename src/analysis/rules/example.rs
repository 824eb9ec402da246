//! A rule's example, and the sound documents that examples are made from.
//!
//! The manual prints each example, and a test runs it with and without its fault.

pub(crate) struct Example {
    /// The arguments that show the finding. Unless they name `example.yaml`, the documents are
    /// put into a cluster first.
    pub(crate) command: &'static str,
    pub(super) documents: &'static [&'static str],
    /// Changes to them that are no fault.
    pub(super) setup: &'static [Swap],
    /// The one change that brings the finding about.
    pub(super) fault: Swap,
    /// The message of the finding that the fault gives.
    pub(crate) finds: &'static str,
    /// The effect of that finding.
    pub(crate) effect: &'static str,
}

/// A text whose first occurrence is replaced, and what takes its place.
pub(super) type Swap = (&'static str, &'static str);

/// The other files that a command may name, with their text.
const BESIDE: [(&str, &str); 2] = [
    (
        "shard_types.go",
        "\
package v1

type ShardSpec struct {
	Replicas *int32 `json:\"replicas,omitempty\"`
}

type ShardStatus struct {
	Replicas int32  `json:\"replicas\"`
	Selector string `json:\"selector,omitempty\"`
}

// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector
type Shard struct {
	Spec   ShardSpec   `json:\"spec\"`
	Status ShardStatus `json:\"status,omitempty\"`
}
",
    ),
    (
        "baseline.json",
        r#"{"schemaVersion": 1, "types": [{"crd": "shards.demo.example.com", "version": "v1", "verdict": "ok"}]}"#,
    ),
];

impl Example {
    /// The files that it needs beside its documents.
    pub(crate) fn files(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        BESIDE
            .into_iter()
            .filter(|(name, _)| self.command.contains(name))
    }

    /// The look-alike, on which the rule stays silent.
    pub(crate) fn fixed(&self) -> String {
        self.setup.iter().fold(self.documents.concat(), swapped)
    }

    pub(crate) fn faulty(&self) -> String {
        swapped(self.fixed(), &self.fault)
    }
}

fn swapped(text: String, (old, new): &Swap) -> String {
    text.replacen(old, new, 1)
}

pub(super) const CHECK: &str = "check example.yaml";
pub(super) const SCAN: &str = "scan shards.demo.example.com -n demo";
pub(super) const PROBE: &str = "scan shards.demo.example.com -n demo --probe";
pub(super) const OPERATE: &str = "prove example.yaml --operator ./operator --timeout 15s --hold 0s";

pub(super) const CRD: &str = "\
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: shards.demo.example.com
spec:
  group: demo.example.com
  scope: Namespaced
  names: {kind: Shard, plural: shards}
  versions:
  - name: v1
    served: true
    storage: true
    subresources:
      status: {}
      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            properties:
              replicas: {type: integer, default: 1}
          status:
            type: object
            properties:
              replicas: {type: integer}
              selector: {type: string}
";

pub(super) const SHARD: &str = "\
---
apiVersion: demo.example.com/v1
kind: Shard
metadata: {name: a, namespace: demo}
spec: {replicas: 1}
status: {replicas: 1, selector: app=a}
";

pub(super) const POD: &str = "\
---
apiVersion: v1
kind: Pod
metadata:
  name: a-0
  namespace: demo
  labels: {app: a}
  ownerReferences:
  - {apiVersion: demo.example.com/v1, kind: Shard, name: a, uid: of-the-shard, controller: true}
spec:
  containers:
  - {name: main, image: shard, resources: {requests: {cpu: 100m}}}
status: {phase: Running}
";

pub(super) const DEPLOYMENT: &str = "\
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: demo
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: main, image: web, resources: {requests: {cpu: 100m}}}
";

pub(super) const HPA: &str = "\
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: a, namespace: demo}
spec:
  scaleTargetRef: {apiVersion: demo.example.com/v1, kind: Shard, name: a}
  maxReplicas: 10
";

pub(super) const WEBHOOK: &str = "\
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: demo}
webhooks:
- name: counts.example.com
  clientConfig: {url: 'https://counts.example.com/'}
  admissionReviewVersions: [v1]
  sideEffects: None
  rules:
  - apiGroups: [demo.example.com]
    apiVersions: [v1]
    operations: [UPDATE]
    resources: [shards, shards/scale]
";

pub(super) const HPA_ON_DEPLOYMENT: Swap = (
    "scaleTargetRef: {apiVersion: demo.example.com/v1, kind: Shard, name: a}",
    "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}",
);

pub(super) const NO_SCALE: Swap = (
    "      scale:
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
        labelSelectorPath: .status.selector
",
    "",
);

pub(super) const NO_SELECTOR_PATH: Swap = ("        labelSelectorPath: .status.selector\n", "");

pub(super) const SPEC_KEEPS_UNKNOWN_FIELDS: Swap = (
    "          spec:\n",
    "          spec:\n            x-kubernetes-preserve-unknown-fields: true\n",
);

/// Objects are stored as an older version, which has the count too.
pub(super) const STORED_AS_V1BETA1: Swap = (
    "  - name: v1\n    served: true\n    storage: true\n",
    "  - name: v1beta1
    served: false
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
          spec: {type: object, properties: {replicas: {type: integer}}} # as stored
  - name: v1
    served: true
    storage: false
",
);

/// A Deployment and its HPA, as `kubectl get -o yaml` saves them.
pub(super) const SAVED_DEPLOYMENT: &str = "\
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: demo, uid: saved}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
status: {observedGeneration: 1, replicas: 3, readyReplicas: 3}
";

pub(super) const SAVED_HPA: &str = "\
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web, namespace: demo, uid: saved}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 3
status:
  currentReplicas: 3
  desiredReplicas: 3
  currentMetrics:
  - {type: Resource, resource: {name: cpu, current: {averageUtilization: 80}}}
  conditions:
  - {type: ScalingActive, status: 'True', reason: ValidMetricFound}
";

/// The pods of that Deployment, with their samples.
pub(super) const SAVED_PODS: &str = "\
---
apiVersion: v1
kind: PodList
items:
- metadata: {name: web-0, namespace: demo, uid: saved, labels: {app: web}, ownerReferences: &owners [
    {apiVersion: apps/v1, kind: ReplicaSet, name: web-1, uid: saved, controller: true}]}
  spec: &spec
    containers:
    - {name: main, resources: {requests: {cpu: 100m}}}
  status: &status
    phase: Running
    startTime: '2026-01-05T03:00:00Z'
    conditions: [{type: Ready, status: 'True'}]
- metadata: {name: web-1, namespace: demo, uid: saved, labels: {app: web}, ownerReferences: *owners}
  spec: *spec
  status: *status
- metadata: {name: web-2, namespace: demo, uid: saved, labels: {app: web}, ownerReferences: *owners}
  spec: *spec
  status: *status
---
apiVersion: metrics.k8s.io/v1beta1
kind: PodMetricsList
items:
- metadata: {name: web-0, namespace: demo}
  containers: [{name: main, usage: {cpu: 80m}}]
- metadata: {name: web-1, namespace: demo}
  containers: [{name: main, usage: {cpu: 80m}}]
- metadata: {name: web-2, namespace: demo}
  containers: [{name: main, usage: {cpu: 80m}}]
";

pub(super) const SCALED_OBJECT: &str = "\
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: a, namespace: demo}
spec:
  scaleTargetRef: {apiVersion: demo.example.com/v1, kind: Shard, name: a}
  triggers:
  - type: cron
    metadata: {timezone: UTC, start: 0 8 * * *, end: 0 18 * * *, desiredReplicas: '3'}
";

pub(super) const VPA: &str = "\
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: a, namespace: demo}
spec:
  targetRef: {apiVersion: demo.example.com/v1, kind: Shard, name: a}
  updatePolicy: {updateMode: Recreate, minReplicas: 1}
";

pub(super) const PDB: &str = "\
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: a, namespace: demo}
spec:
  selector: {matchLabels: {app: a}}
  minAvailable: 1
";

pub(super) const PDB_ON_DEPLOYMENT: Swap = ("matchLabels: {app: a}", "matchLabels: {app: web}");

/// These make a dump of a manifest.
pub(super) const SHARD_IS_SAVED: Swap = (
    "kind: Shard\nmetadata: {name: a,",
    "kind: Shard\nmetadata: {name: a, uid: saved,",
);
pub(super) const POD_IS_SAVED: Swap = ("  name: a-0\n", "  name: a-0\n  uid: saved\n");
pub(super) const POD_IS_READY: Swap = (
    "{phase: Running}",
    "{phase: Running, conditions: [{type: Ready, status: 'True'}]}",
);

pub(super) const DRAIN: &str = "why node/a -f example.yaml";

pub(super) const NODES: &str = "\
---
apiVersion: v1
kind: NodeList
items:
- metadata: {name: a, uid: saved, labels: {kubernetes.io/hostname: a}}
  status:
    allocatable: {cpu: 2, memory: 8Gi, pods: 110}
    conditions: [{type: Ready, status: 'True', reason: KubeletReady}]
- metadata: {name: b, uid: saved, labels: {kubernetes.io/hostname: b}}
  spec: {taints: []}
  status:
    allocatable: {cpu: 2, memory: 8Gi, pods: 110}
";

/// One on each of those nodes, with their PDB.
pub(super) const PODS_ON_NODES: &str = "\
---
apiVersion: v1
kind: PodList
items:
- metadata:
    name: web-0
    namespace: demo
    uid: saved
    labels: &labels {app: web, pod-template-hash: x1}
    ownerReferences: &owners [{apiVersion: apps/v1, kind: ReplicaSet, name: web-x1, controller: true}]
  spec: {nodeName: a, containers: [{name: main}]}
  status: &status {phase: Running, conditions: [{type: Ready, status: 'True'}]}
- metadata: {name: web-1, namespace: demo, uid: saved, labels: *labels, ownerReferences: *owners}
  spec: {nodeName: b, containers: [{name: main}]}
  status: *status
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web, namespace: demo, uid: saved}
spec: {selector: {matchLabels: {app: web}}, maxUnavailable: 1}
status: {expectedPods: 2, currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1}
";

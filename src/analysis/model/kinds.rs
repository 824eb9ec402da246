//! The kinds that are known without asking a cluster what it serves.

use super::{CRD_GROUP, CRD_KIND, GroupKind, Load, Resource, Topic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ApiKind {
    pub(crate) group: &'static str,
    pub(crate) kind: &'static str,
    pub(crate) plural: &'static str,
    version: &'static str,
    pub(crate) short_name: Option<&'static str>,
    pub(crate) namespaced: bool,
    pub(crate) makes_pods: bool,
    pub(crate) has_scale: bool,
    /// What a rule declares to have its objects read.
    pub(crate) load: Option<Load>,
}

const RBAC: &str = "rbac.authorization.k8s.io";
const ADMISSION: &str = "admissionregistration.k8s.io";

const fn kind(group: &'static str, kind: &'static str, plural: &'static str) -> ApiKind {
    ApiKind::new(group, kind, plural)
}

#[rustfmt::skip]
impl ApiKind {
    pub(crate) const API_SERVICE: Self = kind("apiregistration.k8s.io", "APIService", "apiservices").cluster_wide().read_for(Load::MetricsServers);
    pub(crate) const CLAIM: Self = kind("", "PersistentVolumeClaim", "persistentvolumeclaims").short("pvc").read_for(Load::Claims);
    pub(crate) const CONFIG_MAP: Self = kind("", "ConfigMap", "configmaps").short("cm").read_for(Load::NodeAutoscaler);
    pub(crate) const CRD: Self = kind(CRD_GROUP, CRD_KIND, "customresourcedefinitions").short("crd").cluster_wide();
    pub(crate) const EVENT: Self = kind("", "Event", "events").short("ev").read_for(Load::Events(Topic::Warnings));
    pub(crate) const HPA: Self = kind("autoscaling", "HorizontalPodAutoscaler", "horizontalpodautoscalers").short("hpa").version("v2");
    pub(crate) const JOB: Self = kind("batch", "Job", "jobs").workload();
    pub(crate) const LIMIT_RANGE: Self = kind("", "LimitRange", "limitranges").short("limits").read_for(Load::LimitRanges);
    pub(crate) const NAMESPACE: Self = kind("", "Namespace", "namespaces").short("ns").cluster_wide().read_for(Load::Namespaces);
    pub(crate) const NODE: Self = kind("", "Node", "nodes").short("no").cluster_wide().read_for(Load::Nodes);
    pub(crate) const NODE_CLAIM: Self = kind("karpenter.sh", "NodeClaim", "nodeclaims").cluster_wide().read_for(Load::NodePools);
    pub(crate) const NODE_POOL: Self = kind("karpenter.sh", "NodePool", "nodepools").cluster_wide().read_for(Load::NodePools);
    pub(crate) const PDB: Self = kind("policy", "PodDisruptionBudget", "poddisruptionbudgets").short("pdb");
    pub(crate) const POD: Self = kind("", "Pod", "pods").short("po").read_for(Load::Pods);
    pub(crate) const QUOTA: Self = kind("", "ResourceQuota", "resourcequotas").short("quota").read_for(Load::Quotas);
    pub(crate) const SCALED_JOB: Self = kind("keda.sh", "ScaledJob", "scaledjobs").short("sj").version("v1alpha1").read_for(Load::ScaledJobs);
    pub(crate) const SCALED_OBJECT: Self = kind("keda.sh", "ScaledObject", "scaledobjects").short("so").version("v1alpha1");
    pub(crate) const SERVICE: Self = kind("", "Service", "services").short("svc");
    pub(crate) const VOLUME: Self = kind("", "PersistentVolume", "persistentvolumes").short("pv").cluster_wide().read_for(Load::Volumes);
    pub(crate) const VPA: Self = kind("autoscaling.k8s.io", "VerticalPodAutoscaler", "verticalpodautoscalers").short("vpa");
}

/// It has every kind of the core group, and of the built-in groups of workloads and consumers.
#[rustfmt::skip]
pub(crate) const KINDS: &[ApiKind] = &[
    ApiKind::POD,
    kind("", "ReplicationController", "replicationcontrollers").short("rc").scalable(),
    kind("apps", "DaemonSet", "daemonsets").short("ds").workload().read_for(Load::Workloads),
    kind("apps", "Deployment", "deployments").short("deploy").scalable().read_for(Load::Workloads),
    kind("apps", "ReplicaSet", "replicasets").short("rs").scalable(),
    kind("apps", "StatefulSet", "statefulsets").short("sts").scalable().read_for(Load::Workloads),
    kind("batch", "CronJob", "cronjobs").short("cj").workload(),
    ApiKind::JOB,

    ApiKind::HPA,
    ApiKind::SCALED_OBJECT,
    ApiKind::VPA,
    ApiKind::PDB,
    ApiKind::SCALED_JOB,

    ApiKind::CRD,
    ApiKind::NODE,
    ApiKind::EVENT,
    kind("metrics.k8s.io", "PodMetrics", "pods").version("v1beta1").read_for(Load::Usage),
    ApiKind::LIMIT_RANGE,
    ApiKind::QUOTA,
    ApiKind::CLAIM,
    ApiKind::VOLUME,
    ApiKind::NAMESPACE,
    ApiKind::CONFIG_MAP,
    ApiKind::API_SERVICE,
    kind(RBAC, "ClusterRole", "clusterroles").cluster_wide().read_for(Load::Roles),
    kind(RBAC, "Role", "roles").read_for(Load::Roles),
    kind(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations").cluster_wide().read_for(Load::Admission),
    kind(ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies").cluster_wide().read_for(Load::Admission),
    kind(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations").cluster_wide().read_for(Load::Admission),
    kind(ADMISSION, "MutatingAdmissionPolicy", "mutatingadmissionpolicies").cluster_wide().read_for(Load::Mutation),
    kind("argoproj.io", "Application", "applications").version("v1alpha1").read_for(Load::Applications),
    kind("argoproj.io", "ApplicationSet", "applicationsets").version("v1alpha1").read_for(Load::Applications),
    kind("helm.toolkit.fluxcd.io", "HelmRelease", "helmreleases").version("v2").read_for(Load::Applications),
    kind("kustomize.toolkit.fluxcd.io", "Kustomization", "kustomizations").read_for(Load::Applications),
    kind("keda.sh", "ClusterTriggerAuthentication", "clustertriggerauthentications").version("v1alpha1").cluster_wide().read_for(Load::Authentications),
    kind("keda.sh", "TriggerAuthentication", "triggerauthentications").version("v1alpha1").read_for(Load::Authentications),

    kind("", "Binding", "bindings"),
    kind("", "ComponentStatus", "componentstatuses").short("cs").cluster_wide(),
    kind("", "Endpoints", "endpoints").short("ep"),
    kind("", "PodTemplate", "podtemplates"),
    kind("", "Secret", "secrets"),
    ApiKind::SERVICE,
    kind("", "ServiceAccount", "serviceaccounts").short("sa"),
    kind("apps", "ControllerRevision", "controllerrevisions"),
];

/// They are no part of [`KINDS`], as a NodePool is also judged by its CRD, like any custom type.
pub(crate) const KARPENTER: &[ApiKind] = &[ApiKind::NODE_CLAIM, ApiKind::NODE_POOL];

impl ApiKind {
    pub(crate) const fn new(group: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self {
            group,
            kind,
            plural,
            version: "v1",
            short_name: None,
            namespaced: true,
            makes_pods: false,
            has_scale: false,
            load: None,
        }
    }

    const fn version(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    const fn short(self, name: &'static str) -> Self {
        Self {
            short_name: Some(name),
            ..self
        }
    }

    const fn cluster_wide(self) -> Self {
        Self {
            namespaced: false,
            ..self
        }
    }

    const fn workload(self) -> Self {
        Self {
            makes_pods: true,
            ..self
        }
    }

    const fn scalable(self) -> Self {
        Self {
            has_scale: true,
            ..self.workload()
        }
    }

    const fn read_for(self, load: Load) -> Self {
        Self {
            load: Some(load),
            ..self
        }
    }

    pub(crate) fn of(kind: &GroupKind) -> Option<&'static Self> {
        KINDS.iter().find(|known| known.is(kind))
    }

    /// The kind of this name, in whatever group.
    pub(crate) fn called(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|known| known.kind == name)
    }

    /// The kind of this name in a group that only Kubernetes can serve.
    pub(crate) fn built_in(name: &str) -> Option<&'static Self> {
        KINDS
            .iter()
            .find(|known| known.kind == name && !known.group.contains('.'))
    }

    /// Whether people write its short name, and not its kind.
    pub(super) fn is_usually_short(&self) -> bool {
        [Self::CRD, Self::HPA, Self::PDB, Self::VPA].contains(self)
    }

    pub(crate) fn is(&self, kind: &GroupKind) -> bool {
        kind.is(self.group, self.kind)
    }

    pub(crate) fn group_kind(&self) -> GroupKind {
        GroupKind::new(self.group, self.kind)
    }

    /// As a cluster usually serves it.
    pub(crate) fn resource(&self) -> Resource {
        Resource {
            short_names: self.short_name.into_iter().map(str::to_owned).collect(),
            namespaced: self.namespaced,
            has_scale: self.has_scale,
            ..Resource::namespaced(self.group_kind(), self.version, self.plural)
        }
    }
}

impl GroupKind {
    /// The built-in kinds that make pods.
    pub(crate) fn is_workload(&self) -> bool {
        self.is_built_in() && ApiKind::of(self).is_some_and(|known| known.makes_pods)
    }

    /// A Job or a CronJob.
    pub(crate) fn is_a_job(&self) -> bool {
        self.group == "batch"
    }

    pub(crate) fn is_scalable_workload(&self) -> bool {
        self.is_built_in() && ApiKind::of(self).is_some_and(|known| known.has_scale)
    }

    /// The built-in kind of this name that makes pods.
    pub(crate) fn workload_called(name: &str) -> Option<Self> {
        ApiKind::built_in(name)
            .filter(|known| known.makes_pods)
            .map(ApiKind::group_kind)
    }

    /// As it is typed after kubectl. A kind stands for its plural there, which only a CRD would give.
    pub(crate) fn type_name(&self) -> String {
        match ApiKind::of(self) {
            Some(known) if known.is_usually_short() => {
                known.short_name.unwrap_or(known.plural).to_owned()
            }
            _ if self.is_built_in() => self.kind.to_lowercase(),
            _ => self.to_string().to_lowercase(),
        }
    }

    pub(crate) fn is_node(&self) -> bool {
        ApiKind::NODE.is(self)
    }
}

//! The objects that use `/scale`, and those that guard it.

use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;

use super::{Consumer, GroupKind, Located, Meta, ObjectKey, Place, Pod, Reference, Selector};

/// An HPA, a KEDA ScaledObject or a VPA.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Autoscaler {
    pub(crate) meta: Meta,
    pub(crate) consumer: Consumer,
    pub(crate) target: Reference,
    pub(crate) target_at: Place,
    /// The lowest and highest count that it may write, where it writes any and they are known.
    pub(crate) minimum: Option<Bound>,
    pub(crate) maximum: Option<Bound>,
    pub(crate) metrics: Vec<Metric>,
    /// The name of the HPA that a ScaledObject makes or is told to take over.
    pub(crate) own_hpa: Option<String>,
    pub(crate) status: AutoscalerStatus,
}

/// One end of an autoscaler's range.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bound {
    pub(crate) value: i64,
    /// Whether the object leaves it out.
    pub(crate) is_default: bool,
    pub(crate) at: Place,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct AutoscalerStatus {
    pub(crate) conditions: Vec<Condition>,
    pub(crate) last_scale_time: Option<Timestamp>,
    pub(crate) current_replicas: Option<i64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) status: String,
    pub(crate) reason: String,
    pub(crate) message: String,
}

impl Condition {
    pub(crate) fn is_false(&self) -> bool {
        self.status == "False"
    }

    /// Whether the HPA got past `/scale` and failed on a metric.
    pub(crate) fn is_about_metrics(&self) -> bool {
        self.reason.starts_with("FailedGet") && self.reason.ends_with("Metric")
    }

    /// Whether it quotes the API server denying a right.
    pub(crate) fn is_denial(&self) -> bool {
        is_rbac_denial(&self.message)
    }
}

/// Tells the authorizer's 403 from that of an admission policy or webhook.
pub(crate) fn is_rbac_denial(message: &str) -> bool {
    message.contains("forbidden: User ") && message.contains(" cannot ")
}

impl AutoscalerStatus {
    /// The condition of this type, if it is `False`.
    pub(crate) fn failing(&self, kind: &str) -> Option<&Condition> {
        self.conditions
            .iter()
            .find(|condition| condition.kind == kind && condition.is_false())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Metric {
    Resource {
        name: String,
        container: Option<String>,
        utilization: bool,
    },
    Pods,
    /// With an `AverageValue` target, Object and External metrics look at no pod.
    Object {
        average: bool,
    },
    External {
        average: bool,
    },
}

impl Metric {
    /// The API group that serves it.
    pub(crate) fn api(&self) -> &'static str {
        match self {
            Self::Resource { .. } => "metrics.k8s.io",
            Self::Pods | Self::Object { .. } => "custom.metrics.k8s.io",
            Self::External { .. } => "external.metrics.k8s.io",
        }
    }
}

impl Autoscaler {
    /// The kind of each autoscaler.
    pub(crate) fn kinds() -> [(Consumer, GroupKind); 3] {
        [
            (
                Consumer::Hpa,
                GroupKind::new("autoscaling", "HorizontalPodAutoscaler"),
            ),
            (Consumer::Keda, GroupKind::new("keda.sh", "ScaledObject")),
            (
                Consumer::Vpa,
                GroupKind::new("autoscaling.k8s.io", "VerticalPodAutoscaler"),
            ),
        ]
    }

    pub(crate) fn target_key(&self) -> ObjectKey {
        self.target.seen_from(&self.meta)
    }

    pub(crate) fn is_horizontal(&self) -> bool {
        self.consumer != Consumer::Vpa
    }

    pub(crate) fn reads_pods(&self) -> bool {
        let looks_at_pods = |metric: &Metric| {
            !matches!(
                metric,
                Metric::Object { average: true } | Metric::External { average: true }
            )
        };
        self.consumer == Consumer::Vpa || self.metrics.iter().any(looks_at_pods)
    }

    /// Whether `hpa` is the one through which this ScaledObject works.
    pub(crate) fn works_through(&self, hpa: &Self) -> bool {
        self.consumer == Consumer::Keda
            && hpa.consumer == Consumer::Hpa
            && self.meta.may_share_namespace(&hpa.meta)
            && (self.own_hpa.as_ref() == Some(&hpa.meta.name)
                || hpa
                    .meta
                    .owner
                    .as_ref()
                    .is_some_and(|owner| owner.names(&self.meta)))
    }
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pdb {
    pub(crate) meta: Meta,
    /// `None` selects no pod.
    pub(crate) selector: Option<Selector>,
    /// The form, in words, if it needs the owners' desired counts. An integer `minAvailable`
    /// does not.
    pub(crate) needs_scale: Option<Located<&'static str>>,
    pub(crate) conditions: Vec<Condition>,
}

impl Pdb {
    pub(crate) fn kind() -> GroupKind {
        GroupKind::new("policy", "PodDisruptionBudget")
    }

    /// The owners whose desired count it needs, once for each of their pods.
    pub(crate) fn owners_among<'a>(
        &'a self,
        pods: &'a [Arc<Pod>],
    ) -> impl Iterator<Item = ObjectKey> + 'a {
        let selector = self
            .selector
            .as_ref()
            .filter(|_| self.needs_scale.is_some());
        let pods = selector.into_iter().flat_map(move |selector| {
            pods.iter().filter(move |pod| {
                pod.meta.namespace == self.meta.namespace && selector.matches(&pod.labels)
            })
        });
        pods.filter_map(|pod| Some(pod.meta.owner.as_ref()?.seen_from(&pod.meta)))
    }
}

/// A role, webhook configuration or admission policy, with its rules that cover updates.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RuleSet {
    pub(crate) meta: Meta,
    pub(crate) rules: Vec<ResourceRule>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ResourceRule {
    pub(crate) groups: Vec<String>,
    pub(crate) resources: Vec<String>,
    pub(crate) at: Place,
}

impl RuleSet {
    fn of_group(&self, group: &str) -> impl Iterator<Item = &ResourceRule> {
        let group = group.to_owned();
        self.rules.iter().filter(move |rule| {
            rule.groups
                .iter()
                .any(|named| *named == group || named == "*")
        })
    }

    /// The first rule that names the type itself.
    pub(crate) fn naming(&self, group: &str, plural: &str) -> Option<&ResourceRule> {
        self.of_group(group)
            .find(|rule| rule.resources.iter().any(|resource| resource == plural))
    }

    /// The rule that names the type, if none of them covers its `/scale`. `everything` is the
    /// wildcard that takes in subresources: `*` in a role, `*/*` in admission.
    pub(crate) fn misses_scale(
        &self,
        group: &str,
        plural: &str,
        everything: &str,
    ) -> Option<&ResourceRule> {
        let named = self.naming(group, plural)?;
        let covers_scale = |resource: &String| {
            resource == everything
                || matches!(resource.split_once('/'), Some((of, "scale")) if of == plural || of == "*")
                || everything == "*/*" && resource.strip_suffix("/*") == Some(plural)
        };
        (!self
            .of_group(group)
            .any(|rule| rule.resources.iter().any(covers_scale)))
        .then_some(named)
    }
}

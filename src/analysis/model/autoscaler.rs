//! An object that scales another by its metrics.

use jiff::Timestamp;

use super::{Capability, Complaint, Condition, Consumer, Meta, ObjectKey, Place, Reference};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Autoscaler {
    pub(crate) meta: Meta,
    pub(crate) consumer: &'static Consumer,
    pub(crate) target: Reference,
    pub(crate) target_at: Place,
    /// The lowest and highest count that it may write, where it writes any and they are known.
    pub(crate) minimum: Option<Bound>,
    pub(crate) maximum: Option<Bound>,
    pub(crate) metrics: Vec<Metric>,
    /// The name of the autoscaler that it leaves the scaling to, if its consumer has a delegate.
    pub(crate) delegate: Option<String>,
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

impl AutoscalerStatus {
    /// The condition that is `False` with this complaint.
    pub(crate) fn complaining(&self, complaint: Complaint) -> Option<&Condition> {
        let mut conditions = self.conditions.iter();
        conditions.find(|condition| {
            condition.is_false() && condition.meaning.complaint == Some(complaint)
        })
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
    pub(crate) fn target_key(&self) -> ObjectKey {
        self.target.seen_from(&self.meta)
    }

    pub(crate) fn is_horizontal(&self) -> bool {
        self.consumer.is_horizontal()
    }

    /// Whether it takes a count of 0 as a request to stay out.
    pub(crate) fn idles_at_zero(&self) -> bool {
        self.is_horizontal() && !self.consumer.needs(Capability::Zero)
    }

    pub(crate) fn reads_pods(&self) -> bool {
        let looks_at_pods = |metric: &Metric| {
            !matches!(
                metric,
                Metric::Object { average: true } | Metric::External { average: true }
            )
        };
        self.consumer.needs(Capability::Selector)
            && (!self.is_horizontal() || self.metrics.iter().any(looks_at_pods))
    }

    /// Whether `hpa` is the one through which this autoscaler works.
    pub(crate) fn works_through(&self, hpa: &Self) -> bool {
        self.consumer.delegate == Some(hpa.consumer)
            && self.meta.may_share_namespace(&hpa.meta)
            && (self.delegate.as_ref() == Some(&hpa.meta.name)
                || hpa
                    .meta
                    .owner
                    .as_ref()
                    .is_some_and(|owner| owner.names(&self.meta)))
    }
}

//! How well a type serves each consumer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize, Serializer};

use super::{Capability, Consumer, ConsumerId, Fault};

/// How well a type serves one consumer, from best to worst.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Service {
    Yes,
    #[default]
    Unknown,
    Degraded,
    No,
}

impl Service {
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Yes => "yes",
            Self::Unknown => "?",
            Self::Degraded => "degraded",
            Self::No => "no",
        }
    }
}

impl Fault {
    pub(crate) fn service(self, consumer: &Consumer) -> Service {
        let (lost, service) = match self {
            Self::Unreachable => return Service::No,
            Self::StatusLost => (Capability::CurrentCount, Service::Degraded),
            Self::StatusRefused | Self::NoSelector => (Capability::Selector, Service::No),
            Self::ClusterScoped => (Capability::Namespace, Service::No),
        };
        if consumer.needs(lost) {
            service
        } else {
            Service::Yes
        }
    }
}

/// The consumer columns of a report, in their order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "BTreeMap<ConsumerId, Saved>")]
pub(crate) struct Support(Vec<(ConsumerId, Service)>);

impl Support {
    pub(crate) fn of(&self, consumer: &Consumer) -> Service {
        let found = self.0.iter().find(|(id, _)| *id == consumer.id);
        found.map_or(Service::Unknown, |(_, service)| *service)
    }

    /// Makes each of these consumers' service no better than `best`.
    pub(crate) fn limit<'c>(
        &mut self,
        consumers: impl IntoIterator<Item = &'c Consumer>,
        best: Service,
    ) {
        for consumer in consumers {
            for (_, service) in self.0.iter_mut().filter(|(id, _)| *id == consumer.id) {
                *service = best.max(*service);
            }
        }
    }

    /// Withdraws every "yes", and keeps what is known to fail.
    pub(crate) fn unconfirm(&mut self) {
        for (_, service) in &mut self.0 {
            *service = Service::Unknown.max(*service);
        }
    }
}

impl FromIterator<(ConsumerId, Service)> for Support {
    fn from_iter<I: IntoIterator<Item = (ConsumerId, Service)>>(services: I) -> Self {
        Self(services.into_iter().collect())
    }
}

#[derive(Deserialize)]
struct Saved(#[serde(deserialize_with = "super::stored::or_default")] Service);

impl From<BTreeMap<ConsumerId, Saved>> for Support {
    fn from(services: BTreeMap<ConsumerId, Saved>) -> Self {
        services
            .into_iter()
            .map(|(id, Saved(service))| (id, service))
            .collect()
    }
}

impl Serialize for Support {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(id, service)| (id, service)))
    }
}

//! Who uses `/scale`, and whom each fault breaks.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Consumer {
    Scale,
    Hpa,
    Keda,
    Vpa,
    Pdb,
}

impl Consumer {
    pub(crate) const ALL: [Self; 5] = [Self::Scale, Self::Hpa, Self::Keda, Self::Vpa, Self::Pdb];
    pub(crate) const AUTOSCALERS: [Self; 3] = [Self::Hpa, Self::Keda, Self::Vpa];
    pub(crate) const HORIZONTAL: [Self; 2] = [Self::Hpa, Self::Keda];
}

impl fmt::Display for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Scale => "kubectl scale",
            Self::Hpa => "the HPA",
            Self::Keda => "KEDA",
            Self::Vpa => "the VPA",
            Self::Pdb => "a PDB",
        })
    }
}

/// How well a type serves one consumer, from best to worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// What goes wrong with `/scale`, whatever the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// No scale subresource, a refused CRD, or a spec path that fails.
    Unreachable,
    /// The current count always reads 0.
    StatusLost,
    /// The API server refuses the writes that carry the current count or the selector.
    StatusRefused,
    NoSelector,
    ClusterScoped,
}

impl Fault {
    /// What follows when the value at a path is dropped.
    pub(crate) fn of_losing(role: super::Role) -> Self {
        match role {
            super::Role::Spec => Self::Unreachable,
            super::Role::Status => Self::StatusLost,
            super::Role::Selector => Self::NoSelector,
        }
    }

    pub(crate) fn service(self, consumer: Consumer) -> Service {
        use Consumer::{Hpa, Keda, Pdb, Scale, Vpa};
        match (self, consumer) {
            (Self::Unreachable, _) => Service::No,
            (_, Scale) | (Self::StatusLost, Vpa | Pdb) => Service::Yes,
            (Self::StatusLost, Hpa | Keda) => Service::Degraded,
            (Self::StatusRefused | Self::NoSelector, Pdb) => Service::Yes,
            (Self::StatusRefused | Self::NoSelector | Self::ClusterScoped, _) => Service::No,
        }
    }

    /// The consumers that it breaks or degrades.
    pub(crate) fn victims(self) -> impl Iterator<Item = Consumer> {
        Consumer::ALL
            .into_iter()
            .filter(move |&consumer| self.service(consumer) != Service::Yes)
    }
}

/// The consumer columns of a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Support {
    pub(crate) scale: Service,
    pub(crate) hpa: Service,
    pub(crate) keda: Service,
    pub(crate) vpa: Service,
    pub(crate) pdb: Service,
}

impl Support {
    pub(crate) fn despite(faults: &[Fault]) -> Self {
        let worst = |consumer| {
            faults
                .iter()
                .map(|fault| fault.service(consumer))
                .max()
                .unwrap_or(Service::Yes)
        };
        Self::from_fn(worst)
    }

    fn from_fn(service: impl Fn(Consumer) -> Service) -> Self {
        Self {
            scale: service(Consumer::Scale),
            hpa: service(Consumer::Hpa),
            keda: service(Consumer::Keda),
            vpa: service(Consumer::Vpa),
            pdb: service(Consumer::Pdb),
        }
    }

    pub(crate) fn of(&self, consumer: Consumer) -> Service {
        match consumer {
            Consumer::Scale => self.scale,
            Consumer::Hpa => self.hpa,
            Consumer::Keda => self.keda,
            Consumer::Vpa => self.vpa,
            Consumer::Pdb => self.pdb,
        }
    }

    /// Withdraws every "yes", and keeps what is known to fail.
    pub(crate) fn unconfirmed(&self) -> Self {
        Self::from_fn(|consumer| self.of(consumer).max(Service::Unknown))
    }
}

/// The state of the three paths of one served version, from best to worst. A scale that is
/// declared and broken is worse than none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Ok,
    Nosel,
    Unknown,
    Noscale,
    Broken,
}

impl Verdict {
    /// In the order in which reports count them.
    pub(crate) const ALL: [Self; 5] = [
        Self::Ok,
        Self::Nosel,
        Self::Broken,
        Self::Noscale,
        Self::Unknown,
    ];

    pub(crate) fn declares_scale(self) -> bool {
        !matches!(self, Self::Noscale | Self::Unknown)
    }

    /// The verdict of a version that declares scale.
    pub(crate) fn despite(faults: &[Fault]) -> Self {
        let verdict = |fault: &Fault| match fault {
            Fault::Unreachable | Fault::StatusLost | Fault::StatusRefused => Self::Broken,
            Fault::NoSelector => Self::Nosel,
            Fault::ClusterScoped => Self::Ok,
        };
        faults.iter().map(verdict).max().unwrap_or(Self::Ok)
    }

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Nosel => "nosel",
            Self::Broken => "broken",
            Self::Noscale => "noscale",
            Self::Unknown => "unknown",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

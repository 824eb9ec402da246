//! What only KEDA's objects have: triggers that wake a workload, a fallback, and Jobs.

use jiff::Timestamp;

use super::{Bound, Condition, Located, Meta, Pause, Place, Quantity, Reference};

/// When KEDA takes a target to zero and back.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Activation {
    /// One for each metric of the ScaledObject.
    pub(crate) triggers: Vec<Trigger>,
    /// In seconds: since a trigger was last active, and since the ScaledObject was made.
    pub(crate) cooldown: i64,
    pub(crate) initial_cooldown: i64,
    /// Where an annotation holds it active.
    pub(crate) forced_at: Option<Place>,
    /// Whether it writes a minimum of 0, although no trigger of its own could wake the target.
    pub(crate) asks_zero_in_vain: bool,
    pub(crate) created: Option<Timestamp>,
    pub(crate) last_active: Option<Timestamp>,
    /// The triggers that its status calls active.
    pub(crate) active: Vec<String>,
}

impl Activation {
    pub(crate) const FORCE: &str = "autoscaling.keda.sh/force-activation";
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trigger {
    /// The key and the value above which it is active, where it sets one.
    pub(crate) threshold: Option<(String, Quantity)>,
    /// Whether it never calls for more replicas than its source has partitions.
    pub(crate) is_capped: bool,
    /// Whether it goes by the clock, and so has no source.
    pub(crate) is_schedule: bool,
    /// Its `authenticationRef`.
    pub(crate) authentication: Option<Box<Located<Reference>>>,
}

/// What KEDA does while a trigger fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fallback {
    /// It calls for this count.
    Static(i64),
    /// It keeps the count that it has.
    Current,
    /// The higher or the lower of that and this.
    AtLeast(i64),
    AtMost(i64),
    /// Its formula decides.
    Formula,
}

/// An autoscaler that makes Jobs, and so uses no `/scale`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ScaledJob {
    pub(crate) meta: Meta,
    pub(crate) maximum: Option<Bound>,
    pub(crate) pause: Option<Pause>,
    pub(crate) triggers: Vec<Trigger>,
    pub(crate) conditions: Vec<Condition>,
    /// Whether KEDA takes the Jobs that run off the number that the triggers call for.
    pub(crate) subtracts_running: bool,
    /// The last poll at which a trigger was active.
    pub(crate) last_active: Option<Timestamp>,
}

impl ScaledJob {
    /// KEDA puts its name under this label on its Jobs and their pods.
    pub(crate) const LABEL: &str = "scaledjob.keda.sh/name";
}

//! What a consumer's own controller reports.

use serde::Serialize;

use super::{Direction, Link, one_line};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) status: String,
    pub(crate) reason: String,
    pub(crate) message: String,
    #[serde(skip)]
    pub(crate) meaning: Meaning,
}

/// A condition in terms that are the same for every consumer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Meaning {
    /// The question that its type answers.
    pub(crate) question: Option<&'static str>,
    /// The last link that holds when it is true.
    pub(crate) vouches_for: Option<Link>,
    /// `None` unless it reports a failure.
    pub(crate) complaint: Option<Complaint>,
    pub(crate) signal: Option<Signal>,
}

/// What a condition's reason says is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Complaint {
    CannotRead,
    CannotWrite,
    /// It cannot get the desired count of its pods' owners.
    CannotCount,
    NoSelector,
    /// Another autoscaler has the same pods.
    PodsShared,
    AtZero,
    /// It got past `/scale`, and failed on a metric.
    NoMetric,
    /// It finds no pod of its target.
    NoPods,
    /// Some of its triggers fail, and it goes by the others.
    SomeTriggers,
    /// A trigger fails, and it holds its fallback count.
    Fallback,
    Other,
}

/// What a condition says the controller is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    Rescaled,
    Stabilized(Direction),
    RateLimited(Direction),
    OutOfRange(Direction),
    /// A trigger has work for the target.
    Active,
    Inactive,
    /// No trigger has work, and it waits before it idles the target.
    CoolingDown,
}

impl Condition {
    pub(crate) fn is_true(&self) -> bool {
        self.status == "True"
    }

    /// The whole of it, on one line.
    pub(crate) fn quoted(&self) -> String {
        quoted_condition([&self.kind, &self.status, &self.reason], &self.message)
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

/// "Ready=False NodeClassNotFound: …", of a type, a status and a reason.
pub(crate) fn quoted_condition([kind, status, reason]: [&str; 3], message: &str) -> String {
    let head = format!("{kind}={status} {reason}");
    match one_line(message).as_str() {
        "" => head.trim_end().to_owned(),
        message => format!("{}: {message}", head.trim_end()),
    }
}

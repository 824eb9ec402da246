//! When KEDA wakes a target and idles it, and which triggers cannot call for more.

use crate::analysis::context::Context;
use crate::analysis::decode::{Node, reference};
use crate::analysis::model::{Activation, Quantity, Trigger, listed, span};

/// The types of trigger that never report more lag than their partitions call for.
const CAPPED: [&str; 4] = ["apache-kafka", "azure-eventhub", "kafka", "liiklus"];

/// `wakes` is whether one of its triggers can.
pub(super) fn decode<'a>(node: impl Node<'a>, wakes: bool) -> Activation {
    let seconds = |key| node.count_at(&["spec", key]);
    let forced = node.at(&["metadata", "annotations", Activation::FORCE]);
    let activity = node.entries_at(&["status", "triggersActivity"]).into_iter();
    let triggers = triggers(node);
    Activation {
        cooldown: seconds("cooldownPeriod").unwrap_or(300),
        initial_cooldown: seconds("initialCooldownPeriod").unwrap_or(0),
        forced_at: forced
            .filter(|it| it.placeholder().is_none() && super::switch(*it).1)
            .map(Node::place),
        asks_zero_in_vain: !wakes
            && !triggers.is_empty()
            && node.count_at(&["spec", "minReplicaCount"]) == Some(0),
        triggers,
        created: node.time_at(&["metadata", "creationTimestamp"]),
        last_active: node.time_at(&["status", "lastActiveTime"]),
        active: activity
            .filter(|(_, it)| it.is_true("isActive"))
            .map(|(name, _)| name.to_owned())
            .collect(),
    }
}

pub(super) fn triggers<'a, N: Node<'a>>(node: N) -> Vec<Trigger> {
    let trigger = |it: N| {
        let is_on = |key| {
            it.text_at(&["metadata", key])
                .is_some_and(|it| it.eq_ignore_ascii_case("true"))
        };
        Trigger {
            threshold: activation_threshold(it),
            authentication: it.get("authenticationRef").and_then(|written| {
                let meant = reference(written, "keda.sh/v1alpha1", "TriggerAuthentication");
                Some(written.get("name")?.located(meant).into())
            }),
            is_schedule: it.text_at(&["type"]) == Some("cron"),
            is_capped: CAPPED.contains(&it.text_at(&["type"]).unwrap_or_default())
                && (!is_on("allowIdleConsumers") || is_on("limitToPartitionsWithLag")),
        }
    };
    let all = node.items_at(&["spec", "triggers"]);
    all.into_iter().map(trigger).collect()
}

/// Each type of trigger has its own key for it, and all of those begin alike.
pub(crate) fn activation_threshold<'a>(trigger: impl Node<'a>) -> Option<(String, Quantity)> {
    let mut entries = trigger.entries_at(&["metadata"]).into_iter();
    entries.find_map(|(key, value)| {
        let threshold = value.quantity().filter(|_| key.starts_with("activation"))?;
        Some((key.to_owned(), threshold))
    })
}

/// "a trigger is active only above its activationLagThreshold of 50", where any sets one.
pub(crate) fn thresholds_in_words(triggers: &[Trigger]) -> Option<String> {
    let set = triggers.iter().filter_map(|it| it.threshold.as_ref());
    let set = set.filter(|(_, value)| value.0 > 0);
    let words = listed(set.map(|(key, value)| format!("{key} of {value}")));
    (!words.is_empty()).then(|| format!("a trigger is active only above its {words}"))
}

impl Activation {
    /// "the cooldownPeriod of 5 min is over, in 2 min".
    pub(crate) fn wait(&self, cx: &Context<'_>) -> String {
        let (key, length, since) = match self.last_active {
            None if self.initial_cooldown > 0 => {
                ("initialCooldownPeriod", self.initial_cooldown, self.created)
            }
            since => ("cooldownPeriod", self.cooldown, since),
        };
        let left = cx.seconds_since(since).map(|gone| length - gone);
        let left = left
            .filter(|&it| it > 0)
            .map(|it| format!(", in {}", span(it)));
        format!(
            "the {key} of {} is over{}",
            span(length),
            left.unwrap_or_default()
        )
    }
}

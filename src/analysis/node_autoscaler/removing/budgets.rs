//! The budgets of a Karpenter pool that let no node go.

use chrono::DateTime;
use croner::parser::CronParser;
use jiff::{SignedDuration, Timestamp};

use super::{Keep, keep};
use crate::analysis::model::{NodeBudget, Schedule, counted, listed, size};
use crate::analysis::node_autoscaler::Pool;
use crate::analysis::placement::Host;

impl Schedule {
    /// Whether it last began less than its duration before. `None` if it cannot be read.
    fn holds_at(&self, now: Timestamp) -> Option<bool> {
        let parser = CronParser::builder().sloppy_ranges(true).build();
        let start = parser.parse(&self.start).ok()?;
        let duration: SignedDuration = self.duration.parse().ok()?;
        let since = DateTime::from_timestamp(now.checked_sub(duration).ok()?.as_second(), 0)?;
        let next = start.find_next_occurrence(&since, false).ok()?;
        Some(next.timestamp() <= now.as_second())
    }
}

impl NodeBudget {
    /// "nodes: 0 for Underutilized", with its schedule if it has one.
    pub(crate) fn words(&self) -> String {
        let nodes = self.nodes.written().unwrap_or("unreadable".to_owned());
        let reasons = match listed(&self.reasons) {
            none if none.is_empty() => none,
            reasons => format!(" for {reasons}"),
        };
        let schedule = self.schedule.iter();
        let schedule =
            schedule.map(|it| format!(", for {} from \"{}\" UTC", it.duration, it.start));
        format!("nodes: {nodes}{reasons}{}", String::from_iter(schedule))
    }
}

impl Pool<'_> {
    /// For a node that is empty, or for one that is not.
    pub(super) fn spent_budgets(self, is_empty: bool) -> Vec<Keep> {
        let (meta, own) = (self.meta, self.own);
        let reason = if is_empty { "Empty" } else { "Underutilized" };
        let is_out = |it: &&Host<'_>| it.info.unready.is_some() || it.meta.deleting;
        let (all, out) = (
            size(self.hosts().count()),
            size(self.hosts().filter(is_out).count()),
        );
        let default = own.budgets.is_empty().then(NodeBudget::default);
        let budgets = own.budgets.iter().chain(&default);
        let budgets =
            budgets.filter(|it| it.reasons.is_empty() || it.reasons.iter().any(|it| it == reason));
        let spent = budgets.filter_map(|budget| {
            let when = match budget.schedule.as_ref().map(|it| it.holds_at(self.cx.now()?)) {
                None => "",
                Some(None) => " while it holds",
                Some(Some(true)) => " just now",
                Some(Some(false)) => return None,
            };
            let head = format!("the budget of {meta} ({})", budget.words());
            match budget.nodes.of(all.max(1)).unwrap_or(0) {
                0 => Some(
                    keep(format!("{head} allows no disruption{when}"))
                        .help(format!("raise that budget in spec.disruption.budgets of {meta}, unless it is meant so")),
                ),
                allowed if allowed <= out => Some(
                    keep(format!("{head} is used up{when} by {} not ready or being deleted", counted(out, "node")))
                        .help(format!("bring back or delete the nodes of {meta} that are not ready")),
                ),
                _ => None,
            }
        });
        spent.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_holds_from_each_start_for_its_duration() {
        // The first of January 2027 is a Friday.
        for (start, duration, now, holds) in [
            ("0 9 * * 1-5", "8h", "2027-01-01T08:59:59Z", Some(false)),
            ("0 9 * * 1-5", "8h", "2027-01-01T09:00:00Z", Some(true)),
            (
                "0 9 * * mon-fri",
                "7h30m0s",
                "2027-01-01T16:29:59Z",
                Some(true),
            ),
            ("0 9 * * 1-5", "8h", "2027-01-01T17:00:00Z", Some(false)),
            ("0 9 * * 1-5", "8h", "2027-01-02T10:00:00Z", Some(false)),
            ("0 18 * * 5", "60h", "2027-01-04T05:00:00Z", Some(true)),
            ("0 0 15 * 5", "1h", "2027-01-01T00:30:00Z", Some(true)),
            ("0 0/6 * * *", "10m", "2027-01-01T12:05:00Z", Some(true)),
            ("@daily", "10m", "2027-01-01T00:09:00Z", Some(true)),
            ("0 0 30 2 *", "1h", "2027-01-01T00:00:00Z", None),
            ("0 25 * * *", "1h", "2027-01-01T00:00:00Z", None),
            ("@daily", "99999999999h", "2027-01-01T00:00:00Z", None),
        ] {
            let schedule = Schedule {
                start: start.to_owned(),
                duration: duration.to_owned(),
            };
            assert_eq!(
                schedule.holds_at(now.parse().unwrap()),
                holds,
                "{schedule:?} at {now}"
            );
        }
    }
}

//! Tries every order, for rules that cross each other.

use std::collections::{BTreeMap, BTreeSet};

use super::{Packing, Range, Rule};

/// How many counts of nodes the states of one search may hold in all.
const BUDGET: usize = 2_000_000;

/// Where there are too many orders, the least is what all of them are seen to reach, and the most
/// is what the strictest rule allows.
pub(super) fn every_order(packing: &Packing, wanted: i64) -> Range {
    let alone = packing.rules.iter().map(|it| it.alone(&packing.room).total);
    let at_most = alone.fold(wanted, i64::min);
    let start = merged(packing);
    let (mut states, mut budget) = (BTreeSet::from([vec![0; start.room.len()]]), BUDGET);
    let mut least = None;
    for placed in 0..at_most {
        let mut next = BTreeSet::new();
        for state in states {
            let mut now = start.clone();
            for (node, &pods) in state.iter().enumerate() {
                now.place(node, pods);
            }
            let open = Vec::from_iter(now.open_nodes());
            if open.is_empty() {
                least.get_or_insert(placed);
            }
            let Some(left) = budget.checked_sub((1 + open.len()) * state.len()) else {
                return Range {
                    least: least.unwrap_or(placed),
                    most: at_most,
                };
            };
            budget = left;
            next.extend(open.into_iter().map(|node| {
                let counts = state.iter().enumerate();
                Vec::from_iter(counts.map(|(it, pods)| pods + i64::from(it == node)))
            }));
        }
        if next.is_empty() {
            return Range {
                least: least.unwrap_or(placed),
                most: placed,
            };
        }
        states = next;
    }
    Range {
        least: least.unwrap_or(at_most),
        most: at_most,
    }
}

/// Nodes that no rule tells apart are as one.
fn merged(packing: &Packing) -> Packing {
    let mut groups: BTreeMap<Vec<Option<usize>>, i64> = BTreeMap::new();
    for (node, &room) in packing.room.iter().enumerate() {
        if room > 0 {
            let domains = packing.rules.iter().map(|rule| rule.domain(node));
            *groups.entry(domains.collect()).or_default() += room;
        }
    }
    let rules = packing.rules.iter().enumerate().map(|(index, rule)| Rule {
        domain_of: groups.keys().map(|it| *it.get(index)?).collect(),
        ..rule.clone()
    });
    Packing {
        rules: rules.collect(),
        room: groups.into_values().collect(),
    }
}

//! What can be said while the pods of only some nodes are known, and which to read next.
//!
//! A pod on an unread node may keep the newcomer out of a whole zone by its anti-affinity. No such
//! pod is in a domain where one of the newcomer's like runs, since the scheduler would not have put
//! the second of the two there. So a node counts once each of its labels is shared with such a pod's
//! node, or with no unread node.

use std::collections::{HashMap, HashSet};

use super::fleet::{Fleet, Host};
use super::packing::Packing;
use super::room::Layout;
use crate::analysis::model::Pod;

/// With no more nodes than this, one list of all pods is the cheapest way.
const FEW_NODES: usize = 8;
/// And so it is where the pods of more nodes than this are needed.
const MOST_NODES: usize = 40;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ToRead {
    /// The pods of these nodes.
    Nodes(Vec<String>),
    All,
}

/// How many of `hoped` pods surely fit, and what to read if that is fewer.
pub(super) fn vouched_for(
    fleet: &Fleet<'_>,
    layout: &Layout<'_>,
    own: &[&Pod],
    hoped: i64,
) -> (i64, Option<ToRead>) {
    let packing = layout.packing.simplified();
    // Only with one rule does more room never lead to fewer pods.
    if packing.rules.len() > 1 || !layout.follows_first.is_empty() {
        return (0, Some(ToRead::All));
    }
    let witnesses = own
        .iter()
        .filter_map(|pod| fleet.hosts.get(fleet.host_of(pod)?));
    let witnessed = HashSet::<_>::from_iter(witnesses.flat_map(|host| &host.info.labels));
    let mut unread: HashMap<_, usize> = HashMap::new();
    for host in fleet.hosts.iter().filter(|host| !host.is_read) {
        for label in &host.info.labels {
            *unread.entry(label).or_default() += 1;
        }
    }
    let counts_once_read = |host: &Host<'_>| {
        host.info.labels.iter().all(|label| {
            let others = unread.get(&label).copied().unwrap_or(0) - usize::from(!host.is_read);
            others == 0 || witnessed.contains(&label)
        })
    };
    let sure = fleet.hosts.iter().zip(&packing.room);
    let sure = sure.map(|(host, room)| room * i64::from(host.is_read && counts_once_read(host)));
    let sure = Packing {
        room: sure.collect(),
        rules: packing.rules.clone(),
    };
    let least = sure.range(hoped).least;
    if least >= hoped {
        return (least, None);
    }

    // The domains of the rule take turns, as each needs its share.
    let mut turns: HashMap<_, usize> = HashMap::new();
    let candidates = fleet.hosts.iter().zip(&packing.room).enumerate();
    let candidates = candidates
        .filter(|(_, (host, room))| **room > 0 && !host.is_read && counts_once_read(host));
    let mut candidates = Vec::from_iter(candidates.map(|(index, (host, &room))| {
        let turn = turns
            .entry(packing.rules.first().map(|it| it.domain(index)))
            .or_default();
        *turn += 1;
        (*turn, host, room)
    }));
    candidates.sort_by_key(|(turn, ..)| *turn);
    let read = fleet.hosts.iter().filter(|host| host.is_read).count();
    let (mut next, mut expected) = (Vec::new(), 0);
    for (_, host, room) in candidates {
        if expected >= hoped - least && next.len() >= read.max(3) {
            break;
        }
        // A node in use is taken to have a quarter of its room left.
        expected += (room + 3) / 4;
        next.push(host.name().to_owned());
    }
    let is_worth_it =
        fleet.hosts.len() > FEW_NODES && !next.is_empty() && read + next.len() <= MOST_NODES;
    (
        least,
        Some(if is_worth_it {
            ToRead::Nodes(next)
        } else {
            ToRead::All
        }),
    )
}

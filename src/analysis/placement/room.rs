//! How many more of one pod the nodes hold.

use std::collections::BTreeSet;

use super::filters::{Leaves, Newcomer, Stop};
use super::fleet::Fleet;
use super::packing::{Packing, Range};
use super::reading::{ToRead, vouched_for};
use super::topology::{Surroundings, Topology, UnknownNamespace};
use crate::analysis::context::Context;
use crate::analysis::model::Pod;

/// Of the pods that were wanted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Room {
    pub(crate) least: i64,
    pub(crate) most: i64,
    /// The least, if the pods that were not read took up no room.
    pub(crate) seen: i64,
    /// What stops the next pod on the nodes as they are, if something does.
    pub(crate) shortage: Option<Shortage>,
    pub(crate) depends_on_order: bool,
    /// Whether it gets the most only by preempting pods, or once deleted ones have gone.
    pub(crate) may_preempt: bool,
    pub(crate) awaits_deletions: bool,
    /// The pods that have to be read for the least to be what the nodes hold.
    pub(crate) to_read: Option<ToRead>,
}

#[derive(Clone, Debug)]
pub(crate) struct Shortage {
    pub(crate) words: String,
    pub(crate) help: String,
}

/// The nodes as one newcomer finds them.
pub(super) struct Layout<'n> {
    pub(super) packing: Packing,
    /// For each node, what stops a pod once its room is used up.
    pub(super) stops: Vec<Stop<'n>>,
    /// What each rule is, and the names of its domains.
    pub(super) sources: Vec<(Stop<'n>, Vec<&'n str>)>,
    pub(super) follows_first: Vec<&'n str>,
}

impl<'n> Surroundings<'_, 'n> {
    fn layout(&self, leaves: Option<Leaves<'_>>) -> Result<Layout<'n>, UnknownNamespace> {
        let Topology {
            mut barred,
            rules,
            sources,
            follows_first,
        } = self.topology(leaves)?;
        let each = self.fleet.hosts.iter().enumerate().map(|(index, host)| {
            match self.pod.barred_from(host).or_else(|| barred.remove(&index)) {
                Some(stop) => (0, stop),
                None => self.pod.room_on(host, leaves),
            }
        });
        let (room, stops) = each.unzip();
        Ok(Layout {
            packing: Packing { room, rules },
            stops,
            sources,
            follows_first,
        })
    }

    /// The layouts that the first pod can lead to.
    pub(super) fn outcomes(&self, layout: &Layout<'n>) -> Vec<Packing> {
        let domains = |node: usize| {
            let host = self.fleet.hosts.get(node);
            Vec::from_iter(layout.follows_first.iter().map(|key| host?.label(key)))
        };
        let firsts = match layout.follows_first.as_slice() {
            [] => BTreeSet::new(),
            _ => layout.packing.open_nodes().map(domains).collect(),
        };
        let within = |first: Vec<Option<&str>>| {
            let mut packing = layout.packing.clone();
            for (node, room) in packing.room.iter_mut().enumerate() {
                *room *= i64::from(domains(node) == first);
            }
            packing
        };
        match firsts.is_empty() {
            true => vec![layout.packing.clone()],
            false => firsts.into_iter().map(within).collect(),
        }
    }

    fn range(&self, layout: &Layout<'n>, wanted: i64) -> Range {
        let ranges = self.outcomes(layout).into_iter().map(|it| it.range(wanted));
        ranges.reduce(Range::or).unwrap_or(Range::exactly(0))
    }
}

impl<'n> Fleet<'n> {
    /// `own` are the pods that the newcomer is like. A node whose pods were not read is taken to be
    /// empty for the most, and full for the least.
    pub(crate) fn room(
        &self,
        cx: &Context<'n>,
        pod: &Newcomer<'n>,
        own: &[&Pod],
        wanted: i64,
    ) -> Result<Room, UnknownNamespace> {
        let around = Surroundings {
            cx,
            fleet: self,
            pod,
        };
        let layout = around.layout(None)?;
        let Range { least, most } = around.range(&layout, wanted);
        let mut room = Room {
            least,
            most,
            seen: least,
            depends_on_order: least < most,
            shortage: (least < wanted).then(|| around.shortage(&layout)),
            ..Room::default()
        };
        if self.unread.is_some() {
            (room.least, room.to_read) = vouched_for(self, &layout, own, least);
        }
        if most < wanted {
            let most_without = |leaves: Leaves<'_>| {
                let mut pods = self.hosts.iter().flat_map(|host| &host.pods);
                Ok(match pods.any(|it| leaves(it)) {
                    true => around.range(&around.layout(Some(leaves))?, wanted).most,
                    false => most,
                })
            };
            let later = most_without(&|it| it.meta.deleting)?.max(most);
            room.most = most_without(&|it| pod.may_replace(it))?.max(later);
            (room.awaits_deletions, room.may_preempt) = (later > most, room.most > later);
        }
        Ok(room)
    }

    /// How many of the newcomer's like each node takes, were it alone.
    pub(crate) fn room_by_node(
        &self,
        cx: &Context<'n>,
        pod: &Newcomer<'n>,
    ) -> Result<NodeRooms, UnknownNamespace> {
        let around = Surroundings {
            cx,
            fleet: self,
            pod,
        };
        let layout = around.layout(None)?;
        let now = layout.packing.simplified();
        let at_best = around.layout(Some(&|it| pod.may_replace(it)))?;
        Ok(NodeRooms {
            are_independent: now.rules.is_empty() && layout.follows_first.is_empty(),
            now: now.room,
            at_best: at_best.packing.simplified().room,
        })
    }
}

/// By the index of the host.
pub(crate) struct NodeRooms {
    pub(crate) now: Vec<i64>,
    /// Once every pod has gone that the newcomer may replace.
    pub(crate) at_best: Vec<i64>,
    /// Whether a pod on one node leaves the room of all others as it is.
    pub(crate) are_independent: bool,
}

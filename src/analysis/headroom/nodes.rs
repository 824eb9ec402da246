//! How many pods the nodes let an object have.

use super::volumes::Mount;
use super::{Ceiling, Growth};
use crate::analysis::model::{
    ApiKind, Filter, LimitKind, NodeTerm, Object, Phase, Unread, Volume, size,
};
use crate::analysis::placement::{
    Fleet, Neighbours, Newcomer, NodeRooms, Room, ToRead, UnknownNamespace, place_of,
};

const UNKNOWN_NAMESPACE: &str = "an affinity selects namespaces, and their labels were not seen";

fn bound<'m>(mounts: &'m [Mount<'_>]) -> impl Iterator<Item = (&'m str, &'m Volume)> {
    let bound = mounts.iter().filter_map(|it| Some((&*it.name, it.volume?)));
    bound.filter(|(_, volume)| !volume.nodes.is_empty())
}

/// A clause in brackets, unless the list of what was not checked has it.
fn because(unread: &Unread) -> String {
    match unread {
        Unread::NotSaved(clause) => format!(" ({clause})"),
        _ => String::new(),
    }
}

impl<'a> Growth<'_, 'a> {
    pub(super) fn newcomer(&self) -> Option<Newcomer<'_>> {
        let mut pod = Newcomer::new(&self.object.meta, self.pod.labels, &self.pod.spec)?;
        pod.volumes.extend(bound(&self.storage.shared));
        Some(pod)
    }

    /// The nodes, if the default scheduler's filters on them decide where its pods go.
    pub(super) fn fleet(&self) -> Result<&Fleet<'a>, String> {
        let fleet = self.cx.fleet(&self.object.meta);
        let fleet = fleet.map_err(|it| format!("the nodes were not seen{}", because(&it)))?;
        let mut running = self
            .pod
            .siblings
            .iter()
            .filter(|it| it.phase == Phase::Running);
        let template = self.pod.workload.and_then(Object::pods);
        if let Some(name) = &self.pod.spec.scheduling.scheduler {
            Err(format!(
                "the scheduler {name} places its pods, and is not modelled"
            ))
        } else if template.is_some_and(|it| it.names_node) {
            Err("its template names a node, so no scheduler places its pods".to_owned())
        } else if fleet.is_partial || running.any(|it| fleet.host_of(it).is_none()) {
            Err("some of the nodes were not seen".to_owned())
        } else if !fleet.hosts.iter().any(|it| it.has_reported()) {
            Err("no node says how much room it has".to_owned())
        } else {
            Ok(fleet)
        }
    }

    /// What decides where a pod goes, beside the filters that are modelled.
    fn unmodelled(&self) -> Option<&'static str> {
        let (wishes, template) = (
            &self.pod.spec.scheduling,
            self.pod.workload.and_then(Object::pods),
        );
        let is_by_template = self.pod.siblings.is_empty();
        if wishes.has_resource_claims {
            Some("its pods have resource claims, which are not modelled")
        } else if wishes.has_gates || template.is_some_and(|it| it.spec.scheduling.has_gates) {
            Some("its pods wait at a scheduling gate, which is not modelled")
        } else if is_by_template && wishes.has_runtime_class {
            Some("no pod shows what its runtime class adds")
        } else {
            None
        }
    }

    pub(super) fn nodes(&self, to_read: &mut Option<ToRead>) -> Vec<Ceiling> {
        let placed = self.pod.placed;
        let doubt = |words: &str| Ceiling::doubt(placed, words.to_owned());
        let (fleet, pod) = match (self.fleet(), self.newcomer()) {
            _ if placed >= self.wanted => return Vec::new(),
            (Ok(fleet), Some(pod)) => (fleet, pod),
            (Err(words), _) => return vec![doubt(&words)],
            (_, None) => return vec![doubt("a request of its pods is no quantity")],
        };
        if self.pod.siblings.is_empty() && self.pod.created > 0 {
            return vec![doubt("its pods were not seen")];
        }
        let is_unread = |it: &Neighbours<'_>| {
            let (pods, filter) = (ApiKind::POD.group_kind(), Filter::labels(it.selector));
            let cluster = self.cx.cluster();
            cluster.is_some_and(|all| all.covers(&pods, it.namespace, filter.as_ref()).is_err())
        };
        if pod.neighbours().iter().any(is_unread) {
            return vec![doubt(
                "the pods that its affinity or spread looks at were not seen",
            )];
        }
        let more = self.wanted - placed;
        let (Ok(room), Ok(pinned)) = (
            fleet.room(self.cx, &pod, &self.pod.siblings, more),
            self.pinned(fleet, &pod),
        ) else {
            return vec![doubt(UNKNOWN_NAMESPACE)];
        };
        let is_tied = !pinned.is_empty() || !self.storage.shared.is_empty();
        *to_read = match fleet.unread {
            Some(_) if is_tied => Some(ToRead::All),
            _ => room.to_read.clone(),
        };
        let unread = fleet
            .unread
            .as_ref()
            .filter(|_| room.to_read.is_some())
            .map(|it| {
                let words = format!("the other pods on the nodes were not seen{}", because(it));
                Ceiling::doubt(placed + room.least, words)
            });
        let on_these_nodes = self.ceiling(room).into_iter().chain(pinned);
        let may_preempt =
            self.pod.siblings.is_empty() && pod.spec.scheduling.priority_class.is_some();
        let with_new_nodes = on_these_nodes.map(|it| match self.cx.node_scaling.running.first() {
            Some(adder) => Ceiling {
                most: None,
                words: format!(
                    "{} must add nodes for more, since {}",
                    adder.name(),
                    it.words
                ),
                ..it
            },
            None if may_preempt => Ceiling {
                most: None,
                words: format!("{}; its priority class may let it preempt pods", it.words),
                ..it
            },
            None => it,
        });
        with_new_nodes
            .chain(unread)
            .chain(self.unmodelled().map(doubt))
            .collect()
    }

    fn ceiling(&self, room: Room) -> Option<Ceiling> {
        let (shortage, placed) = (room.shortage?, self.pod.placed);
        let reasons = [
            (room.depends_on_order, "the order of placement decides"),
            (
                room.awaits_deletions,
                "more fit once the pods that are being deleted have gone",
            ),
            (
                room.may_preempt,
                "it gets more only by preempting pods, which is not modelled",
            ),
        ];
        let reasons = reasons.into_iter().filter(|(holds, _)| *holds);
        let words = reasons.fold(shortage.words, |words, (_, it)| format!("{words}; {it}"));
        Some(Ceiling {
            least: placed + room.seen,
            most: Some(placed + room.most).filter(|&most| most < self.wanted),
            ..Ceiling::exact(LimitKind::Nodes, placed, words).help(shortage.help)
        })
    }

    /// The next pods of a StatefulSet may have volumes already, and can go only where those are.
    fn pinned(
        &self,
        fleet: &Fleet<'a>,
        pod: &Newcomer<'_>,
    ) -> Result<Vec<Ceiling>, UnknownNamespace> {
        let (storage, created) = (&self.storage, self.pod.created);
        let ties = storage
            .kept
            .iter()
            .map(|it| Vec::from_iter(bound(it.as_deref().unwrap_or_default())));
        let ties = Vec::from_iter(ties);
        let nodes_of = |volumes: &[(&str, &Volume)]| -> Vec<Vec<NodeTerm>> {
            volumes
                .iter()
                .flat_map(|(_, it)| it.nodes.clone())
                .collect()
        };
        // Each set of nodes that some pod is tied to, with its room and the pods so far.
        let mut places: Vec<(_, NodeRooms, i64)> = Vec::new();
        let (mut unsure, mut stuck) = (None, Vec::new());
        for (turn, volumes) in ties.iter().enumerate() {
            let (Some((claim, _)), nodes) = (volumes.first(), nodes_of(volumes)) else {
                continue;
            };
            if !places.iter().any(|(known, ..)| *known == nodes) {
                let mut tied = pod.clone();
                tied.volumes.extend(volumes);
                places.push((nodes.clone(), fleet.room_by_node(self.cx, &tied)?, 0));
            }
            let Some((_, rooms, pods)) = places.iter_mut().find(|(known, ..)| *known == nodes)
            else {
                continue;
            };
            *pods += 1;
            // Any other pod that is not tied to other nodes may get there first.
            let is_rival = |other: &&Vec<(&str, &Volume)>| {
                let mut hosts = fleet
                    .hosts
                    .iter()
                    .zip(&rooms.now)
                    .filter(|(_, room)| **room > 0);
                hosts.any(|(it, _)| {
                    other
                        .iter()
                        .all(|(_, at)| at.reaches(it.name(), &it.info.labels))
                })
            };
            let rivals = match storage.in_order {
                true => size(ties.iter().take(turn).filter(is_rival).count()),
                false => {
                    self.wanted - created - 1 - size(ties.iter().filter(|it| !is_rival(it)).count())
                }
            };
            let rivals = rivals.max(0) + created - self.pod.placed;
            if *pods > rooms.at_best.iter().sum() {
                stuck.push((size(turn), *claim));
            }
            if fleet.unread.is_some() || !rooms.are_independent || rivals >= rooms.now.iter().sum()
            {
                unsure.get_or_insert((size(turn), *claim));
            }
        }
        let before = |turn| {
            if storage.in_order {
                created + turn
            } else {
                self.pod.placed
            }
        };
        let doubt = unsure.map(|(turn, claim)| {
            let words = format!("other pods may fill the nodes that reach the volume of {claim}");
            Ceiling::doubt(before(turn), words)
        });
        let limit = stuck.first().map(|&(turn, claim)| {
            let most = if storage.in_order { created + turn } else { self.wanted - size(stuck.len()) };
            let volume = ties.iter().flatten().find(|(name, _)| *name == claim);
            let near = fleet.hosts.iter();
            let near = near.filter(|it| volume.is_some_and(|(_, at)| at.reaches(it.name(), &it.info.labels)));
            let place = place_of(&Vec::from_iter(near), std::iter::empty());
            let words = format!(
                "its next pods get back the claims of earlier ones, and no node{place} that reaches the volume of {claim} has room"
            );
            let help = format!("add a node{place} that reaches it, or delete the claim {claim} if its data is not needed");
            Ceiling::exact(LimitKind::Nodes, most, words).help(help)
        });
        Ok(limit.into_iter().chain(doubt).collect())
    }
}

//! How many pods the quotas of a namespace let an object have.

use super::{Ceiling, ENDLESS, Growth};
use crate::analysis::model::{Ask, LimitKind, Meta, Object, Pod, Quota, QuotaLimit};
use crate::analysis::placement::Charge;
use crate::analysis::workload::count_of;

/// What a growing object takes of one limit of a quota. Amounts are in thousandths.
pub(super) struct Draw<'a> {
    pub(super) quota: &'a Meta,
    pub(super) limit: &'a QuotaLimit,
    pub(super) charge: Charge<'a>,
    /// For each new pod. `None` if that is unknown.
    pub(super) each: Option<i128>,
    /// With what its own pods take now.
    pub(super) used: i128,
}

impl<'a> Growth<'_, 'a> {
    pub(super) fn draws(&self) -> Vec<Draw<'a>> {
        let holder = &self.pod.workload.unwrap_or(self.object).meta;
        let of_quota = |(meta, quota): (&'a Meta, &'a Quota)| {
            quota.charges(&self.pod.spec).map(move |(limit, charge)| {
                let each = charge.on(&self.pod.spec, &self.storage.sizes);
                let used = match limit.used {
                    Some(used) => used.0.into(),
                    None if holder.origin.is_stored() => {
                        each.unwrap_or(0) * i128::from(self.pod.created)
                    }
                    None if meta.meets(holder) => self.drawn_by_others(meta, quota, limit),
                    None => 0,
                };
                Draw {
                    quota: meta,
                    limit,
                    charge,
                    each,
                    used,
                }
            })
        };
        self.cx
            .quotas(holder)
            .into_iter()
            .flat_map(of_quota)
            .collect()
    }

    /// What the other manifests beside a quota take of it, each at its lowest count.
    fn drawn_by_others(&self, meta: &'a Meta, quota: &Quota, limit: &QuotaLimit) -> i128 {
        let cx = self.cx;
        let of_each = |workload: &'a Object| {
            let autoscalers = cx.autoscalers_of(&workload.meta);
            let lowest = autoscalers
                .filter_map(|it| Some(it.autoscaler.lowest()?.value))
                .min();
            let count = lowest.or(count_of(workload)).unwrap_or(1).clamp(0, ENDLESS);
            let pod = cx.next_pod(workload).ok()?;
            let (_, charge) = quota
                .charges(&pod.spec)
                .find(|(it, _)| it.key == limit.key)?;
            Some(charge.on(&pod.spec, &[])? * i128::from(count))
        };
        let all = cx.drawn_by_manifests(meta, limit, |it| of_each(it).unwrap_or(0));
        let own = self.pod.workload.filter(|it| it.workload.is_some());
        (all - own.and_then(of_each).unwrap_or(0)).max(0)
    }

    pub(super) fn quotas(&self) -> Vec<Ceiling> {
        let draws = self.draws();
        let uncounted = draws.iter().find(|it| it.limit.used.is_none());
        let uncounted = uncounted
            .filter(|_| self.object.meta.origin.is_stored())
            .map(|it| {
                let words = format!(
                    "the quota {} does not say how much of it is used",
                    it.quota.name
                );
                Ceiling::doubt(self.pod.created, words)
            });
        let each = draws.iter().filter_map(|draw| self.ceiling_of(draw));
        each.chain(uncounted).collect()
    }

    fn ceiling_of(&self, draw: &Draw<'a>) -> Option<Ceiling> {
        let Draw { limit, charge, .. } = *draw;
        let (name, key, created) = (&draw.quota.name, &limit.key, self.pod.created);
        if let Some(container) = charge.left_out_by(&self.pod.spec)
            && let Charge::Resource(ask, resource) = charge
        {
            let (container, side) = (
                &container.name,
                if ask == Ask::Limit {
                    "limits"
                } else {
                    "requests"
                },
            );
            let words = format!(
                "the quota {name} counts {key}, and refuses new pods, as the container {container} does not set that"
            );
            let help = format!(
                "set resources.{side}.{resource} on {container}, or add a LimitRange with a default. A larger quota changes nothing"
            );
            return Some(Ceiling::exact(LimitKind::Quota, created, words).help(help));
        }
        let Some(each) = draw.each else {
            let words = format!("what a pod takes of {key} in the quota {name} is not known");
            return Some(Ceiling::doubt(created, words));
        };
        let (hard, each) = (
            i128::from(limit.hard.0),
            Some(each).filter(|&each| each > 0)?,
        );
        let count_with = |free: i128| {
            let new = (free / each).clamp(0, ENDLESS.into()) as i64;
            created
                + if charge.is_for_claims() {
                    self.storage.pods_with(new)
                } else {
                    new
                }
        };
        let going = self
            .leaving_siblings()
            .into_iter()
            .filter_map(|pod| charge.on(&pod.spec, &[]));
        let (free, freed) = (hard - draw.used, going.sum::<i128>());
        let of_others = match charge.is_for_claims() {
            true => 0,
            false => draw.used - freed - each * i128::from(created),
        };
        let mut words = match charge {
            Charge::Pods => format!("the quota {name} allows {} pods", charge.amount(hard)),
            _ => format!(
                "the quota {name} allows {} of {key}, at {} a pod",
                charge.amount(hard),
                charge.amount(each)
            ),
        };
        if of_others > 0 {
            words += &format!(", and other pods take {}", charge.amount(of_others));
        } else if charge.is_for_claims() && draw.used > 0 {
            words += &format!(", with {} in use", charge.amount(draw.used));
        }
        let needed = draw.used - freed + each * i128::from(self.wanted - created);
        let help = format!(
            "raise {key} of the quota {name} to {}",
            charge.enough(needed)
        );
        Some(Ceiling {
            most: Some(count_with(free + freed)),
            source: Some(draw.quota.clone().into()),
            ..Ceiling::exact(LimitKind::Quota, count_with(free), words).help(help)
        })
    }

    /// Its pods that are being deleted, and that a quota counts until they have gone.
    fn leaving_siblings(&self) -> Vec<&'a Pod> {
        let (cx, meta) = (self.cx, &self.object.meta);
        let selector = cx.scaled(self.object).selector().usable();
        let mut pods = selector.map_or(Vec::new(), |it| cx.pods.selected(meta, &it));
        pods.retain(|pod| pod.meta.deleting);
        pods
    }
}

//! The failures that an autoscaler's own controller reports. One is stale only on evidence.

use super::ScaleTarget;
use crate::analysis::context::Context;
use crate::analysis::model::{Autoscaler, Complaint, Condition, Goal, Pod, ScalePath, ScaleRead};

/// The HPA controller syncs every 15 s, so within these seconds it has seen any change.
const SEEN_WITHIN: i64 = 60;
/// One such sync, and a little more. After it, a status that stayed as it was is of the new spec.
const ONE_SYNC: i64 = 20;

impl<'a> ScaleTarget<'a> {
    /// Its own, then those of its delegate. Each comes with its holder.
    pub(crate) fn conditions(
        &self,
    ) -> impl Iterator<Item = (&'a Autoscaler, &'a Condition)> + use<'a> {
        let delegate = self.hpa.filter(|hpa| !std::ptr::eq(*hpa, self.autoscaler));
        let holders = std::iter::once(self.autoscaler).chain(delegate);
        holders.flat_map(|holder| {
            holder
                .status()
                .conditions
                .iter()
                .map(move |condition| (holder, condition))
        })
    }
}

impl<'a> Context<'a> {
    /// Whether its status was written for an earlier spec.
    pub(crate) fn is_behind(&self, autoscaler: &Autoscaler) -> bool {
        let status = autoscaler.status();
        match status.is_observed {
            Some(is_observed) => !is_observed,
            None => !status.conditions.is_empty() && self.is_within(ONE_SYNC, status.edited),
        }
    }

    /// Whether it has pods, and each has every request that the HPA's metrics need.
    fn has_requests(&self, target: &ScaleTarget<'a>, hpa: &Autoscaler) -> bool {
        let pods = target
            .selector()
            .map(|it| self.pods.selected(&hpa.meta, &it));
        let shares = || hpa.metrics.iter().filter(|it| it.goal == Goal::Utilization);
        let has_them =
            |pod: &&Pod| shares().all(|it| pod.spec.request(&it.name, it.container()) > Some(0));
        pods.is_some_and(|pods| !pods.is_empty() && pods.iter().all(has_them))
    }

    pub(crate) fn is_stale(
        &self,
        target: &ScaleTarget<'a>,
        holder: &Autoscaler,
        condition: &Condition,
    ) -> bool {
        let (status, meaning) = (holder.status(), condition.meaning);
        if self.is_behind(holder) {
            return true;
        }
        // A sync of the HPA that ends early leaves its later conditions as they were.
        let is_of_hpa =
            target.hpa.is_some_and(|hpa| std::ptr::eq(hpa, holder)) && meaning.question.is_some();
        let stopped_at = status.conditions.iter().filter(|it| {
            it.meaning
                .complaint
                .is_some_and(|it| it != Complaint::CannotWrite)
        });
        let stopped_at = stopped_at.filter_map(|it| it.meaning.vouches_for).min();
        if is_of_hpa
            && stopped_at.is_some_and(|link| meaning.vouches_for.is_none_or(|own| own > link))
        {
            return true;
        }
        let Some(scaled) = target.scaled else {
            return false;
        };
        let (count, is_news) = (
            scaled.count(ScalePath::Spec),
            self.is_within(SEEN_WITHIN, scaled.object.changed),
        );
        match meaning.complaint {
            Some(Complaint::NoSelector) => is_news && scaled.selector().usable().is_some(),
            Some(Complaint::CannotRead) => {
                let has_appeared = self.is_within(SEEN_WITHIN, scaled.object.created)
                    && matches!(scaled.read, Some(ScaleRead::Answered(_)));
                is_news && count.is_some() && condition.message.contains("spec replicas field")
                    || has_appeared && condition.message.contains("not found")
            }
            Some(Complaint::NoMetric) => {
                is_news
                    && condition.message.contains("missing request")
                    && self.has_requests(target, holder)
            }
            Some(Complaint::AtZero) => count > Some(0),
            // It tries again after a conflict, and a refusal was of a change from another count.
            Some(Complaint::CannotWrite) => {
                condition.message.contains("the object has been modified")
                    || count.is_some() && status.current_replicas != count
            }
            _ => false,
        }
    }

    /// The failures that stand and matter. Being idle at zero is none.
    pub(crate) fn complaints(
        &self,
        target: &ScaleTarget<'a>,
    ) -> impl Iterator<Item = (&'a Autoscaler, &'a Condition)> {
        target.conditions().filter(move |&(holder, condition)| {
            let is_own = std::ptr::eq(holder, target.autoscaler);
            let matters = match condition.meaning.complaint {
                None | Some(Complaint::AtZero) => false,
                Some(Complaint::Other | Complaint::SomeTriggers) if is_own => true,
                Some(_) => target.autoscaler.uses_metrics(),
            };
            matters && !self.is_stale(target, holder, condition)
        })
    }

    pub(crate) fn complaint(
        &self,
        target: &ScaleTarget<'a>,
        wanted: Complaint,
    ) -> Option<&'a Condition> {
        let conditions = self.complaints(target).map(|(_, condition)| condition);
        // A delegate's own words come last, and are the first hand.
        conditions
            .filter(|condition| condition.meaning.complaint == Some(wanted))
            .last()
    }
}

//! The failures that an autoscaler's own controller reports. One is stale only on evidence.

use super::{Context, ScaleTarget};
use crate::analysis::model::{Autoscaler, Complaint, Condition, Role};

/// The HPA controller syncs every 15 s, so within these seconds it has seen any change.
const SEEN_WITHIN: i64 = 60;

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
    pub(crate) fn is_stale(
        &self,
        target: &ScaleTarget<'a>,
        holder: &Autoscaler,
        condition: &Condition,
    ) -> bool {
        let (status, meaning) = (holder.status(), condition.meaning);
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
        let Some(scaled) = target.scaled(self) else {
            return false;
        };
        let (count, is_news) = (
            scaled.count(Role::Spec),
            self.is_within(SEEN_WITHIN, scaled.object.changed),
        );
        match meaning.complaint {
            Some(Complaint::NoSelector) => is_news && scaled.selector().usable().is_some(),
            Some(Complaint::CannotRead) => {
                is_news && count.is_some() && condition.message.contains("spec replicas field")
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

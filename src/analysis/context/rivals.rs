//! The traces of another writer of a count that an HPA drives.

use super::{Context, ScaleTarget};
use crate::analysis::model::{Event, Field, Writer};

/// Events that are more seconds apart may be what is left of a daily rise and fall.
const LONGEST_PAUSE: i64 = 600;

/// One change that an HPA makes over and over.
#[derive(Clone, Copy)]
pub(crate) struct Repeats<'a> {
    /// The count that it scales to.
    pub(crate) size: &'a str,
    pub(crate) times: i64,
    /// The seconds from one time to the next.
    pub(crate) pause: i64,
}

impl ScaleTarget<'_> {
    /// The manager that took the count after the HPA's last write. That write would have taken
    /// the field from an earlier one.
    pub(crate) fn rival<'f>(&self, field: &'f Field) -> Option<&'f Writer> {
        let (status, consumer) = (self.hpa?.status(), self.autoscaler.consumer);
        let last_scale = status.last_scale_time?;
        // Distributions give the HPA controller all sorts of names. It writes its status under
        // the same.
        let is_own = |writer: &Writer| {
            let is_called = |name: &str| writer.manager.starts_with(name);
            let is_principal = consumer.delegate.is_some() && is_called(consumer.id.as_str());
            let is_controller = match &status.manager {
                Some(own) => *own == writer.manager,
                None => !is_called("kubectl") && !is_called("scalecheck"),
            };
            writer.through_scale && (is_principal || is_controller)
        };
        let is_later = |writer: &&Writer| {
            writer
                .time
                .map_or(writer.through_scale, |time| time >= last_scale)
        };
        field
            .writers
            .iter()
            .find(is_later)
            .filter(|_| !field.writers.iter().any(is_own))
    }
}

impl<'a> Context<'a> {
    /// Between two such writes something took the count back, and if the HPA has no event for
    /// that, it was not the HPA.
    pub(crate) fn repeats(&self, target: &ScaleTarget<'a>) -> Option<Repeats<'a>> {
        let hpa = target
            .hpa
            .filter(|_| !target.autoscaler.wakes_and_idles())?;
        let rescales = || {
            self.events(&hpa.meta)
                .iter()
                .filter(|event| event.reason == "SuccessfulRescale")
        };
        let is_up = |event: &Event| {
            event.message.contains("above target")
                || event.message.contains("below Spec.MinReplicas")
        };
        let event = rescales()
            .max_by_key(|event| event.count)
            .filter(|event| event.count >= 3)?;
        let (last, last_scale) = (event.last?.as_second(), hpa.status().last_scale_time);
        let pause = (last - event.first?.as_second()) / (event.count - 1);
        let goes_on = self
            .seconds_since(last_scale)
            .is_none_or(|since| since <= 60.max(2 * pause));
        let is_recent = last_scale?.as_second() - last <= LONGEST_PAUSE;
        let is_own_doing =
            rescales().any(|other| is_up(other) != is_up(event) && other.last >= event.first);
        let (_, size) = event.message.split_once("New size: ")?;
        let repeats = Repeats {
            size: size.split(';').next()?,
            times: event.count,
            pause,
        };
        (pause < LONGEST_PAUSE && goes_on && is_recent && !is_own_doing).then_some(repeats)
    }
}

//! Remembers who keeps putting a count back. `managedFields` names that writer only until the HPA's
//! next write, and a recorder stops sending the HPA's events after a burst.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::analysis::context::Context;
use crate::analysis::hpa::{LONGEST_PAUSE, fight_goes_on};
use crate::analysis::model::{ObjectKey, Rival, ScalePath, Writer};

/// One write may be a person's, or a release.
const FEWEST_ROUNDS: i64 = 2;

struct Fight {
    rival: Rival,
    /// The HPA's write that was undone last.
    undone: Timestamp,
    /// The second at which that was first seen, and how many seconds after the one before.
    seen: i64,
    pause: i64,
}

#[derive(Default)]
pub(super) struct Fights(HashMap<ObjectKey, Fight>);

impl Fights {
    pub(super) fn look_at<'a>(&mut self, cx: &Context<'a>, now: Timestamp) {
        for target in &cx.targets {
            let sighting = || {
                let (scaled, status) = (target.scaled?, target.hpa?.status());
                let writer = target.rival(scaled.field(ScalePath::Spec)?)?;
                (status.desired_replicas != scaled.count(ScalePath::Spec))
                    .then_some((writer, status.last_scale_time?))
            };
            if let Some((writer, undone)) = sighting() {
                self.enter(
                    target.autoscaler.target_key(),
                    writer,
                    undone,
                    now.as_second(),
                );
            }
        }
    }

    fn enter(&mut self, target: ObjectKey, writer: &Writer, undone: Timestamp, now: i64) {
        let earlier = self.0.get(&target);
        if earlier.is_none_or(|it| it.undone != undone) {
            let earlier = earlier.filter(|it| now - it.seen < LONGEST_PAUSE);
            let rival = Rival {
                writer: writer.clone(),
                times: earlier.map_or(1, |it| it.rival.times + 1),
            };
            let pause = earlier.map_or(0, |it| now - it.seen);
            self.0.insert(
                target,
                Fight {
                    rival,
                    undone,
                    seen: now,
                    pause,
                },
            );
        }
    }

    pub(super) fn going_on(&mut self, now: Timestamp) -> HashMap<ObjectKey, Rival> {
        let since = |fight: &Fight| now.as_second() - fight.seen;
        self.0.retain(|_, fight| since(fight) <= 2 * LONGEST_PAUSE);
        let fights = self.0.iter().filter(|(_, it)| {
            it.rival.times >= FEWEST_ROUNDS && fight_goes_on(it.pause, since(it))
        });
        fights
            .map(|(target, fight)| (target.clone(), fight.rival.clone()))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::model::GroupKind;

    /// Whether a fight goes on at `now`, after these sightings: when, and of which write of the HPA.
    fn goes_on(sightings: &[(i64, i64)], now: i64) -> bool {
        let time = |second| Timestamp::from_second(second).unwrap();
        let target = ObjectKey {
            kind: GroupKind::default(),
            namespace: None,
            name: "web".to_owned(),
        };
        let writer = Writer {
            manager: "gitops".to_owned(),
            time: None,
            through_scale: false,
            applies: true,
        };
        let mut fights = Fights::default();
        for &(seen, undone) in sightings {
            fights.enter(target.clone(), &writer, time(undone), seen);
        }
        fights.going_on(time(now)).contains_key(&target)
    }

    #[test]
    fn one_write_is_no_fight_however_often_it_is_seen() {
        assert!(!goes_on(&[(10, 5), (11, 5), (12, 5)], 13));
    }

    #[test]
    fn a_fight_lasts_for_two_of_its_pauses_and_at_least_a_minute() {
        let (quick, slow) = ([(10, 5), (15, 11)], [(10, 5), (190, 20)]);
        assert!(goes_on(&quick, 75) && !goes_on(&quick, 76));
        assert!(goes_on(&slow, 550) && !goes_on(&slow, 551));
    }

    #[test]
    fn writes_that_are_far_apart_are_no_fight() {
        assert!(!goes_on(&[(10, 5), (700, 20)], 701));
    }
}

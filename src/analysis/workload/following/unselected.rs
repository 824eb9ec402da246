//! The pods of an object that its selector leaves out. Some belong to replicas, as workers do, and
//! some to none, as a coordinator does. Only their growth with the count tells which they are.

use std::cmp::Ordering;

/// Their number at rest may have been taken before the last of them came or went. So no more is
/// asked of them than one pod for each replica that comes or goes.
#[derive(Clone, Debug, Default)]
pub(super) struct Unselected {
    /// The count and their number, at each rest so far.
    rests: Vec<(i64, i64)>,
    /// The most that were seen since the last of those.
    peak: i64,
    belong_to_replicas: bool,
}

impl Unselected {
    pub(super) fn notice(&mut self, pods: i64) {
        self.peak = self.peak.max(pods);
    }

    pub(super) fn rest(&mut self, count: i64, pods: i64) {
        // From zero even a coordinator may come back.
        if let Some(&(from, before)) = self.rests.last().filter(|(from, _)| *from > 0) {
            self.belong_to_replicas |= count > from && before > 0 && pods - before >= count - from;
        }
        self.rests.push((count, pods));
        self.peak = pods;
    }

    pub(super) fn have_followed(&self, count: i64, pods: i64) -> bool {
        let (true, Some(&(from, before))) = (self.belong_to_replicas, self.rests.last()) else {
            return true;
        };
        match count.cmp(&from) {
            Ordering::Equal => true,
            Ordering::Less => pods <= (self.peak - (from - count)).max(0),
            Ordering::Greater => {
                let earlier = self.rests.iter().filter(|(it, _)| *it == count);
                let earlier = earlier.map(|(_, pods)| *pods);
                pods >= earlier.fold(before + (count - from), i64::min)
            }
        }
    }
}

//! Compares a desired count, a current count and a number of pods.

use std::ops::RangeInclusive;

#[derive(Clone, Debug)]
pub(crate) struct Counts {
    pub(crate) desired: i64,
    /// `None` where the status has none.
    pub(crate) current: Option<i64>,
    /// The pods that stand for its replicas.
    pub(crate) pods: i64,
    /// The pods that it owns, which are more where its selector picks one of each replica.
    pub(crate) owned_pods: i64,
    /// What `pods` is once the desired count has been followed.
    pub(crate) expected_pods: RangeInclusive<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Following {
    Done,
    /// The current count is the desired one, and the pods have not followed.
    OnlyInStatus,
    /// The pods have followed, and the current count is their number, not that of the replicas.
    CountsPods,
    /// The pods have followed, and there is no current count.
    CountUnwritten,
    /// There is one pod a replica, and the current count is another number.
    Miscounted,
    /// Neither the current count nor the pods show the desired count.
    Behind,
}

impl Counts {
    /// For a caller that does not look at pods.
    pub(crate) fn without_pods(desired: i64, current: Option<i64>) -> Self {
        Self {
            desired,
            current,
            pods: 0,
            owned_pods: 0,
            expected_pods: 0..=0,
        }
    }

    pub(crate) fn following(&self) -> Following {
        // Controllers commonly leave a zero out.
        let current = self.current.unwrap_or(0);
        let is_of_pods = current > self.desired && [self.pods, self.owned_pods].contains(&current);
        let have_pods_followed = self.expected_pods.contains(&self.pods);
        match (current == self.desired, have_pods_followed) {
            (true, true) => Following::Done,
            (true, false) => Following::OnlyInStatus,
            (false, true) if is_of_pods => Following::CountsPods,
            (false, true) if self.pods == 0 => Following::Behind,
            (false, true) if self.current.is_none() => Following::CountUnwritten,
            (false, true) if self.pods == self.desired => Following::Miscounted,
            (false, _) => Following::Behind,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Following::*;
    use super::*;

    #[test]
    fn three_replicas_are_judged_by_the_pods_and_by_the_current_count() {
        for (current, pods, owned_pods, following) in [
            (Some(3), 3, 3, Done),
            (Some(3), 2, 2, OnlyInStatus),
            (Some(2), 2, 2, Behind),
            (Some(2), 3, 3, Miscounted),
            (None, 3, 3, CountUnwritten),
            (Some(9), 9, 9, CountsPods),
            (Some(9), 3, 9, CountsPods),
            (Some(2), 6, 6, Behind),
        ] {
            let counts = Counts {
                pods,
                owned_pods,
                expected_pods: 3..=i64::MAX,
                ..Counts::without_pods(3, current)
            };
            assert_eq!(counts.following(), following, "{counts:?}");
        }
    }

    #[test]
    fn without_pods_the_current_count_decides_and_a_missing_one_is_zero() {
        let of = |desired, current| Counts::without_pods(desired, current).following();
        assert_eq!([of(3, Some(3)), of(0, None)], [Done; 2]);
        assert_eq!([of(3, None), of(3, Some(2)), of(0, Some(2))], [Behind; 3]);
    }
}

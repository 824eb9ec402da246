//! Seeded choices, for property tests whose cases are too slow to shrink.

use std::ops::RangeInclusive;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;

pub struct Random(TestRunner);

impl Random {
    pub fn seeded() -> Self {
        Self(TestRunner::deterministic())
    }

    pub fn within(&mut self, range: RangeInclusive<i64>) -> i64 {
        range.new_tree(&mut self.0).unwrap().current()
    }

    pub fn one_in(&mut self, cases: i64) -> bool {
        self.within(1..=cases) == 1
    }

    pub fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.within(1..=choices.len() as i64) as usize - 1].clone()
    }
}

/// How many cases to run: the usual number, unless `PROPTEST_CASES` asks for another.
pub fn cases(usual: usize) -> usize {
    std::env::var("PROPTEST_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

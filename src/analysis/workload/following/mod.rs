//! Whether an object has followed its count, judged by its pods as well as by its status.

mod check;
mod counts;
mod observation;
#[cfg(test)]
mod tests;
mod unselected;

pub(crate) use check::{FollowCheck, final_after};
pub(crate) use counts::{Counts, Following};
pub(crate) use observation::{Observation, ObservedPod, Owner, PodSet};

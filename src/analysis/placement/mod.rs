//! Whether a pod fits: past a LimitRange, within a quota, and on the nodes as the scheduler filters them.

mod board;
mod filters;
mod fleet;
mod limit_range;
mod packing;
mod policies;
mod quota;
mod reading;
mod room;
mod stops;
mod topology;

pub(crate) use board::{Board, Crowd, Doubt, Exclusion, Exclusions, PodId};
pub(crate) use filters::Newcomer;
pub(crate) use fleet::{Fleet, Fleets, Host, unread_pods};
pub(crate) use limit_range::{Refusal, admitted};
pub(crate) use policies::Policies;
pub(crate) use quota::Charge;
pub(crate) use reading::ToRead;
pub(crate) use room::{NodeRooms, Room};
pub(crate) use stops::place_of;
pub(crate) use topology::{Neighbours, UnknownNamespace};

//! The fewest pods that a PDB's workloads run. That is where it allows the least.

use super::Selection;
use crate::analysis::context::Context;
use crate::analysis::manifests::Grounds;
use crate::analysis::model::{Autoscaler, Meta};
use crate::analysis::workload::count_of;

/// The patches of no more workloads than this are looked at for one PDB.
const MOST_GROUNDS: usize = 16;

/// The fewest pods that the workloads run, and an autoscaler that takes them there.
pub(crate) struct Floor<'a> {
    pub(crate) count: i64,
    pub(crate) autoscaler: Option<&'a Autoscaler>,
    /// Whether an autoscaler that stands elsewhere may keep more.
    pub(crate) may_be_raised: bool,
    /// The manifests and fields that the count comes from.
    pub(crate) grounds: Vec<Grounds<'a>>,
}

pub(crate) fn floor_of(autoscaler: &Autoscaler) -> Option<i64> {
    Some(autoscaler.minimum.as_ref()?.value.clamp(1, i32::MAX.into()))
}

/// A rendering is a cluster of its own, and what is deployed never meets test data.
fn may_drive(autoscaler: &Autoscaler, workload: &Meta) -> bool {
    let (own, other) = (&autoscaler.meta.origin, &workload.origin);
    let is_set_aside = !own.purpose().has_own_consumers() && own.purpose() != other.purpose();
    own.meets(other) || !(own.is_rendering() && other.is_rendering() || is_set_aside)
}

pub(crate) fn floor<'a>(cx: &Context<'a>, selection: &Selection<'a>) -> Option<Floor<'a>> {
    let mut floor = Floor {
        count: 0,
        autoscaler: None,
        may_be_raised: false,
        grounds: Vec::new(),
    };
    for workload in selection
        .workloads
        .iter()
        .filter(|it| !it.meta.kind.is_a_job())
    {
        let mut autoscalers = cx
            .autoscalers_of(&workload.meta)
            .map(|it| it.autoscaler)
            .filter(|it| it.is_horizontal() && may_drive(it, &workload.meta))
            .take(8)
            .peekable();
        let is_autoscaled = autoscalers.peek().is_some();
        let autoscaler = autoscalers.find(|it| it.meta.meets(&workload.meta));
        floor.count += autoscaler.map_or_else(|| count_of(workload), floor_of)?;
        floor.may_be_raised |= is_autoscaled && autoscaler.is_none();
        if floor.grounds.len() < MOST_GROUNDS {
            floor.grounds.push(
                match autoscaler.and_then(|it| Some((it, it.minimum.as_ref()?))) {
                    Some((it, end)) => (&it.meta, std::slice::from_ref(&end.key)),
                    None => (&workload.meta, &["replicas"]),
                },
            );
        }
        floor.autoscaler = floor.autoscaler.or(autoscaler);
    }
    (floor.count > 0).then_some(floor)
}

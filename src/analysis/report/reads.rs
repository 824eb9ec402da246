//! The reads that failed although a state rests on them. They mean that the job was not done.

use std::collections::BTreeSet;

use crate::analysis::consumers;
use crate::analysis::model::{ClusterFacts, GroupKind, Load, Problem, State, Subject};

/// The kinds of which a list has failed.
pub(crate) struct FailedReads<'a> {
    cluster: &'a ClusterFacts,
    kinds: BTreeSet<&'a GroupKind>,
}

impl<'a> FailedReads<'a> {
    pub(crate) fn of(cluster: &'a ClusterFacts) -> Self {
        let failed = cluster
            .coverage
            .iter()
            .filter(|(_, outcome)| outcome.is_err());
        Self {
            cluster,
            kinds: failed.map(|(listing, _)| &listing.resource.kind).collect(),
        }
    }

    /// What fails does so whatever else is there. A right that is missing counts only where it
    /// leaves the state unknown, as an account may be narrow on purpose.
    pub(crate) fn behind(
        &self,
        state: State,
        subject: &Subject,
        target: Option<&Subject>,
    ) -> Vec<Problem> {
        let bears_on_it = |kind: &&&GroupKind| {
            matches!(
                Load::of(kind),
                Some(Load::Pods | Load::Workloads | Load::Events)
            ) || consumers::has_kind(kind) && (kind.kind == subject.kind || kind.is_built_in())
                || target.is_some_and(|it| it.kind == kind.kind)
        };
        let gaps = self.kinds.iter().filter(bears_on_it);
        let gaps = gaps.filter_map(|kind| self.cluster.failure(kind, subject.namespace.as_deref()));
        let needed =
            gaps.filter(|gap| state == State::Unknown || state != State::Failing && !gap.denied);
        needed.map(|gap| Problem::new(&gap.reason)).collect()
    }
}

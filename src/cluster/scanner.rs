//! What a scan is asked, and what its steps share.

use std::collections::HashSet;

use super::{Connection, Need, Progress, Scope, Target};
use crate::analysis::model::{
    ClusterFacts, Discovery, Gap, Inventory, NotChecked, ObjectKey, Problem, Selector,
};

/// What to look at, and how closely.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scan {
    pub(crate) targets: Vec<Target>,
    pub(crate) all_namespaces: bool,
    pub(crate) selector: Option<Selector>,
    pub(crate) read_all: bool,
    pub(crate) probe: bool,
    /// Whether only the states of the consumers are wanted, so that what concerns whole types is not.
    pub(crate) for_consumers: bool,
}

/// A scan under way.
pub(super) struct Scanner<'a> {
    pub(super) connection: &'a Connection,
    pub(super) scan: &'a Scan,
    pub(super) progress: &'a dyn Progress,
    pub(super) scope: Scope,
    pub(super) inventory: Inventory,
    pub(super) facts: ClusterFacts,
    pub(super) seen: HashSet<(ObjectKey, String)>,
}

impl Scanner<'_> {
    pub(super) fn discovery(&self) -> &Discovery {
        &self.facts.discovery
    }

    pub(super) fn note(&mut self, what: impl std::fmt::Display, gap: &Gap, need: Need) {
        match need {
            Need::Essential => self.inventory.problems.push(Problem::new(&gap.reason)),
            Need::Extra => self
                .inventory
                .not_checked
                .push(NotChecked::new(what, &gap.reason)),
        }
    }
}

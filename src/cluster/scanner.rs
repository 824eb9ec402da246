//! What a reading of a cluster is asked, and what its steps share.

use std::collections::{BTreeSet, HashSet};

use super::{Connection, Need, Progress, Purpose, Scope, Target};
use crate::analysis::context::Context;
use crate::analysis::crd::Expectations;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{
    ClusterFacts, Discovery, Gap, Inventory, NotChecked, ObjectKey, Problem, Resource, Selector,
};
use crate::analysis::saved::CutDown;

/// What to look at, and how closely.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scan {
    pub(crate) targets: Vec<Target>,
    pub(crate) all_namespaces: bool,
    pub(crate) selector: Option<Selector>,
    pub(crate) read_all: bool,
    pub(crate) probe: bool,
    pub(crate) purpose: Purpose,
    /// Whether the objects are also kept in the form in which they are saved.
    pub(crate) save: bool,
}

/// What a cluster gave.
pub(crate) struct Read {
    pub(crate) inventory: Inventory,
    /// The types that the targets were taken for.
    pub(crate) types: Vec<Resource>,
    /// Empty unless they were asked for.
    pub(crate) objects: Vec<CutDown>,
}

/// A reading under way.
pub(super) struct Scanner<'a> {
    pub(super) connection: &'a Connection,
    pub(super) scan: &'a Scan,
    pub(super) progress: &'a dyn Progress,
    pub(super) scope: Scope,
    pub(super) inventory: Inventory,
    pub(super) facts: ClusterFacts,
    pub(super) seen: HashSet<(ObjectKey, String)>,
    /// The CRDs that were asked for by name, and the objects whose `/scale` was.
    pub(super) asked_crds: BTreeSet<String>,
    pub(super) asked_scales: HashSet<(ObjectKey, String)>,
    pub(super) saved: Vec<CutDown>,
}

impl Scanner<'_> {
    pub(super) fn discovery(&self) -> &Discovery {
        &self.facts.discovery
    }

    /// Looks at what is known so far, as the rules would.
    pub(super) fn with_context<T>(
        &mut self,
        look: impl for<'c> FnOnce(&'c Context<'c>, &'c Scope) -> T,
    ) -> T {
        self.facts.time = Some(jiff::Timestamp::now());
        self.inventory.cluster = Some(std::mem::take(&mut self.facts));
        let (definitions, expected) = (definitions(&self.inventory), Expectations::default());
        let seen = look(
            &Context::new(&self.inventory, &definitions, &expected),
            &self.scope,
        );
        self.facts = self.inventory.cluster.take().unwrap_or_default();
        seen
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

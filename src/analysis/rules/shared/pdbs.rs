//! For rules on PDBs.

use std::fmt;

use crate::analysis::model::{Finding, Pdb};
use crate::analysis::rules::Rule;

pub(crate) const DRAIN_HANGS: &str = "a drain of their nodes hangs";

impl Rule {
    /// A finding on a PDB, at its `minAvailable` or `maxUnavailable`.
    pub(in crate::analysis::rules) fn on_pdb(&self, pdb: &Pdb, message: String) -> Finding {
        self.finding(&pdb.meta, message)
            .at(&pdb.allowance_at())
            .risks([pdb.consumer])
    }
}

/// The help for a change to a PDB, which an operator that wrote the PDB would undo.
pub(crate) fn change_of(pdb: &Pdb, change: impl fmt::Display) -> String {
    match &pdb.meta.owner {
        Some(owner) => format!(
            "the operator of {owner} writes this PDB and would undo an edit, so it is for that \
             operator's settings or its author to {change}"
        ),
        None => change.to_string(),
    }
}

//! For rules on PDBs.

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

//! For findings on what a type has no use for.

use crate::analysis::crd::Unneeded;
use crate::analysis::model::{Finding, Severity};

/// Takes back the advice and the fix, which would change a controller for nobody's sake.
pub(crate) fn left_alone(mut finding: Finding, why: Unneeded) -> Finding {
    finding.help.remedy = None;
    match why {
        Unneeded::OnlyCount(count) => only_for_pdbs(finding, count)
            .help("leave it as it is, unless the type is to be autoscaled; its schema must then allow other counts"),
        // The user's settings lower it, after the states of consumers are known.
        Unneeded::ByConsumers => finding
            .help("leave it as it is, unless the type is to be autoscaled; then name the autoscaler in --for or [consumers] to see what it needs"),
    }
}

pub(crate) fn only_for_pdbs(finding: Finding, count: i64) -> Finding {
    finding.level(Severity::Note).effect(format!(
        "none for PDBs, which alone have a use for /scale of a type whose count is always {count}"
    ))
}

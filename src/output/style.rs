//! What of a report is shown, and how.

use crate::analysis::model::{ReportedFinding, Severity, Threshold};

/// How a report is shown, in the formats that have the choice.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Style {
    pub(crate) colour: bool,
    /// The columns to wrap text to.
    pub(crate) width: Option<usize>,
    /// Show notes, and every finding of a group.
    pub(crate) verbose: bool,
    pub(crate) threshold: Threshold,
}

impl Style {
    /// Notes are only counted, unless they are asked for or fail the run. A copy is never shown.
    pub(super) fn shows(&self, finding: &ReportedFinding) -> bool {
        finding.copy_of.is_none()
            && (self.verbose
                || self.threshold.is_reached_by(finding)
                || finding.severity > Severity::Note && !finding.in_baseline)
    }
}

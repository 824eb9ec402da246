//! For rules that must hold however many copies of a CRD the input has.

use crate::analysis::model::Finding;

/// The finding, if every copy of a CRD gives one.
pub(crate) fn for_all<T>(
    copies: impl IntoIterator<Item = T>,
    check: impl FnMut(T) -> Option<Finding>,
) -> Option<Finding> {
    let findings: Vec<Finding> = copies.into_iter().map(check).collect::<Option<_>>()?;
    findings.into_iter().min_by_key(Finding::severity)
}

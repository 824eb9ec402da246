//! Which copy of a CRD in one report is which copy in another.

use std::collections::{HashMap, HashSet};

/// Pairs the files of one side with those of the other, as indexes. The two sides have different
/// roots, so files pair by the ends of their paths, the longest first. If as many are left on each
/// side, those were renamed.
pub(crate) fn paired(before: &[&str], after: &[&str]) -> Vec<(usize, usize)> {
    let parts = |files: &[&str]| -> Vec<(usize, Vec<String>)> {
        files
            .iter()
            .map(|file| file.rsplit('/').map(str::to_owned).collect())
            .enumerate()
            .collect()
    };
    let (mut old, mut new, mut pairs) = (parts(before), parts(after), Vec::new());
    let longest = old
        .iter()
        .map(|(_, parts)| parts.len())
        .max()
        .unwrap_or_default();
    for length in (0..=longest).rev() {
        if length == 0 && old.len() != new.len() {
            break;
        }
        let mut waiting: HashMap<Vec<String>, Vec<usize>> = HashMap::new();
        for (index, parts) in new.iter().rev() {
            if let Some(end) = parts.get(..length) {
                waiting.entry(end.to_vec()).or_default().push(*index);
            }
        }
        let first_pair = pairs.len();
        old.retain(|(index, parts)| {
            let partner = parts
                .get(..length)
                .and_then(|end| waiting.get_mut(end)?.pop());
            pairs.extend(partner.map(|partner| (*index, partner)));
            partner.is_none()
        });
        let taken: HashSet<usize> = pairs
            .iter()
            .skip(first_pair)
            .map(|(_, index)| *index)
            .collect();
        new.retain(|(index, _)| !taken.contains(index));
    }
    pairs
}

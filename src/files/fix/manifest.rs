//! Makes one fix in the manifest of an autoscaler, a PDB or a workload.

use super::edit::{edited, with_objects};
use super::splice::Obstacle;
use crate::analysis::decode::Node;
use crate::analysis::model::{Change, Confidence, Defect, Fix, KubeVersion, ListItem, Location};
use crate::analysis::validation::validate;
use crate::files::text;

/// The text of a file, with the fix made in the object whose name stands at `at`.
pub(crate) fn with_fix(
    whole: &str,
    at: &Location,
    fix: &Fix,
    version: Option<KubeVersion>,
) -> Result<String, Obstacle> {
    let documents = text::numbered(whole.as_bytes()).take_while(|(_, before)| *before < at.line);
    let (range, lines_before) = documents.last().ok_or(Obstacle::Unwritable)?;
    let piece = whole.get(range.clone()).ok_or(Obstacle::Unwritable)?;
    let nth = with_objects(piece, |_, found| {
        found.iter().position(|(node, _)| {
            let marks = [
                &["metadata", "name"][..],
                &["metadata", "generateName"],
                &["kind"],
            ];
            let mut places = marks.iter().filter_map(|keys| node.at(keys)?.place());
            let is_as_assumed = || {
                let holds = |item: &ListItem| {
                    node.to_json()
                        .pointer(&item.named_at.pointer())
                        .is_some_and(|it| *it == *item.name)
                };
                fix.within.as_ref().is_none_or(holds)
            };
            places.any(|it| (it.line + lines_before, it.column) == (at.line, at.column))
                && is_as_assumed()
        })
    });
    let nth = nth.ok().flatten().ok_or(Obstacle::Unwritable)?;
    let mut edits = fix.edits.iter();
    let fixed = edits.try_fold(piece.to_owned(), |text, edit| edited(&text, nth, edit))?;
    // What is only taken out takes the comment at the end of its line with it.
    let only_removes = fix.edits.iter().all(|it| it.change == Change::Remove);
    let comments = |text: &str| {
        let has_one = |line: &&str| {
            line.trim_start().starts_with('#') || !only_removes && line.contains(" #")
        };
        text.lines().filter(has_one).count()
    };
    if comments(&fixed) < comments(piece) {
        return Err(Obstacle::Commented);
    }
    if is_refused(
        &refusals(piece, nth, version),
        &refusals(&fixed, nth, version),
        version,
    ) {
        return Err(Obstacle::Refused);
    }
    let (before, after) = (whole.get(..range.start), whole.get(range.end..));
    Ok([
        before.unwrap_or_default(),
        &fixed,
        after.unwrap_or_default(),
    ]
    .concat())
}

/// Whether the edit brings a refusal, or leaves a sure one that has no fix. Beside such a one,
/// the edit may well be a wrong guess.
fn is_refused(before: &[Defect], after: &[Defect], version: Option<KubeVersion>) -> bool {
    let is_sure = |it: &Defect| {
        it.confidence == Confidence::Certain
            && it.gate.is_none()
            && it.releases.have(version.unwrap_or(KubeVersion::USUAL))
    };
    // A sure one may have hidden others.
    !before.iter().any(is_sure) && after.len() > before.len()
        || after.iter().any(|it| is_sure(it) && it.edits.is_empty())
}

fn refusals(text: &str, nth: usize, version: Option<KubeVersion>) -> Vec<Defect> {
    let defective = with_objects(text, |_, found| {
        let (node, _) = found.get(nth)?;
        validate(*node, node.origin())
    });
    let defects = defective
        .ok()
        .flatten()
        .into_iter()
        .flat_map(|it| it.defects);
    defects
        .filter(|it| it.is_a_refusal() && it.releases.concern(version))
        .collect()
}

//! An inventory to a report, and two reports side by side.

mod annotations;
mod baseline;
mod compare;
mod copies;
mod draft;
mod evidence;
mod focus;
mod hazards;
mod proofs;
mod rows;
mod settings;
mod standing;
mod strict;

pub(crate) use compare::Comparison;
pub(crate) use draft::Draft;
pub(crate) use settings::{Ignore, KnownRule, Level, Settings};
pub(crate) use standing::Standings;

use crate::analysis::context::{Context, Expectations, ScaleTarget, TargetType, definitions};
use crate::analysis::model::{Inventory, Problem};
use crate::analysis::rules::{self, Findings};

/// Runs every rule.
pub(crate) fn judge(inventory: &Inventory, expected: &Expectations) -> Draft {
    judge_in(&Context::new(inventory, &definitions(inventory), expected))
}

pub(crate) fn judge_in(cx: &Context<'_>) -> Draft {
    let inventory = cx.inventory;
    let found = rules::run(rules::all(), cx);
    let is_judged =
        |target: &&ScaleTarget<'_>| !matches!(target.type_info, TargetType::Unchecked(_));
    let mut draft = Draft {
        types: Vec::new(),
        rows: Standings::new(cx, &found.all).rows(),
        findings: found.all,
        not_checked: inventory.not_checked.clone(),
        problems: inventory.problems.clone(),
        notices: annotations::faulty_annotations(inventory),
        consumers: cx.targets.iter().filter(is_judged).count() + inventory.pdbs.len(),
        files: inventory.files,
        renderings: inventory.renderings.clone(),
    };
    if found.is_cut_short {
        draft.problems.push(Problem::new(format!(
            "there are more findings than the limit of {}, and the rest are left out; check the \
             input in parts",
            Findings::LIMIT
        )));
    }
    rows::add(cx, &mut draft);
    focus::narrow(cx, &mut draft);
    draft
}

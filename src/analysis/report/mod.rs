//! An inventory to a report, and two reports side by side.

mod annotations;
mod baseline;
mod compare;
mod draft;
mod focus;
mod hazards;
mod proofs;
mod rows;
mod settings;

pub(crate) use compare::Comparison;
pub(crate) use draft::Draft;
pub(crate) use settings::{Ignore, KnownRule, Level, Settings};

use crate::analysis::context::{Context, Expectations, definitions};
use crate::analysis::model::Inventory;
use crate::analysis::rules;

/// Runs every rule.
pub(crate) fn judge(inventory: &Inventory, expected: &Expectations) -> Draft {
    judge_in(&Context::new(inventory, &definitions(inventory), expected))
}

pub(crate) fn judge_in(cx: &Context<'_>) -> Draft {
    let inventory = cx.inventory;
    let mut draft = Draft {
        types: Vec::new(),
        findings: rules::run(rules::all(), cx),
        not_checked: inventory.not_checked.clone(),
        problems: inventory.problems.clone(),
        files: inventory.files,
    };
    draft
        .problems
        .extend(annotations::faulty_annotations(inventory));
    rows::add(cx, &mut draft);
    focus::narrow(cx, &mut draft);
    draft
}

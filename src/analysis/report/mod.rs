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
mod reads;
mod rows;
mod settings;
mod sources;
mod standing;
mod strict;

pub(crate) use compare::{Comparison, Side};
pub(crate) use draft::Draft;
pub(crate) use reads::FailedReads;
pub(crate) use settings::{Ignore, KnownRule, Level, Settings};
pub(crate) use standing::Standings;

use crate::analysis::autoscaler::TargetType;
use crate::analysis::context::Context;
use crate::analysis::crd::Expectations;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{Inventory, Meta, NotChecked, Problem};
use crate::analysis::rules::{self, Findings};

/// Runs every rule.
pub(crate) fn judge(inventory: &Inventory, expected: &Expectations) -> Draft {
    judge_in(&Context::new(inventory, &definitions(inventory), expected))
}

pub(crate) fn judge_in(cx: &Context<'_>) -> Draft {
    let inventory = cx.inventory;
    let mut found = rules::run(rules::all(), cx);
    let standings = Standings::new(cx, &found.all);
    let (fatal, standings) = (standings.fatal(), standings.rows());
    for finding in &mut found.all {
        finding.is_fatal = fatal.contains(&std::ptr::from_ref(finding));
    }
    sources::trace(cx, &mut found.all);
    let counts = |meta: &Meta| meta.origin.purpose().has_own_consumers();
    let targets = || cx.targets.iter().filter(|it| counts(&it.autoscaler.meta));
    let judged = targets().filter(|it| !matches!(it.type_info, TargetType::Unchecked(_)));
    let with_variables = targets().filter_map(|it| {
        let meta = &it.autoscaler.meta;
        Some(NotChecked::new(
            format!("the target of {meta} in {}", meta.origin.file_name()?),
            it.variable()?,
        ))
    });
    let mut draft = Draft {
        types: Vec::new(),
        rows: standings,
        findings: found.all,
        not_checked: inventory
            .not_checked
            .iter()
            .cloned()
            .chain(with_variables)
            .chain(sources::ungenerated(cx))
            .collect(),
        problems: inventory.problems.clone(),
        notices: annotations::faulty_annotations(inventory),
        consumers: judged.count() + inventory.pdbs.iter().filter(|it| counts(&it.meta)).count(),
        files: inventory.files,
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

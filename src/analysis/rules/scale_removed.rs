use super::Findings;
use super::example::{CRD, Example, NO_SCALE};
use super::rule::Rule;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::Earlier;
use crate::analysis::model::{Fault, Finding, Meta, Party, Place, ScalePath, Severity, paired};

pub(super) const RULE: Rule = Rule {
    id: "scale-removed",
    level: Severity::Error,
    levels: None,
    link: None,
    loads: &[],
    traits: &[],
    summary: "A version that scaled, or gave a selector, no longer does",
    explanation: "It needs an earlier state: `--baseline`, or the first side of `diff`. The \
        autoscalers and PDBs that depend on it are in other people's clusters, so nothing else \
        in the input shows the harm. A CRD or a version that is gone altogether is no finding. \
        If the change is meant, save a new baseline.",
    example: Example {
        command: "check example.yaml --baseline baseline.json",
        documents: &[CRD],
        setup: &[],
        fault: NO_SCALE,
        finds: "this version had a scale subresource, and now has none",
        effect: "after an upgrade, kubectl scale and every autoscaler and PDB that uses /scale \
            stop",
    },
    check,
};

/// A served version of one copy of a CRD, as it is now.
pub(crate) struct Present<'a> {
    pub(crate) crd: &'a Meta,
    pub(crate) version: &'a str,
    pub(crate) at: Place,
    pub(crate) has_scale: bool,
    pub(crate) has_selector_path: bool,
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let copies = cx.definitions.iter().filter(|it| {
        let meta = &it.crd.meta;
        cx.expected.earlier.contains_key(&meta.name) && !meta.origin.is_test_data()
    });
    // A misspelt key has a finding of its own.
    let versions = copies
        .flat_map(|it| it.served())
        .filter(|it| it.version.stray_keys.is_empty());
    let mut present = Vec::from_iter(versions.map(|it| {
        Present {
            crd: &it.crd.meta,
            version: &it.version.name,
            at: it
                .version
                .scale
                .as_ref()
                .map_or(&it.version.at, |scale| &scale.at)
                .clone(),
            has_scale: it.scales(),
            has_selector_path: it.path(ScalePath::Selector).is_some(),
        }
    }));
    present.sort_by_key(|it| &it.crd.name);
    for of_one in present.chunk_by(|a, b| a.crd.name == b.crd.name) {
        let earlier = of_one
            .first()
            .and_then(|it| cx.expected.earlier.get(&it.crd.name));
        findings.extend(losses(
            earlier.map(Vec::as_slice).unwrap_or_default(),
            of_one,
        ));
    }
}

/// What the copies of one CRD have lost. Each is held against the copy that it was, so that an
/// old one which never scaled is no loss.
pub(crate) fn losses(earlier: &[Earlier], present: &[Present<'_>]) -> Vec<Finding> {
    let mut versions = Vec::from_iter(earlier.iter().map(|it| &*it.version));
    versions.sort_unstable();
    versions.dedup();
    let of_version = |version| {
        let before = Vec::from_iter(earlier.iter().filter(|it| it.version == version));
        let now = Vec::from_iter(present.iter().filter(|it| it.version == version));
        let pairs = paired(
            &Vec::from_iter(before.iter().map(|it| &*it.file)),
            &Vec::from_iter(
                now.iter()
                    .map(|it| it.at.as_ref().map_or("", |at| &*at.file)),
            ),
        );
        let best = before.iter().max_by_key(|it| it.has_selector);
        let all_have_lost = || {
            now.iter()
                .map(|it| loss(best?, it))
                .collect::<Option<Vec<_>>>()
        };
        match pairs.as_slice() {
            [] => all_have_lost().unwrap_or_default(),
            pairs => Vec::from_iter(
                pairs
                    .iter()
                    .filter_map(|&(old, new)| loss(before.get(old)?, now.get(new)?)),
            ),
        }
    };
    versions.into_iter().flat_map(of_version).collect()
}

fn loss(earlier: &Earlier, now: &Present<'_>) -> Option<Finding> {
    let (fault, message, effect, key) = if !now.has_scale {
        (
            Fault::Unreachable,
            "this version had a scale subresource, and now has none",
            "after an upgrade, kubectl scale and every autoscaler and PDB that uses /scale stop",
            "scale",
        )
    } else if earlier.has_selector && !now.has_selector_path {
        (
            Fault::NoSelector,
            "/scale of this version had a selector, and now has none",
            "after an upgrade, every HPA on it gets InvalidSelector; KEDA and the VPA fail too",
            ScalePath::Selector.key(),
        )
    } else {
        return None;
    };
    Some(
        RULE.finding(now.crd, message)
            .at(&now.at)
            .of_crd(&now.crd.name)
            .of_version(now.version)
            .effect(effect)
            .help(format!("put {key} back; if it is meant to go, tell your users, and compare with a new baseline"))
            .fix_by(Party::Author)
            .breaks(consumers::hurt_by(fault)),
    )
}

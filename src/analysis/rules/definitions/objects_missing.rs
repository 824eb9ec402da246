use super::{finding, scaling};
use crate::analysis::consumers;
use crate::analysis::model::{Evidence, Finding, Party, RuleId, Severity};
use crate::analysis::rules::{Context, Rule, rows};

pub(super) const RULE: Rule = Rule {
    id: RuleId::ObjectsMissing,
    level: "error",
    summary: "A type has no object whose /scale could be read",
    explanation: "Raised only by `scan --require-objects`. A definition alone cannot show that a path \
        reaches an object, so a test of an operator should create one before it scans.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    let Some(cluster) = cx.cluster().filter(|_| cx.expected.require_objects) else {
        return;
    };
    let tallies = rows::tally(cx, cluster);
    for subresource in scaling(cx) {
        let tally = tallies.get(&(&subresource.crd.kind, subresource.version.name.as_str()));
        if tally.is_some_and(|tally| tally.gap.is_none() && tally.counts.read == 0) {
            findings.push(
                finding(
                    RuleId::ObjectsMissing,
                    Severity::Error,
                    subresource,
                    "there is no object whose /scale could be read".to_owned(),
                )
                .effect("the verdict rests on the definition alone")
                .help("create an object of this type, or look further with -A")
                .known_by(Evidence::Read)
                .fix_by(Party::User)
                .risks(consumers::all()),
            );
        }
    }
}

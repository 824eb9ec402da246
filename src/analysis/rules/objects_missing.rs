use super::Findings;
use super::example::{CRD, Example, SHARD};
use super::rule::Rule;
use super::shared::scaling;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::tally;
use crate::analysis::model::{Evidence, Link, Party, Severity};

pub(super) const RULE: Rule = Rule {
    id: "objects-missing",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Scale),
    loads: &[],
    traits: &[],
    summary: "A type has no object whose /scale could be read",
    explanation: "Raised only by `scan --require-objects`. A definition alone cannot show that a path \
        reaches an object, so a test of an operator should create one before it scans.",
    example: Example {
        command: "scan shards.demo.example.com -n demo --require-objects",
        documents: &[CRD, SHARD],
        setup: &[],
        fault: (SHARD, ""),
        finds: "there is no object whose /scale could be read",
        effect: "the verdict rests on the definition alone",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let Some(cluster) = cx.cluster().filter(|_| cx.expected.require_objects) else {
        return;
    };
    let tallies = tally(cx, cluster);
    for subresource in scaling(cx) {
        let tally = tallies.get(&(&subresource.crd.kind, subresource.version.name.as_str()));
        if tally.is_some_and(|tally| tally.gap.is_none() && tally.counts.read == 0) {
            findings.push(
                RULE.on_version(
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

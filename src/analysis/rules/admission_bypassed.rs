use super::Findings;
use super::example::{CHECK, CRD, Example, WEBHOOK};
use super::rule::Rule;
use super::shared::missed_scale;
use crate::analysis::context::Context;
use crate::analysis::model::{Link, Load, Party, Severity};

pub(super) const RULE: Rule = Rule {
    id: "admission-bypassed",
    level: Severity::Note,
    levels: None,
    link: Some(Link::Writes),
    loads: &[Load::Admission],
    traits: &[],
    summary: "A webhook or policy guards the type and not its /scale",
    explanation: "Admission rules on `shards` do not see writes to `shards/scale`, so a count that is \
        refused on the object is accepted through kubectl scale or an HPA. That matters only if \
        the webhook or policy cares about the count. A write through /scale arrives as an \
        autoscaling/v1 Scale, not as the object.",
    example: Example {
        command: CHECK,
        documents: &[CRD, WEBHOOK],
        setup: &[],
        fault: ("[shards, shards/scale]", "[shards]"),
        finds: "it sees updates of shards.demo.example.com, and not of shards/scale",
        effect: "a count that it would refuse or change gets in through /scale",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(missed_scale(cx, &cx.inventory.admission_rules, "*/*").map(
        |(admission, rule, crd)| {
            let (plural, group) = (&crd.plural, &crd.kind.group);
            RULE.finding(
                &admission.meta,
                format!("it sees updates of {plural}.{group}, and not of {plural}/scale"),
            )
            .at(&rule.at)
            .of_crd(&crd.meta.name)
            .effect("a count that it would refuse or change gets in through /scale")
            .help(format!(
                "put the limit in the CRD's schema, or guard {plural}/scale too. That sends an autoscaling/v1 Scale, and a guard that cannot read one refuses every scale"
            ))
            .fix_by(Party::Author)
        },
    ));
}

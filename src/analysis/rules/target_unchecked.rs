use super::example::{CHECK, CRD, Example, HPA};
use super::rule::Rule;
use super::{Findings, Trait};
use crate::analysis::autoscaler::TargetType;
use crate::analysis::context::Context;
use crate::analysis::model::{Confidence, Severity};

pub(super) const RULE: Rule = Rule {
    id: "target-unchecked",
    level: Severity::Note,
    levels: None,
    link: None,
    loads: &[],
    traits: &[Trait::Unjudged],
    summary: "An autoscaler's target could not be checked",
    explanation: "Its CRD is not in the input, or the cluster would not show it. That is neither a fault \
        nor a clean bill. Give the CRD with `--crds`, or grant the right that is \
        named.",
    example: Example {
        command: CHECK,
        documents: &[CRD, HPA],
        setup: &[],
        fault: (
            "demo.example.com/v1, kind: Shard",
            "other.example.com/v1, kind: Pool",
        ),
        finds: "Pool/a was not checked: its CRD is not in the input",
        effect: "it may or may not scale",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let reference = &target.autoscaler.target;
        let reason = match &target.type_info {
            TargetType::Unchecked(reason) => reason.clone(),
            TargetType::Missing => return None,
            _ => {
                let cluster = cx.preferred(&reference.kind).and(cx.cluster())?;
                cluster
                    .covers_object(&target.autoscaler.target_key())
                    .err()?
                    .to_string()
            }
        };
        let help = if cx.cluster().is_some() {
            "`scalecheck role` prints the rights that a scan needs"
        } else if target.variable().is_some() {
            "check what is left after the variables are filled in"
        } else {
            "give its CRD with --crds PATH"
        };
        let finding = RULE.on_target(target, format!("{reference} was not checked: {reason}"));
        Some(
            finding
                .effect("it may or may not scale")
                .help(help)
                .confidence(Confidence::Possible),
        )
    }));
}

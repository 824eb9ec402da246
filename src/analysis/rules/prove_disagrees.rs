use super::Findings;
use super::example::{CRD, Example, STORED_AS_V1BETA1};
use super::rule::Rule;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::Proved;
use crate::analysis::model::{Evidence, Finding, Severity, Support, Verdict};
pub(super) const RULE: Rule = Rule {
    id: "prove-disagrees",
    level: Severity::Error,
    levels: Some("error or warning"),
    link: None,
    loads: &[],
    traits: &[],
    summary: "A real control plane did something other than what the definition predicts",
    explanation: "`prove` takes its verdict from what it observed. When that differs from what `check` reads \
        in the same definition, this finding says so and quotes the server. Trust the server.",
    example: Example {
        command: "prove example.yaml",
        documents: &[CRD],
        setup: &[STORED_AS_V1BETA1],
        fault: ("{replicas: {type: integer}}}", "{size: {type: integer}}}"),
        finds: "check says ok (scale yes, HPA yes, VPA yes, PDB yes), and the control plane \
            shows broken (scale no, HPA no, VPA no, PDB no)",
        effect: "the row shows what was observed; do not rely on check for this version",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.proved().filter_map(disagreement));
}

fn disagreement(proved: Proved<'_>) -> Option<Finding> {
    let subresource = proved.subresource;
    let predicted = (
        subresource.verdict(),
        consumers::support_despite(&subresource.faults()),
    );
    let observed = (proved.verdict(), proved.support());
    if predicted == observed {
        return None;
    }
    let message = format!(
        "check says {}, and the control plane shows {}",
        describe(&predicted),
        describe(&observed)
    );
    let help = match &proved.observed.stored_as {
        Some(storage) => {
            format!(
                "it is stored as {storage} with no conversion webhook, so that version's schema prunes too; if a patch adds a webhook, prove the rendering"
            )
        }
        None => "its steps show what the server answered".to_owned(),
    };
    let worse =
        consumers::all().filter(|consumer| observed.1.of(consumer) > predicted.1.of(consumer));
    Some(
        RULE.on_version(subresource, message)
            .known_by(Evidence::Write)
            .effect("the row shows what was observed; do not rely on check for this version")
            .help(help)
            .breaks(worse),
    )
}

fn describe((verdict, support): &(Verdict, Support)) -> String {
    let columns = consumers::all().filter_map(|consumer| {
        Some(format!(
            "{} {}",
            consumer.column?,
            support.of(consumer).as_str()
        ))
    });
    format!("{verdict} ({})", Vec::from_iter(columns).join(", "))
}

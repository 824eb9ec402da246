use super::finding;
use crate::analysis::model::{Consumer, Finding, RuleId, Service, Severity};
use crate::analysis::rules::{Context, Rule};

pub(super) const RULE: Rule = Rule {
    id: RuleId::VersionsDisagree,
    level: "warning",
    summary: "Served versions differ in whether or how well they scale",
    explanation: "Autoscalers and PDBs ignore the version that they are given and use the \
        served version of highest priority: GA before beta before alpha, and the higher number \
        first. The storage version plays no part. Serving a new version without scale therefore \
        stops every HPA on the type.",
    check,
};

fn check(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    findings.extend(cx.definitions.iter().filter_map(|definition| {
        let preferred = definition.preferred()?;
        if definition.served().all(|other| {
            other.verdict() == preferred.verdict() && other.support() == preferred.support()
        }) {
            return None;
        }
        let service = |consumer| {
            definition
                .served()
                .map(move |subresource| subresource.support().of(consumer))
        };
        let loses = |&consumer: &Consumer| {
            service(consumer).any(|other| other < preferred.support().of(consumer))
        };
        // Only kubectl scale can be pointed at a version.
        let stranded = service(Consumer::Scale)
            .any(|service| service != Service::Yes)
            .then_some(Consumer::Scale);
        let verdicts: Vec<String> = definition
            .served()
            .map(|subresource| format!("{} is {}", subresource.version.name, subresource.verdict()))
            .collect();
        let message = format!(
            "the served versions do not scale alike: {}",
            verdicts.join(", ")
        );
        Some(
            finding(
                RuleId::VersionsDisagree,
                Severity::Warning,
                preferred,
                message,
            )
            .at(&preferred.version.at)
            .label("scale clients use this version")
            .effect(format!(
                "autoscalers and PDBs use {}, whichever version they name",
                preferred.version.name
            ))
            .help("give every served version a scale subresource that works")
            .breaks(Consumer::ALL.into_iter().filter(loses))
            .risks(stranded),
        )
    }));
}

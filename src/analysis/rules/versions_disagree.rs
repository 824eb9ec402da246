use super::Findings;
use super::example::{CHECK, CRD, Example};
use super::rule::Rule;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::ScaleSubresource;
use crate::analysis::model::{Consumer, Link, Service, Severity, VersionUsed};

pub(super) const RULE: Rule = Rule {
    id: "versions-disagree",
    level: Severity::Warning,
    levels: Some("warning, or note when the version that clients use scales best"),
    link: Some(Link::Version),
    loads: &[],
    traits: &[],
    summary: "Served versions differ in whether or how well they scale",
    explanation: "Autoscalers and PDBs ignore the version that they are given and use the \
        served version of highest priority: GA before beta before alpha, and the higher number \
        first. The storage version plays no part. Serving a new version without scale therefore \
        stops every HPA on the type.",
    example: Example {
        command: CHECK,
        documents: &[CRD],
        setup: &[WITH_V2],
        fault: ("served: false", "served: true"),
        finds: "the served versions do not scale alike: v2 is noscale, v1 is ok",
        effect: "autoscalers and PDBs use v2, whichever version they name",
    },
    check,
};

const WITH_V2: (&str, &str) = (
    "  versions:\n",
    "  versions:
  - name: v2
    served: false # it has no subresources yet
    storage: false
    schema: {openAPIV3Schema: {type: object}}
",
);

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.definitions.iter().filter_map(|definition| {
        let preferred = definition.preferred()?;
        let support =
            |version: &ScaleSubresource<'_>| consumers::support_despite(&version.faults());
        if definition.served().all(|other| {
            other.verdict() == preferred.verdict() && support(other) == support(preferred)
        }) {
            return None;
        }
        let service = |consumer| {
            definition
                .served()
                .map(move |subresource| support(subresource).of(consumer))
        };
        let loses = |&consumer: &&'static Consumer| {
            service(consumer).any(|other| other < support(preferred).of(consumer))
        };
        let stranded = consumers::all().filter(|&consumer| {
            consumer.version == VersionUsed::Named
                && service(consumer).any(|service| service != Service::Yes)
        });
        let verdicts: Vec<String> = definition
            .served()
            .map(|subresource| format!("{} is {}", subresource.version.name, subresource.verdict()))
            .collect();
        let message = format!(
            "the served versions do not scale alike: {}",
            verdicts.join(", ")
        );
        Some(
            RULE.on_version(preferred, message)
                .level(if consumers::all().any(|it| loses(&it)) {
                    RULE.level
                } else {
                    Severity::Note
                })
                .at(&preferred.version.at)
                .label("scale clients use this version")
                .effect(format!(
                    "autoscalers and PDBs use {}, whichever version they name",
                    preferred.version.name
                ))
                .help("give every served version a scale subresource that works")
                .breaks(consumers::all().filter(loses))
                .risks(stranded),
        )
    }));
}

use std::collections::HashSet;

use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, PDB, PDB_ON_DEPLOYMENT};
use super::rule::Rule;
use crate::analysis::context::Context;
use crate::analysis::model::{About, DefectKind, Finding, Link, Severity};

pub(super) const RULE: Rule = Rule {
    id: "manifest-refused",
    level: Severity::Error,
    levels: Some("error; warning or note where only some releases refuse it"),
    link: Some(Link::Controller),
    loads: &[],
    traits: &[],
    summary: "No cluster accepts the manifest of an autoscaler or a PDB",
    explanation: "It judges HPAs, PDBs, ScaledObjects, ScaledJobs and VPAs as the API server, \
        kubectl's strict validation and the webhooks of KEDA and the VPA do: versions that are \
        gone, unknown and misplaced fields, wrong types, and values that are missing or out of \
        range. `--kube-version` names the release. Without it, an error is what every release \
        from 1.30 to 1.37 refuses. A value that a tool has yet to fill in, such as `$MAX` or \
        `__TAG__`, is not judged.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, PDB],
        setup: &[PDB_ON_DEPLOYMENT],
        fault: (
            "  minAvailable: 1",
            "  minAvailable: 1\n  maxUnavailable: 1",
        ),
        finds: "it has both minAvailable: 1 and maxUnavailable: 1",
        effect: "the API server refuses it: minAvailable and maxUnavailable cannot be both set",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    // A target with no group fails in every release, which another rule has said.
    let is_of_the_group = |it: &Finding| {
        let is_the_field = matches!(&it.part.about, Some(About::Key(key)) if key == "spec.scaleTargetRef.apiVersion");
        is_the_field && it.severity() < Severity::Error
    };
    let errors = findings
        .all
        .iter()
        .filter(|it| it.severity() == Severity::Error);
    let failing = HashSet::<_>::from_iter(errors.map(|it| it.subject.clone()));
    let found = RULE.on_defects(cx, &[DefectKind::Refused]);
    findings.extend(found.filter(|it| !is_of_the_group(it) || !failing.contains(&it.subject)));
}

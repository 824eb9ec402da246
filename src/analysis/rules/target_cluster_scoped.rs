use super::Findings;
use super::example::{CHECK, CRD, Example, HPA};
use super::rule::Rule;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{Capability, Fault, Link, Party, Severity};

pub(super) const RULE: Rule = Rule {
    id: "target-cluster-scoped",
    level: Severity::Error,
    levels: None,
    link: Some(Link::Target),
    loads: &[],
    traits: &[],
    summary: "An autoscaler targets a cluster-scoped type",
    explanation: "Autoscalers and PDBs live in a namespace, and ask for /scale within it. kubectl scale \
        works on a cluster-scoped type; nothing else does. It is also raised on the CRD when \
        `--for` names such a consumer.",
    example: Example {
        command: CHECK,
        documents: &[CRD, HPA],
        setup: &[],
        fault: ("scope: Namespaced", "scope: Cluster"),
        finds: "Shard.demo.example.com is cluster-scoped",
        effect: "the HPA is listed as usual, gets FailedGetScale and never scales on a metric",
    },
    check,
};

const HELP: &str = "autoscale a namespaced workload in its place, or add a namespaced type. The scope of an \
    installed CRD cannot change, and to delete the CRD deletes all its objects";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(
        cx.targets_needing(Capability::Namespace)
            .filter_map(|target| {
                let (kind, copies) = (&target.autoscaler.target.kind, target.type_info.copies());
                let scoped = match cx.cluster() {
                    Some(_) => !cx.preferred(kind)?.namespaced,
                    None => !copies.is_empty() && copies.iter().all(|copy| !copy.crd.namespaced),
                };
                let finding =
                    scoped.then(|| RULE.on_target(target, format!("{kind} is cluster-scoped")))?;
                Some(
                    finding
                        .effect(target.stops(Link::Scale))
                        .help(HELP)
                        .fix_by(Party::Author),
                )
            }),
    );
    for crd in cx
        .definitions
        .iter()
        .map(|definition| definition.crd)
        .filter(|crd| !crd.namespaced)
    {
        let wanted = cx.expected.consumers_of(Some(&crd.meta.name));
        if crd.served().any(|version| version.scale.is_some())
            && consumers::hurt_by(Fault::ClusterScoped).any(|victim| wanted.contains(&victim))
        {
            findings.push(
                RULE.finding(&crd.meta, "the type is cluster-scoped")
                    .at(&crd.scope_at)
                    .of_crd(&crd.meta.name)
                    .effect("only kubectl scale can use its /scale")
                    .help(HELP)
                    .fix_by(Party::Author)
                    .breaks(consumers::hurt_by(Fault::ClusterScoped)),
            );
        }
    }
}

use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT};
use super::rule::Rule;
use crate::analysis::context::Context;
use crate::analysis::model::{Confidence, LimitKind, Link, Load, Severity};

pub(super) const RULE: Rule = Rule {
    id: "volume-not-shared",
    level: Severity::Warning,
    levels: Some("warning, or note in files where a patch may change the volume or the range"),
    link: Some(Link::Headroom),
    loads: &[Load::Pods, Load::Claims, Load::Volumes, Load::Nodes],
    traits: &[],
    summary: "All pods of an autoscaled workload mount a claim that only one pod or node may",
    explanation: "Under `ReadWriteOncePod` no second pod is scheduled. Under `ReadWriteOnce` the \
        scheduler puts new pods on any node, and those on another one wait for the volume for \
        ever. That is not raised where the pods are held to one node, already run on two, or \
        have a volume that is not attached, such as NFS.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, HPA, CLAIM],
        setup: &[
            HPA_ON_DEPLOYMENT,
            (
                "      containers:",
                "      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]\n      containers:",
            ),
        ],
        fault: ("ReadWriteMany", "ReadWriteOncePod"),
        finds: "it can have 1 of its 10 pods: only one pod may mount the claim data, which is ReadWriteOncePod",
        effect: "under load the count goes higher, and no more pods come",
    },
    check,
};

const CLAIM: &str = "\
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: demo}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 1Gi}}
";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    RULE.on_first_ceilings(cx, findings, LimitKind::Volume);
    findings.extend(cx.targets.iter().filter_map(|target| {
        let reach = cx.reach(target).filter(|it| it.early_limit().is_none())?;
        let doubt = reach
            .doubts()
            .find(|it| it.kind == Some(LimitKind::Volume))?;
        let finding = RULE.on_ceiling(cx, target, reach, doubt)?;
        // Whoever turns autoscaling on picks the volume too.
        let is_chosen = !cx.is_switched_on(&target.autoscaler.meta);
        Some(
            finding
                .confidence(Confidence::Likely)
                .confidence(Confidence::certain_if(is_chosen)),
        )
    }));
}

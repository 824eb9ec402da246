use super::Findings;
use super::example::{CRD, Example, HPA, POD, SCAN, SHARD};
use super::rule::{Rule, Trait};
use super::shared::check_objects;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Failure, Impact, Link, Load, Message, Pod, ScalePath, Severity, counted, listed, size,
};
use crate::analysis::workload::{by_owner, revisions};

pub(super) const RULE: Rule = Rule {
    id: "selector-count-mismatch",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::Pods),
    loads: &[Load::Pods, Load::Workloads, Load::Usage],
    traits: &[Trait::Transient, Trait::Intermittent],
    summary: "The selector matches more or fewer pods than the object has replicas",
    explanation: "The HPA multiplies the ratio of load to target by the number of selected pods, and \
        writes the result as the count. With three pods a replica it asks for three times too \
        many. Select exactly one pod a replica. Outside `prove` this is checked only where an autoscaler that \
        reads pods targets the object, and the status has settled. Pods of an old \
        revision count once no pod has come or gone for half a minute.",
    example: Example {
        command: SCAN,
        documents: &[CRD, SHARD, POD, BACKUP_POD, HPA],
        setup: &[],
        fault: ("labels: {app: backup}", "labels: {app: a}"),
        finds: "it reports 1 replica, and its selector app=a matches 2 pods: 1 of Shard/a, 1 \
            with no owner",
        effect: "an HPA works out the count from the number of selected pods, and so asks for the \
            wrong one",
    },
    check,
};

const BACKUP_POD: &str = "\
---
apiVersion: v1
kind: Pod
metadata:
  name: a-backup
  namespace: demo
  labels: {app: backup}
spec:
  containers: [{name: main, image: backup}]
";

const EFFECT: &str =
    "an HPA works out the count from the number of selected pods, and so asks for the wrong one";

const HELP: &str = "write a selector that matches exactly one pod of each replica";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_objects(cx, findings, |scaled| {
        let (selector, _) = cx.pods_in_use(scaled)?;
        let replicas = cx.replicas(scaled.object)?;
        let (current, pods) = (replicas.current?, &replicas.pods);
        let settled = scaled.object.observed && replicas.desired == current;
        // A dump may hold only some of the pods.
        let is_whole = scaled.object.meta.origin.is_live() || replicas.matched() > current;
        let is_explained = !replicas.foreign.is_empty() || replicas.mismatch(cx).is_some();
        if !settled || !is_whole || is_explained || pods.is_empty() || replicas.matched() == current
        {
            return None;
        }
        let (among, effect, help) = match revisions(cx, pods) {
            Some(_) if !replicas.is_at_rest() => return None,
            Some(revisions) => (
                listed(revisions.iter().map(|(revision, pods)| {
                    format!(
                        "{} of the revision {revision}{}",
                        pods.len(),
                        load(cx, pods)
                    )
                })),
                "an HPA averages over them all, so idle pods of an old revision hide the load on \
                 the new",
                "add the label with the hash of the current revision to the selector",
            ),
            None => (by_owner(pods), EFFECT, HELP),
        };
        let (replicas, matched) = (counted(current, "replica"), counted(pods.len(), "pod"));
        let message = Message::It(format!(
            "reports {replicas}, and its selector {selector} matches {matched}: {among}"
        ));
        let finding = RULE
            .on_object(scaled, ScalePath::Selector, message)
            .effect(effect)
            .help(help);
        Some(
            finding
                .risks(consumers::through_an_hpa())
                .impact(Impact::Limits),
        )
    });
    RULE.on_failures(cx, findings, |seen, finding| {
        matches!(seen.failure, Failure::SelectsWrongNumber { .. }).then(|| {
            finding
                .effect(EFFECT)
                .help(HELP)
                .breaks(consumers::through_an_hpa())
        })
    });
}

/// " at 220m of CPU each", where the pods' usage is known.
fn load<'a>(cx: &Context<'a>, pods: &[&'a Pod]) -> String {
    let total: Option<i128> = pods.iter().map(|pod| cx.usage(pod)?.of("cpu", None)).sum();
    let each = total.and_then(|total| total.checked_div(size(pods.len()).into()));
    each.map(|each| format!(" at {each}m of CPU each"))
        .unwrap_or_default()
}

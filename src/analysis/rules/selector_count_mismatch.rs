use std::collections::HashMap;

use super::Findings;
use super::example::{CRD, Example, HPA, POD, SCAN, SHARD};
use super::rule::{Rule, Trait};
use super::shared::check_objects;
use crate::analysis::consumers;
use crate::analysis::context::{Context, by_owner};
use crate::analysis::model::{Link, Load, Pod, Role, Severity, counted};

pub(super) const RULE: Rule = Rule {
    id: "selector-count-mismatch",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::Pods),
    loads: &[Load::Pods],
    traits: &[Trait::Transient, Trait::Intermittent],
    summary: "The selector matches more or fewer pods than the object has replicas",
    explanation: "The HPA multiplies the ratio of load to target by the number of selected pods, and \
        writes the result as the count. With three pods a replica it asks for three times too \
        many. Select exactly one pod a replica. This is checked only where an autoscaler that \
        reads pods targets the object, the status has settled, and one revision runs.",
    example: Example {
        command: SCAN,
        documents: &[CRD, SHARD, POD, BACKUP_POD, HPA],
        setup: &[],
        fault: ("labels: {app: backup}", "labels: {app: a}"),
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

fn check(cx: &Context<'_>, findings: &mut Findings) {
    check_objects(cx, findings, |scaled| {
        let (selector, mut pods) = cx.pods_in_use(scaled)?;
        pods.retain(|pod| pod.is_active());
        let current = scaled.count(Role::Status)?;
        let settled = scaled.object.observed && scaled.count(Role::Spec) == Some(current);
        if !settled
            || pods.is_empty()
            || i64::try_from(pods.len()) == Ok(current)
            || is_rolling(cx, &pods)
        {
            return None;
        }
        let (replicas, matched) = (counted(current, "replica"), counted(pods.len(), "pod"));
        let message = format!(
            "it reports {replicas}, and its selector {selector} matches {matched}: {}",
            by_owner(&pods)
        );
        Some(
            RULE.on_object(scaled, Role::Selector, message)
                .effect("an HPA works out the count from the number of selected pods, and so asks for the wrong one")
                .help("write a selector that matches exactly one pod of each replica")
                .risks(consumers::through_an_hpa()),
        )
    });
}

/// Whether the pods of one workload come from two revisions. A ReplicaSet is itself one
/// revision, so its pods count under whatever owns it.
fn is_rolling<'a>(cx: &Context<'a>, pods: &[&'a Pod]) -> bool {
    let mut revisions = HashMap::new();
    pods.iter().any(|pod| {
        let workload = cx
            .owners(&pod.meta)
            .into_iter()
            .find(|owner| !owner.kind.is("apps", "ReplicaSet"));
        *revisions
            .entry(workload.map(ToString::to_string))
            .or_insert(pod.revision())
            != pod.revision()
    })
}

use super::Findings;
use super::example::{CRD, Example, OPERATE, SHARD};
use super::rule::Rule;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{About, Capability, Failure, Severity};

pub(super) const RULE: Rule = Rule {
    id: "operator-forbidden",
    level: Severity::Error,
    levels: Some("error when a step failed for it, else warning"),
    link: None,
    loads: &[],
    traits: &[],
    summary: "The operator's own roles forbid a call that it makes",
    explanation: "Where the input has the operator's Deployment and its roles, `prove --operator` \
        runs it as that Deployment's service account, and reads the API server's audit log. A \
        right on a type is not a right on its `/status`: without that one, the current count and \
        the selector are never written.",
    example: Example {
        command: OPERATE,
        documents: &[CRD, SHARD, OPERATOR],
        setup: &[],
        fault: ("[shards, shards/status]", "[shards]"),
        finds: "the account operator may not patch shards/status in the namespace demo",
        effect: FATAL,
    },
    check,
};

const OPERATOR: &str = "\
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
- {apiGroups: [demo.example.com], resources: [shards, shards/status], verbs: [list, watch, patch]}
- {apiGroups: [''], resources: [pods], verbs: [list, watch, create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: system}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: system}
spec:
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      serviceAccountName: operator
      containers: [{name: main, image: operator}]
";

const FATAL: &str = "as it is deployed, the operator cannot follow the count or report it";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    RULE.on_failures(cx, findings, |seen, finding| {
        let Failure::Forbidden { denied, is_fatal } = seen.failure else {
            return None;
        };
        let role = match denied.namespace {
            Some(_) => "a role that is bound to it there",
            None => "a ClusterRole of a ClusterRoleBinding",
        };
        let (group, resource) = (&denied.group, &denied.resource);
        let finding = finding
            .at(&denied.role_at)
            .about(About::Key(format!("{resource}.{group}").replace('/', ":")))
            .help(format!(
                "add {{apiGroups: [{group:?}], resources: [{resource}], verbs: [{}]}} to {role}, or \
                 to the markers that it is generated from",
                denied.verbs.join(", ")
            ));
        Some(match is_fatal {
            true => finding
                .effect(FATAL)
                .breaks(consumers::all().filter(|it| it.needs(Capability::Write) || it.reads_status())),
            false => finding
                .level(Severity::Warning)
                .effect("what the operator needs that call for is left undone"),
        })
    });
}

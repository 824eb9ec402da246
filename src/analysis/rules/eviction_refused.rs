use std::collections::HashSet;

use super::example::{DRAIN, Example, NODES, PODS_ON_NODES};
use super::rule::Rule;
use crate::analysis::drain::{Drain, HookHold};
use crate::analysis::model::{About, Evidence, Finding, Impact, Load, Severity};

pub(super) const RULE: Rule = Rule {
    id: "eviction-refused",
    level: Severity::Warning,
    levels: None,
    link: None,
    loads: &[Load::Admission, Load::Namespaces, Load::Pods],
    traits: &[],
    summary: "A webhook on `pods/eviction` is down, or refuses",
    explanation: "It is down if its Service is gone or has no ready pod, and then `failurePolicy: Fail` \
        refuses each eviction. What a webhook that runs would say cannot be read from it, so the \
        state is `unknown` until `--probe` asks with dry-run evictions. That holds for a \
        ValidatingAdmissionPolicy too.",
    example: Example {
        command: DRAIN,
        documents: &[NODES, PODS_ON_NODES, WEBHOOK],
        setup: &[],
        fault: ("failurePolicy: Ignore", "failurePolicy: Fail"),
        finds: "the webhook drains.example.com of ValidatingWebhookConfiguration/drains is down, as its \
            Service/drains in demo has no ready pod",
        effect: "each eviction fails with an error",
    },
    check: |_, _| {},
};

const WEBHOOK: &str = "\
---
apiVersion: v1
kind: Service
metadata: {name: drains, namespace: demo, uid: saved}
spec: {selector: {app: drains}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: drains, uid: saved}
webhooks:
- name: drains.example.com
  clientConfig: {service: {namespace: demo, name: drains}}
  failurePolicy: Ignore
  rules:
  - {apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
";

pub(super) fn of(drain: &Drain<'_>) -> Vec<Finding> {
    let mut seen = HashSet::new();
    let findings = drain.pods.iter().filter_map(|passage| {
        let pod = &passage.pod.meta;
        let (hook, finding) = match passage.hook.as_ref()? {
            HookHold::MayRefuse(_) | HookHold::OnTheNode(_) => return None,
            HookHold::Down(hook, outage) => (
                Some(hook),
                RULE.finding(hook.meta, format!("{} is down, as {outage}", hook.name()))
                    .effect("each eviction fails with an error")
                    .help(format!(
                        "bring its server back. If what installed it has been removed, delete {}",
                        hook.meta
                    )),
            ),
            HookHold::Refused(hook, words) => {
                let who = hook.map_or("the API server".to_owned(), |it| it.name());
                let message = format!("{who} refuses a dry-run eviction of {} ({words})", pod.subject());
                let finding = RULE
                    .finding(hook.map_or(pod, |it| it.meta), message)
                    .effect("the drain goes on only if that relents")
                    .help("do what its message asks, or see its log; it may guard data, and some move the pod themselves once a real drain asks")
                    .known_by(Evidence::DryRun);
                (hook.as_ref(), finding)
            }
        };
        let mut finding = finding.impact(Impact::Fails);
        finding.part.about = hook.and_then(|it| it.own.name.clone()).map(About::Key);
        seen.insert(hook.map(|it| std::ptr::from_ref(it.own))).then_some(finding)
    });
    findings.collect()
}

use std::collections::HashMap;

use super::Findings;
use super::example::{CHECK, CRD, Example, SCALED_OBJECT};
use super::rule::Rule;
use crate::analysis::context::Context;
use crate::analysis::keda;
use crate::analysis::model::{
    About, Edit, Finding, Help, Impact, KeyPath, Link, Load, Located, Meta, Reference, Severity,
    misspells,
};

pub(super) const RULE: Rule = Rule {
    id: "authentication-missing",
    level: Severity::Warning,
    levels: None,
    link: Some(Link::Controller),
    loads: &[Load::Authentications],
    traits: &[],
    summary: "A trigger nearly names the TriggerAuthentication beside it",
    explanation: "One may be deployed apart from its triggers, so only a near miss is reported: a \
        name that is one letter off, or the right name with the other kind. The kind defaults to \
        TriggerAuthentication.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SCALED_OBJECT, AUTHENTICATION],
        setup: &[(
            "  - type: cron",
            "  - authenticationRef: {name: queue-login}\n    type: cron",
        )],
        fault: ("{name: queue-login}", "{name: queue-logn}"),
        finds: "there is no TriggerAuthentication/queue-logn beside it, but there is \
            TriggerAuthentication/queue-login",
        effect: "unless it is deployed apart, the trigger gets no credentials and fails",
    },
    check,
};

const AUTHENTICATION: &str = "\
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: queue-login, namespace: demo}
spec:
  secretTargetRef: [{parameter: host, name: queue, key: url}]
";

/// A name is held against no more of those in one place than this.
const MOST_PEERS: usize = 300;

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let mut by_unit: HashMap<_, Vec<&Meta>> = HashMap::new();
    for meta in cx.inventory.objects.iter().map(|it| &it.meta) {
        if Load::of(&meta.kind) == Some(Load::Authentications) {
            by_unit.entry(meta.origin.unit()).or_default().push(meta);
        }
    }
    let autoscalers = cx.inventory.autoscalers.iter();
    let autoscalers =
        autoscalers.filter_map(|it| Some((&it.meta, &it.options().activation.as_ref()?.triggers)));
    let jobs = cx
        .inventory
        .scaled_jobs
        .iter()
        .map(|it| (&it.meta, &it.triggers));
    for (meta, triggers) in autoscalers
        .chain(jobs)
        .filter(|(it, _)| !it.origin.is_stored())
    {
        let Some(beside) = by_unit.get(&meta.origin.unit()) else {
            continue;
        };
        findings.extend(triggers.iter().enumerate().filter_map(|(index, trigger)| {
            let written = trigger.authentication.as_deref()?;
            let is_there = cx.resolve(&written.value, meta).is_some()
                || cx.may_be_patched(&[(meta, &["authenticationRef"])]);
            near_miss(meta, index, written, beside).filter(|_| !is_there)
        }));
    }
}

fn near_miss(
    meta: &Meta,
    index: usize,
    written: &Located<Reference>,
    beside: &[&Meta],
) -> Option<Finding> {
    let Reference { kind, name, .. } = &written.value;
    let beside = || beside.iter().take(MOST_PEERS);
    if beside().any(|it| written.value.names(it)) {
        return None;
    }
    let meant =
        beside().find(|it| it.name == *name || it.kind == *kind && misspells(name, &it.name))?;
    let (key, value) = match meant.name == *name {
        true => ("kind", &meant.kind.kind),
        false => ("name", &meant.name),
    };
    let reference = KeyPath::default()
        .key("spec")
        .key("triggers")
        .index(index)
        .key("authenticationRef");
    let remedy = meta.edit([Edit::within(reference, key, value.as_str())]);
    let message = format!(
        "there is no {} beside it, but there is {meant}",
        written.value
    );
    Some(
        RULE.finding(meta, message)
            .at(&written.at)
            .about(About::Key(name.replace('/', "~1")))
            .effect("unless it is deployed apart, the trigger gets no credentials and fails")
            .help(Help::new(format!("did you mean {key}: {value}?"), remedy))
            .risks([&keda::CONSUMER])
            .impact(Impact::Fails),
    )
}

//! Roles, admission webhooks and admission policies: what they say about writes and evictions.

use super::{Node, meta};
use crate::analysis::model::{
    ApiKind, EvictionHook, Labels, Meta, ObjectKey, ResourceRule, RuleSet,
};

/// The rules that have one of `verbs` under `key`.
fn covering<'a, N: Node<'a>>(rules: &[N], key: &str, verbs: &[&str]) -> Vec<ResourceRule> {
    let covers = |rule: &&N| {
        rule.strings_at(&[key])
            .iter()
            .any(|verb| verbs.contains(&verb.as_str()))
    };
    let rules = rules.iter().filter(covers).map(|rule| ResourceRule {
        groups: rule.strings_at(&["apiGroups"]),
        resources: rule.strings_at(&["resources"]),
        at: rule.get("resources").and_then(Node::key_place),
    });
    rules.collect()
}

pub(super) fn role<'a>(node: impl Node<'a>, meta: Meta) -> RuleSet {
    RuleSet {
        meta,
        rules: covering(
            &node.items_at(&["rules"]),
            "verbs",
            &["update", "patch", "*"],
        ),
        mutates: Vec::new(),
        eviction_hooks: Vec::new(),
    }
}

pub(super) fn admission<'a>(node: impl Node<'a>, meta: Meta) -> RuleSet {
    let of_webhooks = node
        .items_at(&["webhooks"])
        .into_iter()
        .flat_map(|webhook| webhook.items_at(&["rules"]));
    let rules = Vec::from_iter(of_webhooks.chain(node.items_at(&[
        "spec",
        "matchConstraints",
        "resourceRules",
    ])));
    let mutating: &[_] = match meta.kind.kind.starts_with("Mutating") {
        true => &["CREATE", "UPDATE", "*"],
        false => &[],
    };
    RuleSet {
        rules: covering(&rules, "operations", &["UPDATE", "*"]),
        mutates: covering(&rules, "operations", mutating),
        eviction_hooks: eviction_hooks(node),
        meta,
    }
}

fn takes_evictions<'a>(rule: impl Node<'a>) -> bool {
    let has = |key, values: &[&str]| {
        let written = rule.strings_at(&[key]);
        written.iter().any(|it| values.contains(&it.as_str()))
    };
    has("operations", &["CREATE", "*"])
        && has("apiGroups", &["", "*"])
        && has(
            "resources",
            &["pods/eviction", "pods/*", "*/eviction", "*/*"],
        )
        && rule.text_at(&["scope"]) != Some("Cluster")
}

fn eviction_hooks<'a, N: Node<'a>>(node: N) -> Vec<EvictionHook> {
    // `own` has its settings, and `scope` says what it is asked about.
    let hook = |own: N, scope: N, rules: &str| {
        let selector = |key| scope.get(key).and_then(meta::selector).unwrap_or_default();
        let takes = |key| scope.items_at(&[key]).into_iter().any(takes_evictions);
        // The object that is matched is the Eviction, which has no labels.
        let is_asked = takes(rules) && selector("objectSelector").matches(&Labels::new());
        let service = own.at(&["clientConfig", "service"]);
        is_asked.then(|| EvictionHook {
            name: own.text_at(&["name"]).map(str::to_owned),
            namespaces: selector("namespaceSelector"),
            has_conditions: !own.items_at(&["matchConditions"]).is_empty(),
            fails_closed: own.text_at(&["failurePolicy"]) != Some("Ignore"),
            service: service.map(|it| ObjectKey {
                kind: ApiKind::SERVICE.group_kind(),
                namespace: Some(it.string_at(&["namespace"])),
                name: it.string_at(&["name"]),
            }),
        })
    };
    let of_policy = node
        .get("spec")
        .and_then(|spec| hook(spec, spec.get("matchConstraints")?, "resourceRules"));
    let webhooks = node.items_at(&["webhooks"]).into_iter();
    let of_webhooks = webhooks.filter_map(|it| hook(it, it, "rules"));
    of_webhooks.chain(of_policy).collect()
}

/// A mutating policy matters only for the fields that it may set.
pub(super) fn mutation<'a>(node: impl Node<'a>, meta: Meta) -> RuleSet {
    RuleSet {
        rules: Vec::new(),
        eviction_hooks: Vec::new(),
        ..admission(node, meta)
    }
}

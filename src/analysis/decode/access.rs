//! Roles, admission webhooks and admission policies: what they say about writes.

use super::Node;
use crate::analysis::model::{Meta, ResourceRule, RuleSet};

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
        meta,
    }
}

/// A mutating policy matters only for the fields that it may set.
pub(super) fn mutation<'a>(node: impl Node<'a>, meta: Meta) -> RuleSet {
    RuleSet {
        rules: Vec::new(),
        ..admission(node, meta)
    }
}

//! Roles, admission webhooks and admission policies: what they say about updates.

use super::Node;
use crate::analysis::model::{Meta, ResourceRule, RuleSet};

fn rule_set<'a, N: Node<'a>>(meta: Meta, rules: Vec<N>, key: &str, updating: &[&str]) -> RuleSet {
    let updates = |rule: &N| {
        rule.strings_at(&[key])
            .iter()
            .any(|verb| updating.contains(&verb.as_str()))
    };
    let rules = rules.into_iter().filter(updates).map(|rule| ResourceRule {
        groups: rule.strings_at(&["apiGroups"]),
        resources: rule.strings_at(&["resources"]),
        at: rule.get("resources").and_then(Node::key_place),
    });
    RuleSet {
        meta,
        rules: rules.collect(),
    }
}

pub(super) fn role<'a>(node: impl Node<'a>, meta: Meta) -> RuleSet {
    rule_set(
        meta,
        node.items_at(&["rules"]),
        "verbs",
        &["update", "patch", "*"],
    )
}

pub(super) fn admission<'a>(node: impl Node<'a>, meta: Meta) -> RuleSet {
    let of_webhooks = node
        .items_at(&["webhooks"])
        .into_iter()
        .flat_map(|webhook| webhook.items_at(&["rules"]));
    let rules = of_webhooks.chain(node.items_at(&["spec", "matchConstraints", "resourceRules"]));
    rule_set(meta, rules.collect(), "operations", &["UPDATE", "*"])
}

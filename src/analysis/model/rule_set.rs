//! What roles and admission say about updates of a type.

use super::{Meta, Place};

/// A role, webhook configuration or admission policy, with its rules that cover updates.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RuleSet {
    pub(crate) meta: Meta,
    pub(crate) rules: Vec<ResourceRule>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ResourceRule {
    pub(crate) groups: Vec<String>,
    pub(crate) resources: Vec<String>,
    pub(crate) at: Place,
}

impl RuleSet {
    fn of_group(&self, group: &str) -> impl Iterator<Item = &ResourceRule> {
        let group = group.to_owned();
        self.rules.iter().filter(move |rule| {
            rule.groups
                .iter()
                .any(|named| *named == group || named == "*")
        })
    }

    /// The first rule that names the type itself.
    pub(crate) fn naming(&self, group: &str, plural: &str) -> Option<&ResourceRule> {
        self.of_group(group)
            .find(|rule| rule.resources.iter().any(|resource| resource == plural))
    }

    /// The rule that names the type, if none of them covers its `/scale`. `everything` is the
    /// wildcard that takes in subresources: `*` in a role, `*/*` in admission.
    pub(crate) fn misses_scale(
        &self,
        group: &str,
        plural: &str,
        everything: &str,
    ) -> Option<&ResourceRule> {
        let named = self.naming(group, plural)?;
        let covers_scale = |resource: &String| {
            resource == everything
                || matches!(resource.split_once('/'), Some((of, "scale")) if of == plural || of == "*")
                || everything == "*/*" && resource.strip_suffix("/*") == Some(plural)
        };
        (!self
            .of_group(group)
            .any(|rule| rule.resources.iter().any(covers_scale)))
        .then_some(named)
    }
}

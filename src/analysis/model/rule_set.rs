//! What roles and admission say about updates of a type.

use super::{Meta, Place};

/// A role, webhook configuration or admission policy, with its rules that cover updates.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RuleSet {
    pub(crate) meta: Meta,
    pub(crate) rules: Vec<ResourceRule>,
    /// Those under which it may set a field, on creation too.
    pub(crate) mutates: Vec<ResourceRule>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ResourceRule {
    pub(crate) groups: Vec<String>,
    pub(crate) resources: Vec<String>,
    pub(crate) at: Place,
}

//! What roles and admission say about updates of a type, and about evictions.

use super::{Meta, ObjectKey, Place, Selector};

/// A role, webhook configuration or admission policy, with its rules that cover updates.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RuleSet {
    pub(crate) meta: Meta,
    pub(crate) rules: Vec<ResourceRule>,
    /// Those under which it may set a field, on creation too.
    pub(crate) mutates: Vec<ResourceRule>,
    pub(crate) eviction_hooks: Vec<EvictionHook>,
}

/// A webhook or a policy that is asked about evictions.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct EvictionHook {
    /// `None` for a policy.
    pub(crate) name: Option<String>,
    pub(crate) namespaces: Selector,
    /// Whether `matchConditions` may leave an eviction out.
    pub(crate) has_conditions: bool,
    /// Whether a call that fails refuses the eviction.
    pub(crate) fails_closed: bool,
    /// `None` if it is called by a URL.
    pub(crate) service: Option<ObjectKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ResourceRule {
    pub(crate) groups: Vec<String>,
    pub(crate) resources: Vec<String>,
    pub(crate) at: Place,
}

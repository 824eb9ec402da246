//! A ValidatingAdmissionPolicy that makes the API server itself hold scale paths against schemas.
//!
//! `template.yaml` is [`crate::analysis::model::Schema::walk`] and [`crate::analysis::model::PathState`] over again,
//! in the CEL of Kubernetes 1.30. The tests hold the two against each other on a real server.

mod names;

pub(crate) use names::{Exemption, Name};

use crate::analysis::consumers;
use crate::analysis::model::{Consumer, Fault, IgnoreAnnotation};

/// How many keys of a path the policy follows.
const DEPTH: usize = 10;

/// The annotation that exempts its CRD. Its value is the reason.
const EXEMPTION: &str = "exempt.scalecheck/policy";

/// Puts the schema of the next key at the head of the trail `t`, if there is one.
const STEP: &str = "        \
.map(t, size(t) >= size(keys) || type(t[0]) == bool || t[0].?type.orValue('object') != 'object' ? t :
          keys[size(t)] == 'metadata' && t[0][?'x-kubernetes-embedded-resource'].orValue(false) ? [variables.metadata] + t :
          [?t[0].?properties[?keys[size(t)]].or(t[0].?additionalProperties)] + t)
";

/// The template's names for what a declared path can do wrong.
const HARMS: [(&str, Fault); 4] = [
    ("unreachable", Fault::Unreachable),
    ("status-refused", Fault::StatusRefused),
    ("status-lost", Fault::StatusLost),
    ("selector-lost", Fault::NoSelector),
];

/// What the API server does with a faulty CRD.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    /// Accept it, and warn the client
    Warn,
    /// Accept it, and note it in the audit log
    Audit,
    /// Refuse it
    Deny,
}

#[derive(Debug)]
pub(crate) struct Policy {
    pub(crate) name: Name,
    pub(crate) action: Action,
    /// With none, every declared path must work, and the selector path may be left out.
    pub(crate) consumers: Vec<&'static Consumer>,
    pub(crate) exemptions: Vec<Exemption>,
}

impl Policy {
    /// The policy and its binding.
    pub(crate) fn to_yaml(&self) -> String {
        let action = match self.action {
            Action::Warn => "Warn",
            Action::Audit => "Audit",
            Action::Deny => "Deny",
        };
        include_str!("template.yaml")
            .replace("@NAME@", &format!("\"{}\"", self.name))
            .replace("@ACTIONS@", action)
            .replace("@EXEMPTION@", EXEMPTION)
            .replace("@EXEMPT_NAMES@", &self.exempt_names())
            .replace("@IGNORE@", IgnoreAnnotation::PREFIX)
            .replace("@DEPTH@", &DEPTH.to_string())
            .replace("@STEPS@", &STEP.repeat(DEPTH))
            .replace("@HARMS@", &format!("['{}']", self.harms().join("', '")))
    }

    /// As in `check --for`, a fault counts if it breaks or degrades a consumer that is named.
    fn harms(&self) -> Vec<&'static str> {
        let hurts =
            |fault: Fault| consumers::hurt_by(fault).any(|hurt| self.consumers.contains(&hurt));
        HARMS
            .into_iter()
            .filter(|&(_, fault)| self.consumers.is_empty() || hurts(fault))
            .map(|(harm, _)| harm)
            .chain(hurts(Fault::NoSelector).then_some("selector-absent"))
            .collect()
    }

    fn exempt_names(&self) -> String {
        if self.exemptions.is_empty() {
            return String::new();
        }
        let misses: Vec<String> = self.exemptions.iter().map(Exemption::misses).collect();
        format!(
            "  - name: not-exempt-by-name\n    expression: |-\n      {}\n",
            misses.join(" &&\n      ")
        )
    }
}

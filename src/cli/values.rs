//! The words that flags take for the values of lower layers.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::analysis::consumers;
use crate::analysis::model::{Consumer, Threshold};
use crate::commands::lab::Switch;
use crate::commands::policy::Action;
use crate::commands::scale::{DryRun, Printed};
use crate::output::Format;
use crate::sandbox::{Release, Tool};

impl ValueEnum for &'static Consumer {
    fn value_variants<'a>() -> &'a [Self] {
        consumers::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.id.as_str()))
    }
}

impl ValueEnum for Release {
    fn value_variants<'a>() -> &'a [Self] {
        &Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, in_full) = self.names();
        Some(PossibleValue::new(name).alias(in_full))
    }
}

/// Gives each variant of an enum its word, and perhaps a line of help.
macro_rules! words {
    ($type:ty: $($variant:ident $word:literal $($help:literal)?),* $(,)?) => {
        impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self {
                    $(Self::$variant => PossibleValue::new($word)$(.help($help))?),*
                })
            }
        }
    };
}

words!(Threshold: Error "error", Warning "warning", Note "note", Never "never");
words!(DryRun: None "none", Client "client", Server "server");
words!(Printed: Name "name", Json "json", Yaml "yaml");
words!(Switch: On "on", Off "off");
words! { Format:
    Text "text",
    Wide "wide" "Text, with all that -v shows",
    Json "json",
    Sarif "sarif" "SARIF 2.1.0, for code scanning",
    Junit "junit",
    Github "github" "Annotations for GitHub Actions",
    Markdown "markdown",
}
words! { Action:
    Warn "warn" "Accept it, and warn the client",
    Audit "audit" "Accept it, and note it in the audit log",
    Deny "deny" "Refuse it",
}
words! { Tool:
    Etcd "etcd",
    KubeApiserver "kube-apiserver",
    KubeControllerManager "kube-controller-manager",
    Kubectl "kubectl",
}

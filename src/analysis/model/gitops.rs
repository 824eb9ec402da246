//! What kustomizations and GitOps tools say of the manifests beside them.

use std::collections::HashMap;
use std::sync::Arc;

use super::{FieldPath, Meta};

/// How one top kustomization takes a file in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Build {
    /// Its folder.
    pub(crate) top: Arc<str>,
    /// The one that it puts the file's objects in.
    pub(crate) namespace: Option<Arc<str>>,
    /// What it puts before and after their names.
    pub(crate) prefix: Arc<str>,
    pub(crate) suffix: Arc<str>,
    /// Whether it has replacements, transformers or the like, which may rewrite any field.
    pub(crate) is_extended: bool,
}

/// By the name of the file.
pub(crate) type Builds = HashMap<Arc<str>, Vec<Build>>;

/// An Argo CD Application or ApplicationSet, or a Flux HelmRelease.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Application {
    pub(crate) meta: Meta,
    /// The folders that it syncs, from the root of their repository.
    pub(crate) folders: Vec<String>,
    pub(crate) ignored: Vec<IgnoredFields>,
    /// Argo CD still writes an ignored field at each sync, unless it is told not to.
    pub(crate) respects_ignored: bool,
}

/// An entry of `ignoreDifferences`, or of `driftDetection.ignore`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IgnoredFields {
    pub(crate) kind: Option<String>,
    pub(crate) name: Option<String>,
    /// JSON pointers and jq paths.
    pub(crate) paths: Vec<String>,
    /// Whether it ignores what some field managers write.
    pub(crate) by_manager: bool,
}

impl Application {
    pub(crate) fn ignores(&self, object: &Meta, path: &FieldPath) -> bool {
        let fits = |wanted: &Option<String>, real: &str| {
            wanted
                .as_ref()
                .is_none_or(|it| it == real || it.contains(['*', '{', '|']))
        };
        let pointer = path.pointer() + "/";
        let covers =
            |it: &String| pointer.starts_with(&format!("{it}/")) || it.contains(path.as_str());
        self.ignored.iter().any(|it| {
            fits(&it.kind, &object.kind.kind)
                && fits(&it.name, &object.name)
                && (it.by_manager || it.paths.iter().any(covers))
        })
    }

    /// Whether it syncs this folder, or one above it. A folder that a generator fills in may be any.
    pub(crate) fn syncs(&self, folder: &str) -> bool {
        let folder = format!("/{folder}/");
        self.folders.iter().any(|own| {
            let own = own.trim_start_matches("./").trim_matches('/');
            matches!(own, "" | ".") || own.contains("{{") || folder.contains(&format!("/{own}/"))
        })
    }
}

/// Whether a folder is called as one environment of several is.
pub(crate) fn is_environment(name: &str) -> bool {
    const WORDS: [&str; 13] = [
        "dev",
        "development",
        "local",
        "preprod",
        "prd",
        "prod",
        "production",
        "qa",
        "sandbox",
        "stage",
        "staging",
        "stg",
        "uat",
    ];
    name.split(['-', '_', '.'])
        .any(|word| WORDS.contains(&word))
}

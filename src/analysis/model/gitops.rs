//! What kustomizations and GitOps tools say of the manifests beside them.

use std::collections::HashMap;
use std::sync::Arc;

use super::{FieldPath, Meta, Patch};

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
    /// The keys of the labels that it adds.
    pub(crate) labels: Arc<[String]>,
}

/// By the name of the file.
pub(crate) type Builds = HashMap<Arc<str>, Vec<Build>>;

/// An Argo CD Application or ApplicationSet, or a Flux HelmRelease or Kustomization.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Application {
    pub(crate) meta: Meta,
    /// The folders that it syncs, from the root of their repository.
    pub(crate) folders: Vec<String>,
    pub(crate) ignored: Vec<IgnoredFields>,
    /// Argo CD still writes an ignored field at each sync, unless it is told not to.
    pub(crate) respects_ignored: bool,
    /// What it changes in the manifests that it applies.
    pub(crate) patches: Vec<Patch>,
    /// The kustomize components that it adds, from its folder.
    pub(crate) components: Vec<String>,
}

/// An entry of `ignoreDifferences`, of `driftDetection.ignore`, or of `ignore`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct IgnoredFields {
    /// `None` for any. Argo CD takes an entry with none to be about the core group.
    pub(crate) group: Option<String>,
    pub(crate) kind: Option<String>,
    pub(crate) name: Option<String>,
    /// JSON pointers and jq paths.
    pub(crate) paths: Vec<String>,
    /// Whether it ignores what some field managers write.
    pub(crate) by_manager: bool,
}

fn fits(wanted: &Option<String>, real: &str) -> bool {
    wanted
        .as_ref()
        .is_none_or(|it| it == real || it.contains(['*', '{', '|']))
}

impl Application {
    pub(crate) fn makes_changes(&self) -> bool {
        !self.patches.is_empty() || !self.components.is_empty()
    }

    /// Its entries for this field of such an object, in whatever group.
    fn entries_for<'s>(
        &'s self,
        object: &'s Meta,
        path: &'s FieldPath,
    ) -> impl Iterator<Item = &'s IgnoredFields> {
        let pointer = path.pointer() + "/";
        let covers =
            move |it: &String| pointer.starts_with(&format!("{it}/")) || it.contains(path.as_str());
        self.ignored.iter().filter(move |it| {
            fits(&it.kind, &object.kind.kind)
                && fits(&it.name, &object.name)
                && (it.by_manager || it.paths.iter().any(&covers))
        })
    }

    pub(crate) fn ignores(&self, object: &Meta, path: &FieldPath) -> bool {
        self.entries_for(object, path)
            .any(|it| fits(&it.group, &object.kind.group))
    }

    /// Whether it would, with the right group.
    pub(crate) fn means_to_ignore(&self, object: &Meta, path: &FieldPath) -> bool {
        self.entries_for(object, path).next().is_some()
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

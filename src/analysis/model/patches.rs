//! Kustomize patches, and the routes on which a manifest meets them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::CRD_KIND;

/// A patch, with the kind and name of its target where they are known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Patch {
    pub(crate) kind: Option<String>,
    pub(crate) name: Option<String>,
    /// It may change any field whose name is among them.
    pub(crate) words: Arc<HashSet<Box<str>>>,
    /// Whether it takes the whole object out.
    pub(crate) deletes: bool,
}

impl Patch {
    pub(crate) fn words_in(text: &str) -> Arc<HashSet<Box<str>>> {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c));
        Arc::new(words.filter(|it| !it.is_empty()).map(Box::from).collect())
    }

    fn touches(&self, kind: &str, fields: &[&str]) -> bool {
        let is_aimed = self.kind.is_some() || self.name.is_some();
        // A variant without a CRD leaves it to be installed apart, so its faults still count.
        let deletes = self.deletes && is_aimed && kind != CRD_KIND;
        self.kind.as_ref().is_none_or(|it| it == kind)
            && (deletes || fields.iter().any(|it| self.words.contains(*it)))
    }
}

/// What one kustomization or application does to all that it takes in.
#[derive(Debug, Default)]
pub(crate) struct Layer {
    named: HashMap<String, Vec<Patch>>,
    unnamed: Vec<Patch>,
    /// What it then puts before and after each name.
    prefix: String,
    suffix: String,
}

impl Layer {
    /// `None` if it neither patches nor renames.
    pub(crate) fn new(patches: &[Patch], prefix: &str, suffix: &str) -> Option<Arc<Self>> {
        let mut layer = Self {
            prefix: prefix.to_owned(),
            suffix: suffix.to_owned(),
            ..Self::default()
        };
        for patch in patches.iter().cloned() {
            match patch.name.clone() {
                Some(name) => layer.named.entry(name).or_default().push(patch),
                None => layer.unnamed.push(patch),
            }
        }
        (!patches.is_empty() || layer.renames()).then(|| layer.into())
    }

    fn renames(&self) -> bool {
        !self.prefix.is_empty() || !self.suffix.is_empty()
    }
}

/// One way in which a file reaches a cluster.
#[derive(Clone, Debug)]
pub(crate) struct Route {
    /// The number of the kustomization or application that deploys it.
    pub(crate) start: usize,
    /// In the order in which they are applied.
    pub(crate) layers: Arc<[Arc<Layer>]>,
}

/// By the name of the file, and then in the order of their starts.
pub(crate) type Routes = HashMap<Arc<str>, Vec<Route>>;

impl Route {
    /// Whether a patch on the way may delete such an object, or change one of these fields.
    pub(crate) fn touches(&self, kind: &str, name: &str, fields: &[&str]) -> bool {
        // A patch finds an object by any name that it has had.
        let mut renamed: Vec<String> = Vec::new();
        for layer in &*self.layers {
            let names = renamed.iter().map(String::as_str).chain([name]);
            let named = names.filter_map(|it| layer.named.get(it)).flatten();
            if named
                .chain(&layer.unnamed)
                .any(|it| it.touches(kind, fields))
            {
                return true;
            }
            if layer.renames() {
                let last = renamed.last().map_or(name, String::as_str);
                renamed.push([&layer.prefix, last, &layer.suffix].concat());
            }
        }
        false
    }
}

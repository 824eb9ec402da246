//! Kustomize patches, and the routes on which a manifest meets them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use regex::{Regex, RegexBuilder};

use super::CRD_KIND;

/// The kinds or the names that a patch is for.
#[derive(Clone, Debug)]
pub(crate) enum Aim {
    Any,
    One(String),
    Matching(Regex),
}

impl Aim {
    /// A larger expression is taken to match anything.
    pub(crate) const MOST_BYTES: usize = 32 << 10;

    pub(crate) fn exactly(text: Option<&str>) -> Self {
        text.map_or(Self::Any, |it| Self::One(it.to_owned()))
    }

    /// In a `target`, kustomize takes the text for a regular expression, which must match the whole.
    pub(crate) fn matching(text: Option<&str>) -> Self {
        let is_plain = |c: char| c.is_alphanumeric() || "-_.:".contains(c);
        match text {
            None | Some("") => Self::Any,
            Some(text) if text.chars().all(is_plain) => Self::One(text.to_owned()),
            Some(text) => RegexBuilder::new(&format!("^(?:{text})$"))
                .size_limit(Self::MOST_BYTES)
                .build()
                .map_or(Self::Any, Self::Matching),
        }
    }

    pub(crate) fn one(&self) -> Option<&str> {
        match self {
            Self::One(text) => Some(text),
            _ => None,
        }
    }

    fn takes(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::One(own) => own == text,
            Self::Matching(pattern) => pattern.is_match(text),
        }
    }
}

impl PartialEq for Aim {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any, Self::Any) => true,
            (Self::One(one), Self::One(other)) => one == other,
            (Self::Matching(one), Self::Matching(other)) => one.as_str() == other.as_str(),
            _ => false,
        }
    }
}

/// What a patch is for, labels and namespaces aside.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PatchTarget {
    pub(crate) kind: Aim,
    pub(crate) name: Aim,
    /// Whether it is only for one API version.
    pub(crate) has_version: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Patch {
    pub(crate) target: PatchTarget,
    /// It may change any field whose name is among them.
    pub(crate) keys: Arc<HashSet<Box<str>>>,
    /// Whether it takes the whole object out.
    pub(crate) deletes: bool,
}

impl Patch {
    /// Whether it may delete an object of this kind, or change one of these fields.
    pub(crate) fn touches(&self, kind: &str, fields: &[&str]) -> bool {
        // A variant without a CRD leaves it to be installed apart, so its faults still count.
        self.deletes && kind != CRD_KIND || fields.iter().any(|it| self.keys.contains(*it))
    }

    /// Whether it may fail, or miss its object, once a key is gone or the API version is another.
    pub(crate) fn relies_on(&self, key: &str) -> bool {
        match key {
            "apiVersion" => self.target.has_version,
            _ => self.keys.contains(key),
        }
    }
}

/// What one kustomization or application does to all that it takes in.
#[derive(Debug, Default)]
pub(crate) struct Layer {
    named: HashMap<String, Vec<Patch>>,
    others: Vec<Patch>,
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
            match patch.target.name.one().map(str::to_owned) {
                Some(name) => layer.named.entry(name).or_default().push(patch),
                None => layer.others.push(patch),
            }
        }
        (!patches.is_empty() || layer.renames()).then(|| layer.into())
    }

    fn patches_for<'s>(&'s self, kind: &'s str, name: &'s str) -> impl Iterator<Item = &'s Patch> {
        let named = self.named.get(name).into_iter().flatten();
        let others = self.others.iter().filter(|it| it.target.name.takes(name));
        named.chain(others).filter(|it| it.target.kind.takes(kind))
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
    /// Whether such an object meets a patch of this sort on the way.
    pub(crate) fn meets(&self, kind: &str, name: &str, is_such: impl Fn(&Patch) -> bool) -> bool {
        // A patch finds an object by any name that it has had.
        let mut renamed: Vec<String> = Vec::new();
        for layer in &*self.layers {
            let meets = |name: &str| layer.patches_for(kind, name).any(&is_such);
            if meets(name) || renamed.iter().any(|it| meets(it)) {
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

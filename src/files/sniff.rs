//! Tells what a document may hold without parsing it. A wrong guess may cost a needless parse,
//! and must never hide a document.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use super::kindless;
use crate::analysis::decode::names_a_path_key;
use crate::analysis::model::CRD_KIND;

/// Whether the text has a key of a scale path, or a JSON patch of one.
pub(super) fn has_scale_paths(text: &[u8]) -> bool {
    static PATHS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r#"(?-u)(?i:(?:spec|status)_?replicas?|label_?selector)_?[pP]ath["']?\s*:"#).ok()
    });
    names_a_path_key(text) && PATHS.as_ref().is_none_or(|paths| paths.is_match(text))
        || contains(text, "/subresources/scale")
}

/// Whether a CRD in this text could declare scale, or try to. Every byte of every CRD comes
/// through here, and a search for each needle is faster than one for them all.
pub(super) fn may_declare_scale(text: &[u8]) -> bool {
    static SCALE: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new("scale"));
    static ESCAPES: LazyLock<[memmem::Finder<'_>; 2]> =
        LazyLock::new(|| [r"\u00", r"\x"].map(memmem::Finder::new));
    let is_scale_key = |at: usize| {
        let (before, after) = text.split_at(at);
        let after = after.get("scale".len()..).unwrap_or_default();
        unquoted(after).trim_ascii_start().starts_with(b":")
            && !before.last().is_some_and(u8::is_ascii_alphanumeric)
    };
    let has_escaped_key = |escape: &memmem::Finder<'_>| {
        let mut digits = escape
            .find_iter(text)
            .filter_map(|at| text.get(at + escape.needle().len()..));
        digits.any(|rest| matches!(rest.first(), Some(b'4'..=b'7')) && ends_a_key(rest))
    };
    SCALE.find_iter(text).any(|at| {
        is_scale_key(at)
            || text
                .get(..at)
                .is_some_and(|before| before.ends_with(b"/subresources/"))
    }) || names_a_path_key(text)
        || ESCAPES.iter().any(has_escaped_key)
}

/// Whether the text starts within a quoted word, and a colon follows that.
fn ends_a_key(text: &[u8]) -> bool {
    let length = text
        .iter()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"_\\".contains(byte))
        .count();
    let after = text.get(length..).and_then(|rest| rest.strip_prefix(b"\""));
    after.is_some_and(|after| after.trim_ascii_start().starts_with(b":"))
}

pub(super) fn contains(text: &[u8], word: &str) -> bool {
    memmem::find(text, word.as_bytes()).is_some()
}

/// The names in a text, such as those of the resources of a role.
pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_in_name(*byte))
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b".-".contains(&byte)
}

/// The values that a text has under some key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Names {
    Among(Box<[Box<str>]>),
    /// One is spelt indirectly, as through an alias.
    Any,
}

impl Names {
    pub(super) fn may_have(&self, mut is_wanted: impl FnMut(&str) -> bool) -> bool {
        match self {
            Self::Among(names) => names.iter().any(|name| is_wanted(name)),
            Self::Any => true,
        }
    }

    fn and(self, more: &[&str]) -> Self {
        match self {
            Self::Among(names) => Self::Among(
                names
                    .into_iter()
                    .chain(more.iter().map(|&it| it.into()))
                    .collect(),
            ),
            Self::Any => self,
        }
    }

    fn one(name: &str) -> Self {
        Self::Among([name.into()].into())
    }

    /// At whatever depth, in YAML or JSON.
    fn under(key: &str, text: &[u8]) -> Self {
        let mut names = BTreeSet::new();
        for at in memmem::find_iter(text, key.as_bytes()) {
            let after = unquoted(text.get(at + key.len()..).unwrap_or_default());
            let Some(value) = after.trim_ascii_start().strip_prefix(b":") else {
                continue;
            };
            match value.trim_ascii_start() {
                [b'*' | b'!' | b'&' | b'|' | b'>' | b'#', ..] => return Self::Any,
                value => names.extend(
                    words(unquoted(value))
                        .next()
                        .and_then(|name| str::from_utf8(name).ok()),
                ),
            }
        }
        Self::Among(names.into_iter().map(Box::from).collect())
    }
}

fn unquoted(text: &[u8]) -> &[u8] {
    match text {
        [b'"' | b'\'', rest @ ..] => rest,
        _ => text,
    }
}

/// What a document may hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Contents {
    pub(super) kinds: Names,
    /// The groups of its CRDs, if it may have any.
    pub(super) defines: Option<Names>,
}

/// A plain `kind:` line at the top level settles it. A list, JSON and the like are searched for
/// every kind that they name.
pub(super) fn contents(text: &[u8]) -> Contents {
    static KIND: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new("\nkind: "));
    static GROUP: LazyLock<memmem::Finder<'_>> =
        LazyLock::new(|| memmem::Finder::new("\n  group: "));
    let groups = || Names::under("group", text);
    let is_container =
        |kind: &str| kind.ends_with("List") || kind.ends_with("Definition") || kind == "Template";
    match plain_value(text, &KIND) {
        Some((CRD_KIND, _)) => Contents {
            kinds: Names::Among([].into()),
            defines: Some(
                plain_value(text, &GROUP).map_or_else(groups, |(group, _)| Names::one(group)),
            ),
        },
        Some((kind, rest)) if !is_container(kind) && KIND.find(rest).is_none() => Contents {
            kinds: Names::one(kind),
            defines: None,
        },
        _ => {
            let unnamed = Vec::from_iter(kindless::possible_in(text));
            let may_define = unnamed.contains(&CRD_KIND) || contains(text, "ResourceDefinition");
            Contents {
                kinds: Names::under("kind", text).and(&unnamed),
                defines: may_define.then(groups),
            }
        }
    }
}

/// The word after the first `key`, if it stands alone on its line, and the text after that line.
fn plain_value<'t>(text: &'t [u8], key: &memmem::Finder<'_>) -> Option<(&'t str, &'t [u8])> {
    let rest = match text.strip_prefix(key.needle().strip_prefix(b"\n")?) {
        Some(rest) => rest,
        None => text.get(key.find(text)? + key.needle().len()..)?,
    };
    let (line, rest) = rest.split_at(memchr::memchr(b'\n', rest).unwrap_or(rest.len()));
    let word = match line.trim_ascii() {
        [b'"', word @ .., b'"'] | [b'\'', word @ .., b'\''] | word => word,
    };
    let is_plain = !word.is_empty() && word.iter().copied().all(is_in_name);
    Some((str::from_utf8(word).ok().filter(|_| is_plain)?, rest))
}

//! Tells what a document may hold without parsing it. A wrong guess may cost a needless parse,
//! and must never hide a document.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use crate::analysis::decode::names_a_path_key;
use crate::analysis::model::CRD_KIND;

/// A pattern that matches everything if it could not be compiled.
#[derive(Debug)]
pub(super) struct Pattern(Option<Regex>);

impl Pattern {
    pub(super) fn new(pattern: &str) -> Self {
        Self(Regex::new(&format!("(?-u){pattern}")).ok())
    }

    /// Matches a `kind:` entry for one of these kinds or its list, or one that is spelt indirectly.
    pub(super) fn kinds<'k>(kinds: impl IntoIterator<Item = &'k str>) -> Self {
        let kinds: Vec<String> = kinds.into_iter().map(regex::escape).collect();
        Self::new(&format!(
            r#"kind["']?\s*:\s*(?:[*!&|>\#]|["']?(?:{})(?:List)?\b)"#,
            kinds.join("|")
        ))
    }

    pub(super) fn is_in(&self, text: &[u8]) -> bool {
        self.0.as_ref().is_none_or(|pattern| pattern.is_match(text))
    }
}

/// Whether the text has a key of a scale path, or a JSON patch of one.
pub(super) fn has_scale_paths(text: &[u8]) -> bool {
    static PATHS: LazyLock<Pattern> = LazyLock::new(|| {
        Pattern::new(
            r#"(?i:(?:spec|status)_?replicas?|label_?selector)_?[pP]ath["']?\s*:|/subresources/scale"#,
        )
    });
    PATHS.is_in(text)
}

/// Whether a CRD in this text could declare scale, or try to. Every byte of every CRD comes
/// through here, and three searches for one needle each are faster than one for them all.
pub(super) fn may_declare_scale(text: &[u8]) -> bool {
    static SCALE: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new("scale"));
    let is_scale_key = |at: usize| {
        let (before, after) = text.split_at(at);
        let after = after.get("scale".len()..).unwrap_or_default();
        let after = after
            .strip_prefix(b"\"")
            .or(after.strip_prefix(b"'"))
            .unwrap_or(after);
        after.trim_ascii_start().starts_with(b":")
            && !before.last().is_some_and(u8::is_ascii_alphanumeric)
    };
    let is_escaped_letter = |at: usize| {
        matches!(
            text.get(at + 1..),
            Some([b'u', b'0', b'0', b'4'..=b'7', ..] | [b'x', b'4'..=b'7', ..])
        )
    };
    SCALE.find_iter(text).any(is_scale_key)
        || names_a_path_key(text)
        || memchr::memchr_iter(b'\\', text).any(is_escaped_letter)
}

pub(super) fn contains(text: &[u8], word: &str) -> bool {
    memmem::find(text, word.as_bytes()).is_some()
}

/// What the plainly written head of a document says that it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Head {
    Crd {
        group: Option<Box<str>>,
    },
    Kind(Box<str>),
    /// A list, JSON, or anything else that only a parse can tell.
    Unclear,
}

pub(super) fn head(text: &[u8]) -> Head {
    match plain_value(text, "\nkind: ") {
        Some(CRD_KIND) => Head::Crd {
            group: plain_value(text, "\n  group: ").map(Box::from),
        },
        Some(kind)
            if !(kind.ends_with("List") || kind.ends_with("Definition") || kind == "Template") =>
        {
            Head::Kind(kind.into())
        }
        _ => Head::Unclear,
    }
}

/// The word after the first `key`, which starts with a line break, if it stands alone there.
fn plain_value<'t>(text: &'t [u8], key: &str) -> Option<&'t str> {
    let rest = match text.strip_prefix(key.trim_start_matches('\n').as_bytes()) {
        Some(rest) => rest,
        None => text.get(memmem::find(text, key.as_bytes())? + key.len()..)?,
    };
    let word = rest.split(|&byte| byte == b'\n').next()?.trim_ascii();
    let is_plain = !word.is_empty()
        && word
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(byte));
    std::str::from_utf8(word).ok().filter(|_| is_plain)
}

//! Tells what a document may hold without parsing it. A wrong guess may cost a needless parse,
//! and must never hide a document.

use std::sync::LazyLock;

use memchr::memmem;
use regex::bytes::Regex;

use crate::decode::PATH_KEY;
use crate::model::CRD_KIND;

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

/// Whether a CRD in this text could declare scale, or try to.
pub(super) fn may_declare_scale(text: &[u8]) -> bool {
    // The last two alternatives are letters that are written as escapes.
    static SIGNS: LazyLock<Pattern> =
        LazyLock::new(|| Pattern::new(&format!(r#"{PATH_KEY}|cale["']?\s*:|\\u00[4-7]|\\x[4-7]"#)));
    SIGNS.is_in(text)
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

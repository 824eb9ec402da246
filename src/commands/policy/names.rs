//! The only text of the user's that enters the policy. Its alphabet needs no escaping in CEL.

use std::fmt;
use std::str::FromStr;

#[derive(Debug, thiserror::Error)]
pub(crate) enum NameError {
    #[error("write at most 253 lower-case letters, digits and hyphens, in pieces between dots")]
    Malformed,
    #[error("write a CRD's full name, such as shards.example.com, or *.example.com")]
    NotACrd,
}

/// A name that Kubernetes accepts for an object: a DNS subdomain.
#[derive(Clone, Debug)]
pub(crate) struct Name(String);

impl FromStr for Name {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
        let is_label = |label: &str| {
            label.starts_with(is_plain)
                && label.ends_with(is_plain)
                && label.chars().all(|c| is_plain(c) || c == '-')
        };
        (text.len() <= 253 && text.split('.').all(is_label))
            .then(|| Self(text.to_owned()))
            .ok_or(NameError::Malformed)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// CRDs that the policy leaves alone.
#[derive(Clone, Debug)]
pub(crate) enum Exemption {
    Crd(Name),
    /// Every CRD of this group, and of the groups below it.
    Group(Name),
}

impl FromStr for Exemption {
    type Err = NameError;

    fn from_str(text: &str) -> Result<Self, NameError> {
        let exemption = match text.strip_prefix("*.") {
            Some(group) => Self::Group(group.parse()?),
            None => Self::Crd(text.parse()?),
        };
        // A CRD's group holds a dot, so anything shorter names none and is a slip.
        (text.matches('.').count() >= 2)
            .then_some(exemption)
            .ok_or(NameError::NotACrd)
    }
}

impl Exemption {
    /// CEL that is true of every other CRD.
    pub(super) fn misses(&self) -> String {
        match self {
            Self::Crd(name) => format!("object.metadata.name != '{name}'"),
            Self::Group(group) => format!("!object.metadata.name.endsWith('.{group}')"),
        }
    }
}

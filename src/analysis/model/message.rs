//! What a finding says of its subject.

use std::fmt;

/// A clause that can also be said away from its subject, as in the answer about an autoscaler.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Message {
    Plain(String),
    /// What follows "it".
    It(String),
    /// What follows "its".
    Its(String),
}

impl Message {
    /// With the subject called by its name.
    pub(crate) fn naming(&self, subject: &str) -> String {
        match self {
            Self::Plain(clause) => format!("in {subject}, {clause}"),
            Self::It(rest) => format!("{subject} {rest}"),
            Self::Its(rest) => format!("in {subject}, the {rest}"),
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plain(clause) => f.write_str(clause),
            Self::It(rest) => write!(f, "it {rest}"),
            Self::Its(rest) => write!(f, "its {rest}"),
        }
    }
}

impl From<String> for Message {
    fn from(clause: String) -> Self {
        Self::Plain(clause)
    }
}

impl From<&str> for Message {
    fn from(clause: &str) -> Self {
        Self::Plain(clause.to_owned())
    }
}

impl From<Message> for String {
    fn from(message: Message) -> Self {
        match message {
            Message::Plain(clause) => clause,
            other => other.to_string(),
        }
    }
}

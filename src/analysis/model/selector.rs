//! Label selectors, in the grammar of `kubectl get -l` and as scale clients narrow it.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Peekable;
use std::vec::IntoIter;

pub(crate) type Labels = BTreeMap<String, String>;

/// Selects the objects that meet every requirement; with none, all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Selector(pub(crate) Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Requirement {
    pub(crate) key: String,
    pub(crate) test: Test,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Test {
    Exists,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    NotEqual(String),
    Above(i64),
    Below(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum SelectorError {
    #[error("has {found} where {expected} belongs")]
    Syntax {
        found: String,
        expected: &'static str,
    },
    #[error("has {0:?}, which is no label key")]
    Key(String),
    #[error("has {0:?}, which is no label value")]
    Value(String),
    #[error("compares with {0:?}, which is no whole number")]
    Number(String),
    #[error("uses !=, which scale clients reject")]
    NotEqual { key: String, value: String },
    #[error("uses < or >, which scale clients reject")]
    Comparison,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token<'t> {
    Word(&'t str),
    Symbol(&'static str),
}

type Tokens<'t> = Peekable<IntoIter<Token<'t>>>;

const SYMBOLS: [&str; 9] = ["==", "!=", "=", "!", "(", ")", ",", "<", ">"];
const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];
const COMMA: Token<'_> = Token::Symbol(",");
const CLOSE: Token<'_> = Token::Symbol(")");

fn tokens(text: &str) -> Tokens<'_> {
    let mut found = Vec::new();
    let mut rest = text.trim_start_matches(BLANKS);
    while !rest.is_empty() {
        let (token, after) = match SYMBOLS
            .iter()
            .find_map(|&symbol| Some((symbol, rest.strip_prefix(symbol)?)))
        {
            Some((symbol, after)) => (Token::Symbol(symbol), after),
            None => {
                let end = rest.find(|c| BLANKS.contains(&c) || "=!(),<>".contains(c));
                let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
                (Token::Word(word), after)
            }
        };
        found.push(token);
        rest = after.trim_start_matches(BLANKS);
    }
    found.into_iter().peekable()
}

fn unexpected(found: Option<Token<'_>>, expected: &'static str) -> SelectorError {
    let found = match found {
        Some(Token::Word(text) | Token::Symbol(text)) => format!("{text:?}"),
        None => "nothing".to_owned(),
    };
    SelectorError::Syntax { found, expected }
}

fn is_name(name: &str) -> bool {
    let edge = |c: char| c.is_ascii_alphanumeric();
    name.len() <= 63
        && name.starts_with(edge)
        && name.ends_with(edge)
        && name.chars().all(|c| edge(c) || "-_.".contains(c))
}

pub(crate) fn is_subdomain(prefix: &str) -> bool {
    let edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_label = |label: &str| {
        label.starts_with(edge)
            && label.ends_with(edge)
            && label.chars().all(|c| edge(c) || c == '-')
    };
    prefix.len() <= 253 && prefix.split('.').all(is_label)
}

pub(crate) fn is_label_key(key: &str) -> bool {
    match key.split_once('/') {
        Some((prefix, name)) => is_subdomain(prefix) && is_name(name),
        None => is_name(key),
    }
}

pub(crate) fn is_label_value(value: &str) -> bool {
    value.is_empty() || is_name(value)
}

fn key(tokens: &mut Tokens<'_>) -> Result<String, SelectorError> {
    let word = match tokens.next() {
        Some(Token::Word(word)) => word,
        other => return Err(unexpected(other, "a label key")),
    };
    if is_label_key(word) {
        Ok(word.to_owned())
    } else {
        Err(SelectorError::Key(word.to_owned()))
    }
}

fn checked_value(word: &str) -> Result<String, SelectorError> {
    if is_name(word) {
        Ok(word.to_owned())
    } else {
        Err(SelectorError::Value(word.to_owned()))
    }
}

fn value(tokens: &mut Tokens<'_>) -> Result<String, SelectorError> {
    match tokens.next_if(|&token| token != COMMA) {
        None => Ok(String::new()),
        Some(Token::Word(word)) => checked_value(word),
        other => Err(unexpected(other, "a value")),
    }
}

fn number(tokens: &mut Tokens<'_>) -> Result<i64, SelectorError> {
    let word = value(tokens)?;
    word.parse().map_err(|_| SelectorError::Number(word))
}

/// A bracketed list. As in Kubernetes, a gap is the empty value, and `,,` may not end it.
fn values(tokens: &mut Tokens<'_>) -> Result<Vec<String>, SelectorError> {
    match tokens.next() {
        Some(Token::Symbol("(")) => {}
        other => return Err(unexpected(other, "\"(\"")),
    }
    if tokens.next_if_eq(&CLOSE).is_some() {
        return Ok(vec![String::new()]);
    }
    let mut found = Vec::new();
    loop {
        match tokens.next() {
            Some(Token::Word(word)) => {
                found.push(checked_value(word)?);
                match tokens.peek().copied() {
                    Some(COMMA | CLOSE) => {}
                    other => return Err(unexpected(other, "\",\" or \")\"")),
                }
            }
            Some(COMMA) => {
                if found.is_empty() || matches!(tokens.peek(), Some(&(COMMA | CLOSE))) {
                    found.push(String::new());
                }
                if tokens.next_if_eq(&COMMA).is_some() {
                    continue;
                }
            }
            other => return Err(unexpected(other, "a value")),
        }
        if tokens.next_if_eq(&CLOSE).is_some() {
            return Ok(found);
        }
    }
}

fn requirement(tokens: &mut Tokens<'_>) -> Result<Requirement, SelectorError> {
    if tokens.next_if_eq(&Token::Symbol("!")).is_some() {
        return Ok(Requirement {
            key: key(tokens)?,
            test: Test::Absent,
        });
    }
    let key = key(tokens)?;
    let test = match tokens.next_if(|&token| token != COMMA) {
        None => Test::Exists,
        Some(Token::Symbol("=" | "==")) => Test::In(vec![value(tokens)?]),
        Some(Token::Symbol("!=")) => Test::NotEqual(value(tokens)?),
        Some(Token::Symbol(">")) => Test::Above(number(tokens)?),
        Some(Token::Symbol("<")) => Test::Below(number(tokens)?),
        Some(Token::Word("in")) => Test::In(values(tokens)?),
        Some(Token::Word("notin")) => Test::NotIn(values(tokens)?),
        other => return Err(unexpected(other, "an operator")),
    };
    Ok(Requirement { key, test })
}

impl Requirement {
    pub(crate) fn is_met_by(&self, labels: &Labels) -> bool {
        let value = labels.get(&self.key);
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        match &self.test {
            Test::Exists => value.is_some(),
            Test::Absent => value.is_none(),
            Test::In(values) => value.is_some_and(|value| values.contains(value)),
            Test::NotIn(values) => value.is_none_or(|value| !values.contains(value)),
            Test::NotEqual(other) => value != Some(other),
            Test::Above(limit) => number().is_some_and(|number| number > *limit),
            Test::Below(limit) => number().is_some_and(|number| number < *limit),
        }
    }
}

impl Selector {
    /// Parses what a list request takes.
    pub(crate) fn parse(text: &str) -> Result<Self, SelectorError> {
        let mut tokens = tokens(text);
        let mut requirements = Vec::new();
        if tokens.peek().is_none() {
            return Ok(Self(requirements));
        }
        loop {
            requirements.push(requirement(&mut tokens)?);
            match tokens.next() {
                None => return Ok(Self(requirements)),
                Some(COMMA) => {}
                other => return Err(unexpected(other, "\",\"")),
            }
        }
    }

    /// Parses the selector of a `Scale`. Scale clients convert it to a structured
    /// `LabelSelector`, which has no `!=`, `<` or `>`.
    pub(crate) fn parse_for_scale(text: &str) -> Result<Self, SelectorError> {
        let selector = Self::parse(text)?;
        for Requirement { key, test } in &selector.0 {
            match test {
                Test::NotEqual(value) => {
                    return Err(SelectorError::NotEqual {
                        key: key.clone(),
                        value: value.clone(),
                    });
                }
                Test::Above(_) | Test::Below(_) => return Err(SelectorError::Comparison),
                _ => {}
            }
        }
        Ok(selector)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn matches(&self, labels: &Labels) -> bool {
        self.0
            .iter()
            .all(|requirement| requirement.is_met_by(labels))
    }

    /// The labels that every selected object carries.
    pub(crate) fn fixed_labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .filter_map(|Requirement { key, test }| match test {
                Test::In(values) if values.len() == 1 => {
                    Some((key.as_str(), values.first()?.as_str()))
                }
                _ => None,
            })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = self.0.iter().map(|Requirement { key, test }| match test {
            Test::Exists => key.clone(),
            Test::Absent => format!("!{key}"),
            Test::In(values) if values.len() == 1 => format!("{key}={}", values.concat()),
            Test::In(values) => format!("{key} in ({})", values.join(",")),
            Test::NotIn(values) => format!("{key} notin ({})", values.join(",")),
            Test::NotEqual(value) => format!("{key}!={value}"),
            Test::Above(limit) => format!("{key}>{limit}"),
            Test::Below(limit) => format!("{key}<{limit}"),
        });
        f.write_str(&words.collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests;

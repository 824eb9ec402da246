//! A read-only view of a document, be it YAML with positions or JSON from a server.

use jiff::Timestamp;
use serde_json::Value;

use crate::analysis::model::{Located, Place, Quantity, masked};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
    List,
    Map,
}

pub(crate) trait Node<'a>: Copy {
    fn shape(self) -> Shape<'a>;

    /// The value under `key`, even a null.
    fn entry(self, key: &str) -> Option<Self>;

    fn entries(self) -> Vec<(&'a str, Self)>;

    /// The number of entries of a mapping, at most.
    fn len(self) -> usize;

    fn items(self) -> Vec<Self>;

    fn place(self) -> Place;

    /// The place of the key that the value stands under.
    fn key_place(self) -> Place;

    /// A scalar as its file has it: `1.10`, or `yes`.
    fn spelling(self) -> Option<&'a str>;

    /// The value under `key`. To Kubernetes a null is as good as absent.
    fn get(self, key: &str) -> Option<Self> {
        self.entry(key).filter(|value| value.shape() != Shape::Null)
    }

    fn at(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |here, key| here.get(key))
    }

    fn text(self) -> Option<&'a str> {
        match self.shape() {
            Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Its text, if that has yet to be filled in.
    fn placeholder(self) -> Option<&'a str> {
        self.text().filter(|text| is_placeholder(text))
    }

    fn number(self) -> Option<f64> {
        match self.shape() {
            Shape::Integer(number) => Some(number as f64),
            Shape::Float(number) => Some(number),
            _ => None,
        }
    }

    /// A whole number. `2.0` is one too: it is `2` by the time the API server sees it.
    fn integer(self) -> Option<i64> {
        match self.shape() {
            Shape::Integer(number) => Some(number),
            Shape::Float(number) if number.fract() == 0.0 => Some(number as i64),
            _ => None,
        }
    }

    /// A number of replicas, pods or seconds, as the API's 32 bits hold it.
    fn count_at(self, keys: &[&str]) -> Option<i64> {
        self.at(keys)?
            .integer()
            .filter(|count| (0..=i32::MAX.into()).contains(count))
    }

    fn quantity(self) -> Option<Quantity> {
        match self.shape() {
            Shape::Text(text) => Quantity::parse(text),
            _ => Quantity::parse(&self.number()?.to_string()),
        }
    }

    fn time_at(self, keys: &[&str]) -> Option<Timestamp> {
        self.text_at(keys)?.parse().ok()
    }

    /// The condition of this type in its status.
    fn condition(self, kind: &str) -> Option<Self> {
        let mut conditions = self.items_at(&["status", "conditions"]).into_iter();
        conditions.find(|condition| condition.text_at(&["type"]) == Some(kind))
    }

    fn text_at(self, keys: &[&str]) -> Option<&'a str> {
        self.at(keys)?.text()
    }

    fn string_at(self, keys: &[&str]) -> String {
        self.text_at(keys).unwrap_or_default().to_owned()
    }

    /// The `message` of a condition, an event or an error, which may quote anything.
    fn message(self) -> String {
        masked(self.text_at(&["message"]).unwrap_or_default()).into_owned()
    }

    fn items_at(self, keys: &[&str]) -> Vec<Self> {
        self.at(keys).map(Self::items).unwrap_or_default()
    }

    fn entries_at(self, keys: &[&str]) -> Vec<(&'a str, Self)> {
        self.at(keys).map(Self::entries).unwrap_or_default()
    }

    fn strings_at(self, keys: &[&str]) -> Vec<String> {
        self.items_at(keys)
            .into_iter()
            .filter_map(Self::text)
            .map(str::to_owned)
            .collect()
    }

    fn is_true(self, key: &str) -> bool {
        self.get(key)
            .is_some_and(|value| value.shape() == Shape::Bool(true))
    }

    fn located<T>(self, value: T) -> Located<T> {
        Located {
            value,
            at: self.place(),
        }
    }

    fn to_json(self) -> Value {
        match self.shape() {
            Shape::Null => Value::Null,
            Shape::Bool(value) => value.into(),
            Shape::Integer(value) => value.into(),
            Shape::Float(value) if value.fract() == 0.0 && value.abs() < 1e15 => {
                (value as i64).into()
            }
            Shape::Float(value) => value.into(),
            Shape::Text(value) => value.into(),
            Shape::List => self.items().into_iter().map(Self::to_json).collect(),
            Shape::Map => self
                .entries()
                .into_iter()
                .map(|(key, value)| (key.to_owned(), value.to_json()))
                .collect(),
        }
    }
}

/// Whether Helm, ytt, an OpenShift Template, Flux or kustomize has yet to fill in the text.
pub(crate) fn is_placeholder(text: &str) -> bool {
    text.starts_with("#@ ")
        || ["{{", "${", "$("]
            .iter()
            .any(|opening| text.contains(opening))
}

impl<'a> Node<'a> for &'a Value {
    fn shape(self) -> Shape<'a> {
        match self {
            Value::Null => Shape::Null,
            Value::Bool(value) => Shape::Bool(*value),
            Value::Number(number) => match number.as_i64() {
                Some(whole) => Shape::Integer(whole),
                None => Shape::Float(number.as_f64().unwrap_or(f64::NAN)),
            },
            Value::String(text) => Shape::Text(text),
            Value::Array(_) => Shape::List,
            Value::Object(_) => Shape::Map,
        }
    }

    fn entry(self, key: &str) -> Option<Self> {
        self.as_object()?.get(key)
    }

    fn entries(self) -> Vec<(&'a str, Self)> {
        self.as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.as_str(), value))
            .collect()
    }

    fn len(self) -> usize {
        self.as_object().map_or(0, serde_json::Map::len)
    }

    fn items(self) -> Vec<Self> {
        self.as_array().into_iter().flatten().collect()
    }

    fn place(self) -> Place {
        None
    }

    fn key_place(self) -> Place {
        None
    }

    fn spelling(self) -> Option<&'a str> {
        self.as_str()
    }

    // What a server holds has been rendered, whatever it looks like.
    fn placeholder(self) -> Option<&'a str> {
        None
    }
}

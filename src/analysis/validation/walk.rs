//! Holds a manifest against the table of its kind: its keys, their types and their ranges.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::entry::{Entry, Judge};
use super::types::{Field, Type};
use super::unknown::unknown_key;
use crate::analysis::decode::{Node, Shape};
use crate::analysis::model::{Defect, Releases, closest, folded, names_a_secret};

const UNSUPPORTED: &str = "Unsupported value";

/// How the API server knows a kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Served {
    /// As a Go type, in which an empty string or a zero is a field that is not set.
    BuiltIn,
    /// By the CRD of an add-on, of which a cluster may have another release.
    ByCrd,
}

pub(super) struct Walk<'a, N> {
    pub(super) root: Entry<'a, N>,
    pub(super) table: Type,
    pub(super) served: Served,
    /// Keys and types. The API server looks no further than these.
    pub(super) of_form: Vec<Defect>,
    pub(super) of_values: Vec<Defect>,
}

fn is_quantity(text: &str) -> bool {
    static QUANTITY: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$")
            .ok()
    });
    QUANTITY.as_ref().is_none_or(|it| it.is_match(text.trim()))
}

impl<'a, N: Node<'a>> Walk<'a, N> {
    pub(super) fn visit(&mut self, entry: &Entry<'a, N>, expected: Type) {
        let fits_32_bits = |it: i64| i32::try_from(it).is_ok();
        match (expected, entry.shape()) {
            (Type::OneOf(words), Shape::Text(word)) => self.word(entry, word, words, UNSUPPORTED),
            (Type::Any, _) | (Type::Bool, Shape::Bool(_)) => {}
            (Type::Text | Type::IntOrString, Shape::Text(_)) => {}
            (Type::Quantity, Shape::Text(text)) if is_quantity(text) => {}
            // The schema of a CRD has a quantity as an integer or a string.
            (Type::Quantity, Shape::Float(_)) if self.served == Served::BuiltIn => {}
            (Type::Quantity, _) if entry.integer().is_some() => {}
            (Type::IntOrString, _) if entry.integer().is_some_and(fits_32_bits) => {}
            (Type::Integer(least, most), _) if entry.integer().is_some_and(fits_32_bits) => {
                self.number(entry, least, most);
            }
            (Type::List(member), Shape::List) => {
                let members = entry.members();
                members.iter().for_each(|it| self.member(it, *member));
            }
            (Type::Map(value), Shape::Map) => {
                let set = entry.fields().filter(|(_, it)| it.shape() != Shape::Null);
                set.for_each(|(_, it)| self.visit(&it, *value));
            }
            (Type::Object(fields), Shape::Map) => self.object(entry, fields),
            _ if entry.is_unfilled() => {}
            _ => self.of_form.push(self.wrong_type(entry, expected)),
        }
    }

    /// Go makes an empty value of a null in a list.
    fn member(&mut self, member: &Entry<'a, N>, expected: Type) {
        match (member.shape(), self.served) {
            (Shape::Null, Served::BuiltIn) => self.object(member, expected.fields()),
            _ => self.visit(member, expected),
        }
    }

    fn object(&mut self, entry: &Entry<'a, N>, fields: &'static [Field]) {
        for (key, value) in entry.fields() {
            let Some(field) = fields.iter().find(|it| it.name == key) else {
                let unknown = unknown_key(self, entry, fields, key, &value);
                self.of_form.push(unknown);
                continue;
            };
            if value.shape() == Shape::Null {
                continue;
            }
            if let Some(since) = field.since.filter(|_| self.served == Served::BuiltIn) {
                let path = value.path();
                let message = format!("{path} is a field only from Kubernetes {since} on");
                let words = format!("unknown field \"{path}\"");
                let defect = value.refused(message, Judge::Strict, &words).at_key(&value);
                self.of_form.push(
                    defect
                        .help("leave it out for older clusters")
                        .in_releases(Releases::Before(since)),
                );
            }
            match (field.of, value.shape(), field.words) {
                (Type::OneOf(words), Shape::Text(word), Some(said)) => {
                    self.word(&value, word, words, said)
                }
                _ => self.visit(&value, field.of),
            }
        }
        for field in fields.iter().filter(|it| it.is_required) {
            let is_unset = entry.get(field.name).is_none_or(|it| {
                self.served == Served::BuiltIn
                    && matches!((field.of, it.shape()), (Type::Text, Shape::Text("")))
            });
            if is_unset {
                self.of_values.push(self.unset(entry, field));
            }
        }
    }

    fn unset(&self, holder: &Entry<'a, N>, field: &Field) -> Defect {
        let words = match (self.served, field.of) {
            (Served::BuiltIn, Type::Integer(..)) => "Invalid value",
            (Served::BuiltIn, Type::OneOf(_)) => UNSUPPORTED,
            _ => "Required value",
        };
        let needed = field.of.fields().iter().filter(|it| it.is_required);
        let needed = Vec::from_iter(needed.map(|it| it.name));
        let form = match field.of {
            Type::OneOf(words) => format!(" to one of {}", words.join(", ")),
            Type::Object(_) if !needed.is_empty() => format!(", with its {}", needed.join(" and ")),
            _ => String::new(),
        };
        let defect = holder.lacks(field.name, Judge::ApiServer, field.words.unwrap_or(words));
        defect.help(format!("set {}{form}", field.name))
    }

    fn word(
        &mut self,
        entry: &Entry<'a, N>,
        word: &str,
        words: &'static [&'static str],
        said: &str,
    ) {
        let meant = closest(word, words.iter().copied());
        if words.contains(&word) || meant.is_none() && entry.is_unfilled() {
            return;
        }
        let why = format!("which is none of {}", words.join(", "));
        let defect = entry.invalid(&why, said);
        self.of_values.push(match meant {
            // `Min` is as close to `Max` as a slip would be.
            Some(meant) if word.len() > 3 || folded(word) == folded(meant) => defect
                .help(format!("write {meant}"))
                .fixed_by([entry.becoming(meant)]),
            _ if self.served == Served::ByCrd && !word.is_empty() => defect
                .help("write one of those, unless your release of its CRD has more")
                .likely(),
            _ => defect.help("write one of those"),
        });
    }

    fn number(&mut self, entry: &Entry<'a, N>, least: i64, most: i64) {
        let (why, help) = match entry.integer() {
            Some(number) if number < least => ("below the least", format!("{least} or more")),
            Some(number) if number > most => ("above the most", format!("{most} or less")),
            _ => return,
        };
        let defect = entry.invalid(&format!("{why} that is allowed"), "Invalid value");
        let defect = defect.help(format!("write {help}"));
        self.of_values.push(match entry.integer() > Some(most) {
            true => defect
                .fixed_by([entry.becoming(most)])
                .at_a_cost("which is less than was asked for"),
            false => defect,
        });
    }

    fn wrong_type(&self, entry: &Entry<'a, N>, expected: Type) -> Defect {
        let meant: Option<Value> = match (expected, entry.shape()) {
            (Type::Integer(..), Shape::Text(text)) => {
                let digits = text.trim().trim_end_matches(['%', 's']);
                digits.parse::<i32>().ok().map(Value::from)
            }
            (Type::Bool, Shape::Text(text)) => text.parse::<bool>().ok().map(Value::from),
            (Type::OneOf(words), Shape::Bool(false)) if words.contains(&"Off") => {
                Some("Off".into())
            }
            (Type::Text | Type::Quantity, Shape::Integer(_) | Shape::Float(_) | Shape::Bool(_)) => {
                let is_a_flag = matches!(entry.shape(), Shape::Bool(_));
                let may_be_quoted = !is_a_flag || matches!(expected, Type::Text);
                entry.spelling().filter(|_| may_be_quoted).map(Value::from)
            }
            _ => None,
        };
        // A chart may have put a password of digits there.
        let is_secret = names_a_secret(&entry.path().split_last().1);
        let found = match (entry.shape(), entry.spelling()) {
            (Shape::Integer(_) | Shape::Float(_), _) if is_secret => "a number".to_owned(),
            (Shape::Text(_), _) => format!("the string {}", entry.shown()),
            (Shape::Integer(_) | Shape::Float(_), Some(text)) => format!("the number {text}"),
            (Shape::Bool(value), Some(text)) if text != value.to_string() => {
                format!("{text} with no quotes, which YAML reads as {value}")
            }
            _ => entry.shown(),
        };
        let words = match (self.served, expected) {
            (Served::BuiltIn, Type::Quantity) => "cannot be handled as a HorizontalPodAutoscaler",
            (Served::BuiltIn, _) => "cannot unmarshal",
            (Served::ByCrd, _) if !entry.entries().is_empty() => "unknown field",
            (Served::ByCrd, _) => expected.in_a_schema(),
        };
        let wanted = expected.described();
        let message = format!("{} is {found}, and must be {wanted}", entry.path());
        let defect = entry.refused(message, Judge::ApiServer, words);
        match (meant, expected) {
            (Some(meant), _) if is_secret => defect
                .help("put it in quotes")
                .fixed_by([entry.becoming(meant)]),
            (Some(meant), _) => {
                let quotes = if meant.is_string() { "with" } else { "with no" };
                defect
                    .help(format!("write {meant}, {quotes} quotes"))
                    .fixed_by([entry.becoming(meant)])
            }
            (None, Type::List(_)) if entry.shape() == Shape::Map => {
                defect.help("start each of its items with a dash")
            }
            (None, Type::Object(_) | Type::Map(_)) if entry.shape() == Shape::List => {
                defect.help("write its keys with no dash before them")
            }
            (None, _) => defect.help(format!("write {wanted}")),
        }
    }
}

//! The fields that a kind has, as a table.

use crate::analysis::decode::Shape;
use crate::analysis::model::KubeVersion;

#[derive(Clone, Copy)]
pub(crate) enum Type {
    /// Not looked into.
    Any,
    Text,
    OneOf(&'static [&'static str]),
    /// A whole number from one end to the other.
    Integer(i64, i64),
    Bool,
    Quantity,
    IntOrString,
    List(&'static Type),
    /// With keys of the author's choice.
    Map(&'static Type),
    Object(&'static [Field]),
}

#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(super) name: &'static str,
    pub(super) of: Type,
    pub(super) is_required: bool,
    /// The first release that has it, if some do not.
    pub(super) since: Option<KubeVersion>,
    /// What the API server says of a wrong value or none, where it has words of its own for that.
    pub(super) words: Option<&'static str>,
}

pub(crate) const fn field(name: &'static str, of: Type) -> Field {
    Field {
        name,
        of,
        is_required: false,
        since: None,
        words: None,
    }
}

pub(crate) const fn required(name: &'static str, of: Type) -> Field {
    Field {
        is_required: true,
        ..field(name, of)
    }
}

impl Field {
    pub(crate) const fn since(self, minor: u16) -> Self {
        let since = Some(KubeVersion(minor));
        Self { since, ..self }
    }

    pub(crate) const fn refused_with(self, words: &'static str) -> Self {
        let words = Some(words);
        Self { words, ..self }
    }
}

pub(crate) const INT32: Type = at_least(i32::MIN as i64);
pub(crate) const STRINGS: Type = Type::Map(&Type::Text);

pub(crate) const fn at_least(least: i64) -> Type {
    Type::Integer(least, i32::MAX as i64)
}

impl Type {
    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> {
        self.fields().iter().map(|field| field.name)
    }

    pub(super) fn fields(self) -> &'static [Field] {
        match self {
            Self::Object(fields) => fields,
            _ => &[],
        }
    }

    /// What the API server says of another type in a custom object.
    pub(super) fn in_a_schema(self) -> &'static str {
        match self {
            Self::Text | Self::OneOf(_) => "must be of type string",
            Self::Integer(..) => "must be of type integer",
            Self::Bool => "must be of type boolean",
            Self::List(_) => "must be of type array",
            Self::Map(_) | Self::Object(_) => "must be of type object",
            Self::Any | Self::Quantity | Self::IntOrString => "Invalid value",
        }
    }

    /// What a value of it is, in a sentence.
    pub(super) fn described(self) -> &'static str {
        match self {
            Self::Any => "anything",
            Self::Text | Self::OneOf(_) => "a string",
            Self::Integer(..) => "a whole number",
            Self::Bool => "true or false",
            Self::Quantity => "a quantity such as 500m or 1Gi",
            Self::IntOrString => "a whole number or a percentage",
            Self::List(_) => "a list",
            Self::Map(_) | Self::Object(_) => "a mapping",
        }
    }

    /// Whether it is a mapping, a list or a scalar as a value of this shape is.
    fn may_hold(self, shape: Shape<'_>) -> bool {
        match (self, shape) {
            (Self::Any, _) | (_, Shape::Null) => true,
            (Self::Object(_) | Self::Map(_), shape) => shape == Shape::Map,
            (Self::List(_), shape) => shape == Shape::List,
            (_, shape) => !matches!(shape, Shape::Map | Shape::List),
        }
    }

    /// The ways to each field of this name that may hold such a value. A list on the way is `None`.
    pub(super) fn homes_of(self, name: &str, shape: Shape<'_>) -> Vec<Vec<Option<&'static str>>> {
        let under = |step, homes: Vec<Vec<_>>| {
            homes
                .into_iter()
                .map(move |home| [vec![step], home].concat())
        };
        match self {
            Self::List(member) => under(None, member.homes_of(name, shape)).collect(),
            _ => {
                let homes = self.fields().iter().flat_map(|field| {
                    let own = (field.name == name && field.of.may_hold(shape)).then(Vec::new);
                    own.into_iter()
                        .chain(under(Some(field.name), field.of.homes_of(name, shape)))
                });
                homes.collect()
            }
        }
    }
}

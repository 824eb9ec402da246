//! A CRD's schema outside its lists, and the walk that follows the API server's pruning.

use std::fmt;
use std::sync::LazyLock;

use serde_json::Value;

use super::Bounds;
use super::{FieldPath, Scalar, ScalePath};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum SchemaType {
    /// No `type`: any value passes.
    #[default]
    Any,
    Object,
    Array,
    String,
    Integer,
    Number,
    Boolean,
    IntOrString,
    /// A `type` that OpenAPI does not have, such as `int`.
    Unknown,
}

impl SchemaType {
    /// Whether a field of this type can hold what `scale_path` carries.
    pub(crate) fn carries(self, scale_path: ScalePath) -> bool {
        match self {
            Self::Any | Self::IntOrString => true,
            Self::Integer | Self::Number => scale_path != ScalePath::Selector,
            Self::String => scale_path == ScalePath::Selector,
            Self::Object | Self::Array | Self::Boolean | Self::Unknown => false,
        }
    }

    fn has_fields(self) -> bool {
        matches!(self, Self::Any | Self::Object)
    }
}

impl fmt::Display for SchemaType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "untyped",
            Self::Object => "an object",
            Self::Array => "a list",
            Self::String => "a string",
            Self::Integer => "an integer",
            Self::Number => "a number",
            Self::Boolean => "a boolean",
            Self::IntOrString => "an int-or-string",
            Self::Unknown => "of an unknown type",
        })
    }
}

/// `additionalProperties`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Additional {
    #[default]
    Unset,
    Allowed,
    Forbidden,
    Schema(Box<Schema>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Schema {
    pub(crate) kind: SchemaType,
    pub(crate) properties: Vec<(Box<str>, Schema)>,
    pub(crate) additional: Additional,
    /// `x-kubernetes-preserve-unknown-fields`.
    pub(crate) keeps_unknown: bool,
    /// `x-kubernetes-embedded-resource`.
    pub(crate) embedded: bool,
    /// Whether its parent lists it under `required`.
    pub(crate) required: bool,
    /// Whether a null is kept. Otherwise it is dropped before defaulting.
    pub(crate) nullable: bool,
    pub(crate) default: Option<Box<Value>>,
    pub(crate) bounds: Option<Box<Bounds>>,
}

/// Where a scale path ends up in a schema. `segment` counts from 0.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reach<'s> {
    Field(&'s Schema),
    /// Undeclared, but kept because unknown fields are.
    Open,
    /// Undeclared, so the API server drops it.
    Pruned {
        segment: usize,
    },
    /// A list or scalar stands at `segment`, where the path needs an object.
    Blocked {
        segment: usize,
        found: SchemaType,
    },
    /// `additionalProperties: false` makes the API server refuse the key.
    Forbidden {
        segment: usize,
    },
}

/// What an embedded resource keeps without declaring it, as far as a path can use it.
static EMBEDDED: LazyLock<Schema> = LazyLock::new(|| {
    let of = |kind| Schema {
        kind,
        ..Schema::default()
    };
    let strings = Schema {
        additional: Additional::Schema(Box::new(of(SchemaType::String))),
        ..of(SchemaType::Object)
    };
    let metadata = Schema {
        properties: vec![
            ("name".into(), of(SchemaType::String)),
            ("labels".into(), strings.clone()),
            ("annotations".into(), strings),
        ],
        ..of(SchemaType::Object)
    };
    Schema {
        properties: vec![("metadata".into(), metadata)],
        ..of(SchemaType::Object)
    }
});

impl Schema {
    pub(crate) fn property(&self, name: &str) -> Option<&Self> {
        self.properties
            .iter()
            .find(|(key, _)| **key == *name)
            .map(|(_, schema)| schema)
    }

    /// The schema of the value under `key`, whether a declared field or an entry of a map.
    pub(crate) fn child(&self, key: &str) -> Option<&Self> {
        let embedded = self.embedded.then(|| EMBEDDED.property(key)).flatten();
        embedded
            .or_else(|| self.property(key))
            .or(match &self.additional {
                Additional::Schema(values) => Some(values),
                _ => None,
            })
    }

    /// Follows `path` from the root. `prunes` is false for legacy CRDs, which keep everything.
    pub(crate) fn walk(&self, path: &FieldPath, prunes: bool) -> Reach<'_> {
        let segments = path.segments();
        let mut here = self;
        for (segment, key) in segments.iter().enumerate() {
            if !here.kind.has_fields() {
                return Reach::Blocked {
                    segment: segment.saturating_sub(1),
                    found: here.kind,
                };
            }
            here = match (here.child(key), &here.additional) {
                (Some(child), _) => child,
                (None, Additional::Forbidden) => return Reach::Forbidden { segment },
                // The key itself is kept, and its value is pruned against no schema at all.
                (None, Additional::Allowed) if prunes && segment + 1 < segments.len() => {
                    return Reach::Pruned {
                        segment: segment + 1,
                    };
                }
                (None, Additional::Allowed) => return Reach::Open,
                (None, _) if here.keeps_unknown || !prunes => return Reach::Open,
                (None, _) => return Reach::Pruned { segment },
            };
        }
        Reach::Field(here)
    }

    /// The schemas of the path's segments, as far as they are declared.
    pub(crate) fn along<'s>(&'s self, path: &FieldPath) -> Vec<&'s Self> {
        let descend = |here: &mut &'s Self, key: &str| {
            *here = here.child(key)?;
            Some(*here)
        };
        path.segments().into_iter().scan(self, descend).collect()
    }

    /// What defaulting puts at `path` in an object that has only its first `present` segments.
    pub(crate) fn default_at(&self, path: &FieldPath, present: usize) -> Option<Scalar> {
        let schemas = self.along(path);
        let mut value: Option<&Value> = None;
        for (index, key) in path.segments().into_iter().enumerate().skip(present) {
            let inherited = value
                .and_then(|parent| parent.get(key))
                .filter(|v| !v.is_null());
            // A map's entries are never made up; only declared fields are.
            let parent = index
                .checked_sub(1)
                .map_or(Some(self), |i| schemas.get(i).copied());
            let own = parent.and_then(|parent| parent.property(key)?.default.as_deref());
            value = Some(inherited.or(own)?);
        }
        value.map(Scalar::of_json)
    }

    /// Whether the API server stores an object that has nothing at `path`.
    pub(crate) fn may_omit(&self, path: &FieldPath) -> bool {
        let schemas = self.along(path);
        (0..path.segments().len()).any(|present| {
            let optional = schemas.get(present).is_none_or(|schema| !schema.required);
            optional && self.default_at(path, present).is_none()
        })
    }

    /// Why the API server refuses a v1 CRD that has this node, if it does.
    pub(crate) fn structural_flaw(&self) -> Option<&'static str> {
        let is_map = matches!(
            self.additional,
            Additional::Schema(_) | Additional::Forbidden
        );
        match self.kind {
            SchemaType::Unknown => Some("has a type that OpenAPI does not know"),
            SchemaType::Any if !self.keeps_unknown => Some("has no type"),
            _ if is_map && !self.properties.is_empty() => {
                Some("has both properties and additionalProperties")
            }
            _ => None,
        }
    }
}

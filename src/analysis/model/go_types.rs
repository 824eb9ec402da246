//! The types of a Go package, and the walk that follows controller-gen through them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Location;

#[derive(Debug, Default)]
pub(crate) struct GoTypes {
    by_name: HashMap<String, GoType>,
    /// By the name of their receiver's type.
    methods: HashMap<String, Vec<String>>,
}

#[derive(Debug)]
pub(crate) enum GoType {
    Struct(Struct),
    /// An alias, or a type that is defined as another. That one is as written, such as `*Base`.
    Like {
        other: String,
        is_open: bool,
    },
    /// It does not parse, or several files declare it under different build tags.
    Unclear,
}

#[derive(Debug)]
pub(crate) struct Struct {
    pub(crate) name: String,
    pub(crate) fields: Vec<StructField>,
    /// Whether a marker keeps unknown fields in it, or gives it another schema.
    pub(crate) is_open: bool,
    /// Its closing brace.
    pub(crate) end: Arc<Location>,
    /// The same, in bytes within its file.
    pub(crate) end_offset: usize,
}

#[derive(Debug)]
pub(crate) struct StructField {
    pub(crate) name: String,
    /// Its name in JSON. Empty if its own fields are inlined.
    pub(crate) key: String,
    /// As it is written, such as `*int32`.
    pub(crate) type_name: String,
    /// Whether its tag has `omitempty` or `omitzero`.
    pub(crate) omits_zero: bool,
    /// As for a [`Struct`].
    pub(crate) is_open: bool,
    pub(crate) at: Arc<Location>,
}

/// Where a path ends up in the types. `segment` counts from 0.
#[derive(Clone, Copy, Debug)]
pub(crate) enum GoReach<'t> {
    Field(&'t StructField),
    /// The struct shows no field for this segment.
    Missing {
        parent: &'t Struct,
        segment: usize,
        /// False if it inlines a type that cannot be seen, or a marker opens it.
        is_certain: bool,
    },
    /// It leads into a map, a type of another package, or anything else that is no struct here.
    Unseen,
}

/// A struct with all that it inlines.
struct Flattened<'t> {
    fields: Vec<&'t StructField>,
    /// Whether those are all that its schema keeps.
    is_complete: bool,
}

impl GoTypes {
    pub(crate) fn declare(&mut self, name: String, declared: GoType) {
        self.by_name
            .entry(name)
            .and_modify(|earlier| *earlier = GoType::Unclear)
            .or_insert(declared);
    }

    pub(crate) fn add_method(&mut self, receiver: String, name: String) {
        self.methods.entry(receiver).or_default().push(name);
    }

    /// Follows JSON keys from the type called `root`.
    pub(crate) fn walk(&self, root: &str, keys: &[&str]) -> GoReach<'_> {
        let (mut type_name, mut is_open, mut reach) = (root, false, GoReach::Unseen);
        for (segment, key) in keys.iter().enumerate() {
            let Some((parent, is_opened)) = self.struct_of(type_name) else {
                return GoReach::Unseen;
            };
            let all = self.flattened(parent);
            let Some(field) = all.fields.into_iter().find(|field| field.key == *key) else {
                return GoReach::Missing {
                    parent,
                    segment,
                    is_certain: all.is_complete && !is_open && !is_opened,
                };
            };
            (type_name, is_open, reach) = (&field.type_name, field.is_open, GoReach::Field(field));
        }
        reach
    }

    /// Whether a new field of this name would clash with a field or a method, or hide one.
    pub(crate) fn is_taken(&self, parent: &Struct, name: &str) -> bool {
        let fields = self.flattened(parent).fields;
        let inlined = fields.iter().filter(|field| field.key.is_empty());
        let mut methods = inlined
            .map(|field| field.type_name.trim_start_matches('*'))
            .chain([&*parent.name])
            .filter_map(|receiver| self.methods.get(receiver))
            .flatten();
        fields.iter().any(|field| field.name == name) || methods.any(|method| method == name)
    }

    /// The struct behind a type, and whether a marker on the way there opens it.
    fn struct_of(&self, type_name: &str) -> Option<(&Struct, bool)> {
        let (mut name, mut is_opened) = (type_name, false);
        // Types can name each other in a ring.
        for _ in 0..self.by_name.len() {
            match self.by_name.get(name.trim_start_matches('*'))? {
                GoType::Struct(found) => return Some((found, is_opened || found.is_open)),
                GoType::Like { other, is_open } => {
                    (name, is_opened) = (other, is_opened || *is_open)
                }
                GoType::Unclear => return None,
            }
        }
        None
    }

    /// The outer fields come first, as they hide inner ones.
    fn flattened<'t>(&'t self, outer: &'t Struct) -> Flattened<'t> {
        let (mut fields, mut is_complete) = (Vec::from_iter(&outer.fields), true);
        let (mut seen, mut done) = (HashSet::from([&outer.name]), 0);
        while let Some(&field) = fields.get(done) {
            done += 1;
            // Every root type inlines TypeMeta, which has only `kind` and `apiVersion`.
            if !field.key.is_empty() || field.type_name.ends_with(".TypeMeta") {
                continue;
            }
            let Some((inner, is_opened)) = self.struct_of(&field.type_name) else {
                is_complete = false;
                continue;
            };
            is_complete &= !is_opened && !field.is_open;
            if seen.insert(&inner.name) {
                fields.extend(&inner.fields);
            }
        }
        Flattened {
            fields,
            is_complete,
        }
    }
}

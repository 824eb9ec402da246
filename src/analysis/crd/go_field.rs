//! The Go field that a scale path needs.

use std::fmt;

use crate::analysis::model::{FieldPath, GoReach, Marker, ScalePath, Struct};

/// It prints as its declaration.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct GoField {
    pub(crate) name: String,
    key: String,
    pub(crate) scale_path: ScalePath,
}

impl GoField {
    pub(crate) fn new(path: &FieldPath, scale_path: ScalePath) -> Self {
        Self {
            name: exported(path.last()),
            key: path.last().to_owned(),
            scale_path,
        }
    }

    /// A count is one, so that 0 is not left out when the controller writes the object.
    pub(crate) fn is_pointer(&self) -> bool {
        self.scale_path != ScalePath::Selector
    }
}

impl fmt::Display for GoField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, key, .. } = self;
        let type_name = if self.is_pointer() {
            "*int32"
        } else {
            "string"
        };
        write!(f, "{name} {type_name} `json:\"{key},omitempty\"`")
    }
}

/// A field that a struct does not show. It prints as what to do about that.
#[derive(Clone, Debug)]
pub(crate) struct MissingField<'m> {
    pub(crate) parent: &'m Struct,
    /// The path as far as the first key that has no field.
    pub(crate) path: FieldPath,
    /// The one at the end of the whole path.
    pub(crate) field: GoField,
    /// False if the field may come from a type that cannot be seen.
    pub(crate) is_certain: bool,
    /// Whether `field` belongs in `parent` itself, with no struct missing between them.
    is_direct: bool,
    /// Whether its usual name is taken, perhaps by the field that was meant.
    is_renamed: bool,
}

impl MissingField<'_> {
    /// Whether adding it leaves the author nothing to choose.
    pub(crate) fn is_plain(&self) -> bool {
        let is_a_name = self.field.name.starts_with(char::is_uppercase);
        self.is_direct && !self.is_renamed && is_a_name
    }
}

impl fmt::Display for MissingField<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parent, field) = (&self.parent.name, &self.field);
        match self.is_direct {
            true => write!(f, "add to {parent}: {field}"),
            false => write!(
                f,
                "add to {parent} a struct for {}, and at the end of the path: {field}",
                self.path
            ),
        }
    }
}

impl Marker {
    /// `None` if the path has its field, leads out of sight, or is none that a field could serve.
    pub(crate) fn missing_field(
        &self,
        path: &FieldPath,
        scale_path: ScalePath,
    ) -> Option<MissingField<'_>> {
        if !path.is_accepted_as(scale_path) || path.odd_notation().is_some() {
            return None;
        }
        let GoReach::Missing {
            parent,
            segment,
            is_certain,
        } = self.reach(path)
        else {
            return None;
        };
        let mut field = GoField::new(path, scale_path);
        let is_direct = segment + 1 == path.segments().len();
        let is_renamed = is_direct && self.types.is_taken(parent, &field.name);
        if is_renamed {
            field.name.insert_str(0, "Scale");
        }
        Some(MissingField {
            parent,
            path: path.through(segment),
            field,
            is_certain,
            is_direct,
            is_renamed,
        })
    }

    /// The field that its own path names, and that its type certainly lacks.
    pub(crate) fn lacks(&self, scale_path: ScalePath) -> Option<MissingField<'_>> {
        self.missing_field(&self.path(scale_path)?.path, scale_path)
            .filter(|missing| missing.is_certain)
    }
}

/// The Go name for a JSON key: `PodSelector` for `podSelector` or `pod_selector`.
pub(crate) fn exported(key: &str) -> String {
    let words = key.split(|letter: char| !letter.is_alphanumeric());
    words
        .flat_map(|word| {
            let mut letters = word.chars();
            let initial = letters.next().into_iter().flat_map(char::to_uppercase);
            initial.chain(letters)
        })
        .collect()
}

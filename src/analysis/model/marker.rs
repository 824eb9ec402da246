//! The place in an operator's source from which a version of a CRD is generated.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use super::{Crd, FieldPath, GroupKind, Location, PerPath, ScalePath, Version};

/// The tool that writes a CRD, and would overwrite an edit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Generator {
    ControllerGen,
    KubeRs,
}

/// A type that a CRD is generated from, with its `+kubebuilder:subresource:scale` marker or its
/// `#[kube(scale(...))]` attribute.
#[derive(Clone, Debug)]
pub(crate) struct Marker {
    pub(crate) generator: Generator,
    /// `None` where the package does not say.
    pub(crate) group: Option<String>,
    pub(crate) version: String,
    pub(crate) kind: String,
    /// The marker, or the name of a type that has none.
    pub(crate) at: Arc<Location>,
    /// `None` for a type with no marker.
    pub(crate) paths: Option<PerPath<Option<MarkedPath>>>,
    /// Those of its Go package.
    pub(crate) structs: Arc<Structs>,
    /// "run `make manifests`"
    pub(crate) regenerate: String,
    /// False if it was found above the paths that the user gave.
    pub(crate) is_given: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct MarkedPath {
    pub(crate) path: FieldPath,
    pub(crate) at: Arc<Location>,
    /// Within its file.
    pub(crate) bytes: Range<usize>,
}

pub(crate) type Structs = HashMap<String, Struct>;

#[derive(Clone, Debug)]
pub(crate) struct Struct {
    pub(crate) name: String,
    pub(crate) fields: Vec<StructField>,
    /// Its closing brace.
    pub(crate) end: Arc<Location>,
}

#[derive(Clone, Debug)]
pub(crate) struct StructField {
    pub(crate) name: String,
    /// Its name in JSON. Empty if its own fields are inlined.
    pub(crate) key: String,
    /// As it is written, such as `*int32`.
    pub(crate) type_name: String,
    /// Whether its tag has `omitempty` or `omitzero`.
    pub(crate) omits_zero: bool,
    pub(crate) at: Arc<Location>,
}

impl Marker {
    pub(crate) fn is_of(&self, kind: &GroupKind) -> bool {
        self.kind == kind.kind && self.group.as_ref().is_none_or(|group| *group == kind.group)
    }

    /// Of several that may stand behind a version, the one that is nearest to the CRD's file.
    pub(crate) fn behind<'m>(
        markers: &'m [Self],
        crd: &Crd,
        version: &Version,
    ) -> Option<&'m Self> {
        let file = crd.meta.origin.file_name()?;
        let nearness = |marker: &Self| {
            let steps = marker.at.file.split('/').zip(file.split('/'));
            steps.take_while(|(own, its)| own == its).count()
        };
        let own = markers
            .iter()
            .filter(|it| it.is_of(&crd.kind) && it.version == version.name);
        own.max_by_key(|it| (it.group.is_some(), nearness(it), it.paths.is_some()))
    }

    pub(crate) fn path(&self, scale_path: ScalePath) -> Option<&MarkedPath> {
        self.argument(scale_path).filter(|it| !it.bytes.is_empty())
    }

    /// The same, also where it is left empty.
    pub(crate) fn argument(&self, scale_path: ScalePath) -> Option<&MarkedPath> {
        self.paths.as_ref()?[scale_path].as_ref()
    }

    /// The struct that the last field of a path belongs in.
    pub(crate) fn parent_of(&self, path: &FieldPath) -> Option<&Struct> {
        let keys = path.segments();
        self.fields_along(keys.split_last()?.1).1
    }

    /// The first path that the version has otherwise.
    pub(crate) fn difference(&self, version: &Version) -> Option<ScalePath> {
        ScalePath::ALL.into_iter().find(|&scale_path| {
            self.path(scale_path).map(|it| &it.path) != version.path(scale_path).map(|it| &it.value)
        })
    }

    /// The fields that these keys lead through, as far as the package declares them, and the
    /// struct that the last one holds.
    pub(crate) fn fields_along(&self, keys: &[&str]) -> (Vec<&StructField>, Option<&Struct>) {
        let (mut fields, mut here) = (Vec::new(), self.structs.get(&self.kind));
        for key in keys {
            let field = here.and_then(|parent| self.field_of(parent, key));
            here = field.and_then(|field| self.struct_of(field));
            fields.extend(field);
        }
        (fields, here)
    }

    pub(crate) fn field_at(&self, path: &FieldPath) -> Option<&StructField> {
        let keys = path.segments();
        let (mut fields, _) = self.fields_along(&keys);
        (fields.len() == keys.len()).then(|| fields.pop())?
    }

    fn struct_of(&self, field: &StructField) -> Option<&Struct> {
        self.structs.get(field.type_name.trim_start_matches('*'))
    }

    fn field_of<'m>(&'m self, parent: &'m Struct, key: &str) -> Option<&'m StructField> {
        let mut pending = std::collections::VecDeque::from([parent]);
        // Structs can inline each other in a ring.
        for _ in 0..=self.structs.len() {
            let fields = &pending.pop_front()?.fields;
            if let Some(field) = fields.iter().find(|it| it.key == key) {
                return Some(field);
            }
            let inlined = fields.iter().filter(|it| it.key.is_empty());
            pending.extend(inlined.filter_map(|it| self.struct_of(it)));
        }
        None
    }
}

//! The place in an operator's source from which a version of a CRD is generated.

use std::ops::Range;
use std::sync::Arc;

use super::{
    Crd, FieldPath, GoReach, GoTypes, GroupKind, Location, PerPath, ScalePath, StructField, Version,
};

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
    pub(crate) types: Arc<GoTypes>,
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

    /// The first path that the version has otherwise.
    pub(crate) fn difference(&self, version: &Version) -> Option<ScalePath> {
        ScalePath::ALL.into_iter().find(|&scale_path| {
            self.path(scale_path).map(|it| &it.path) != version.path(scale_path).map(|it| &it.value)
        })
    }

    /// Where a path ends up in its Go type.
    pub(crate) fn reach(&self, path: &FieldPath) -> GoReach<'_> {
        self.types.walk(&self.kind, &path.segments())
    }

    pub(crate) fn field_at(&self, path: &FieldPath) -> Option<&StructField> {
        match self.reach(path) {
            GoReach::Field(field) => Some(field),
            _ => None,
        }
    }
}

//! A CustomResourceDefinition, as far as scaling goes.

use std::sync::Arc;

use super::{
    FieldPath, GroupKind, KeyPath, Located, Meta, PerPath, Place, ScalePath, Schema,
    version_priority,
};

pub(crate) const CRD_GROUP: &str = "apiextensions.k8s.io";
pub(crate) const CRD_KIND: &str = "CustomResourceDefinition";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Crd {
    pub(crate) meta: Meta,
    /// The kind that it defines.
    pub(crate) kind: GroupKind,
    pub(crate) plural: String,
    pub(crate) namespaced: bool,
    pub(crate) scope_at: Place,
    pub(crate) dialect: Dialect,
    /// False under `preserveUnknownFields`, the default of v1beta1.
    pub(crate) prunes: bool,
    /// Whether a webhook converts between versions; without one, fields keep their names.
    pub(crate) converts: bool,
    /// Whether controller-gen has signed it.
    pub(crate) is_generated: bool,
    pub(crate) versions: Vec<Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    V1,
    V1beta1,
    /// A Crossplane CompositeResourceDefinition, from which Crossplane makes the CRD.
    Composite,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Version {
    pub(crate) name: String,
    pub(crate) served: bool,
    pub(crate) storage: bool,
    pub(crate) at: Place,
    pub(crate) scale: Option<Scale>,
    pub(crate) has_status: bool,
    /// A keyword at the root of its schema that the API server refuses beside the status subresource.
    pub(crate) against_status: Option<&'static str>,
    pub(crate) stray_keys: Vec<StrayKey>,
    /// Read only for versions that declare scale, and for the storage version beside them.
    pub(crate) schema: Arc<Schema>,
    /// Where `subresources` stands, or would stand, in the document.
    pub(crate) subresources_key: KeyPath,
    pub(crate) schema_key: KeyPath,
}

/// The `scale:` block.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Scale {
    pub(crate) at: Place,
    pub(crate) paths: PerPath<Option<Located<FieldPath>>>,
}

/// A key in or around `scale:` that the API server does not know there, and drops.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct StrayKey {
    pub(crate) key: String,
    pub(crate) parent: KeyPath,
    pub(crate) at: Place,
    pub(crate) intent: Intent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intent {
    /// It stands in the right place, for this key, which is absent.
    Misspelt(KnownKey),
    /// It belongs somewhere else.
    Misplaced(KnownKey),
    Unclear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum KnownKey {
    Subresources,
    Scale,
    Status,
    Path(ScalePath),
}

impl KnownKey {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Subresources => "subresources",
            Self::Scale => "scale",
            Self::Status => "status",
            Self::Path(scale_path) => scale_path.key(),
        }
    }
}

impl StrayKey {
    pub(crate) fn stands_for(&self) -> Option<KnownKey> {
        match self.intent {
            Intent::Misspelt(key) | Intent::Misplaced(key) => Some(key),
            Intent::Unclear => None,
        }
    }
}

impl Version {
    pub(crate) fn path(&self, scale_path: ScalePath) -> Option<&Located<FieldPath>> {
        self.scale.as_ref()?.paths[scale_path].as_ref()
    }

    /// Whether its author meant it to scale.
    pub(crate) fn means_to_scale(&self) -> bool {
        self.scale.is_some() || !self.stray_keys.is_empty()
    }

    /// Whether a stray key is the cause of `key` being absent.
    pub(crate) fn mislaid(&self, key: KnownKey) -> bool {
        self.stray_keys
            .iter()
            .any(|stray| stray.stands_for() == Some(key))
    }
}

impl Crd {
    pub(crate) fn served(&self) -> impl Iterator<Item = &Version> {
        self.versions.iter().filter(|version| version.served)
    }

    /// The served version of highest priority, which scale clients use whatever they are told.
    pub(crate) fn preferred(&self) -> Option<&Version> {
        self.served()
            .min_by_key(|version| version_priority(&version.name))
    }

    pub(crate) fn version_index(&self, name: &str) -> Option<usize> {
        self.versions
            .iter()
            .position(|version| version.name == name)
    }

    pub(crate) fn means_to_scale(&self) -> bool {
        self.versions.iter().any(Version::means_to_scale)
    }
}

/// Something that declares scale and is no whole CRD, so that it cannot be judged.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fragment {
    pub(crate) crd: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) reason: String,
    pub(crate) at: Place,
    /// Whether a generator makes the whole CRD from it. Unlike a patch or a template, it then
    /// changes nothing about the finished copies.
    pub(crate) is_source: bool,
}

//! Which manifests are deployed together, as far as folders and kustomizations show.

use crate::analysis::lookup::Lookup;
use crate::analysis::model::{Application, Build, Meta, SourceMap};

/// Where one top kustomization puts an object. Objects with the same spot keep their relations.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Spot<'a> {
    top: &'a str,
    namespace: Option<&'a str>,
    affixes: (&'a str, &'a str),
}

impl<'a> Lookup<'a> {
    pub(crate) fn builds_of(&self, meta: &Meta) -> &'a [Build] {
        let builds = meta
            .origin
            .file_name()
            .and_then(|file| self.inventory.builds.get(file));
        builds.map(Vec::as_slice).unwrap_or_default()
    }

    pub(crate) fn spots_of(&self, meta: &'a Meta) -> impl Iterator<Item = Spot<'a>> + use<'a> {
        self.builds_of(meta).iter().map(|build| Spot {
            top: &build.top,
            namespace: build.namespace.as_deref().or(meta.namespace.as_deref()),
            affixes: (&build.prefix, &build.suffix),
        })
    }

    pub(crate) fn rendering_of(&self, meta: &Meta) -> Option<&'a SourceMap> {
        let name = meta
            .origin
            .file_name()
            .filter(|_| meta.origin.is_rendering())?;
        self.inventory
            .renderings
            .iter()
            .find(|map| *map.rendering == *name)
    }

    pub(crate) fn is_synced_by(&self, meta: &Meta, application: &Application) -> bool {
        let origin = &meta.origin;
        let own = self
            .rendering_of(meta)
            .map(|map| &*map.folder)
            .or(origin.unit());
        let mut folders = self
            .builds_of(meta)
            .iter()
            .map(|build| &*build.top)
            .chain(own);
        origin.shares_file(&application.meta.origin)
            || folders.any(|folder| application.syncs(folder))
    }

    /// Whether both surely meet in one namespace: they stand side by side, or one kustomization
    /// lists both.
    pub(crate) fn are_together(&self, one: &'a Meta, other: &'a Meta) -> bool {
        one.meets(other)
            || self
                .spots_of(one)
                .any(|spot| self.spots_of(other).any(|its| its == spot))
    }
}

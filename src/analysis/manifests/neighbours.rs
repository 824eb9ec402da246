//! Which manifests are deployed together, as far as folders and kustomizations show.

use crate::analysis::lookup::Lookup;
use crate::analysis::model::{Application, Build, Meta, PodSpec, SourceMap};
use crate::analysis::validation::is_unfilled;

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
        self.rendering_called(name)
    }

    pub(crate) fn rendering_called(&self, name: &str) -> Option<&'a SourceMap> {
        self.renderings.get(name).copied()
    }

    /// Whether it is of a rendering whose switches were turned on, and not by whoever deploys it.
    pub(crate) fn is_switched_on(&self, meta: &Meta) -> bool {
        self.rendering_of(meta)
            .is_some_and(|map| map.is_switched_on)
    }

    /// Whether a chart leaves the field of this name to whoever turns its switches on.
    pub(crate) fn is_left_open(&self, meta: &Meta, field: &str) -> bool {
        let rendering = self.rendering_of(meta).zip(meta.at.as_ref());
        rendering.is_some_and(|(map, at)| map.leaves_open(at, field))
    }

    /// The same for the requests in a workload's pod template.
    pub(crate) fn are_requests_left_open(&self, meta: &Meta, spec: &PodSpec) -> bool {
        self.rendering_of(meta)
            .is_some_and(|map| map.leaves_requests_open(spec))
    }

    /// Whether an operator may make a workload of something that stands beside the manifest.
    pub(crate) fn has_operand_beside(&self, meta: &Meta) -> bool {
        let units = &self.inventory.units_with_operands;
        meta.origin.unit().is_some_and(|unit| units.contains(unit))
    }

    /// Whether it is of a rendering that would have the workload with these names or labels.
    pub(crate) fn is_in_whole_release<'n>(
        &self,
        meta: &Meta,
        mut names: impl Iterator<Item = &'n str>,
    ) -> bool {
        self.rendering_of(meta).is_some_and(|map| {
            let is_elsewhere =
                |name: &str| is_unfilled(name) || map.parts_off.iter().any(|it| name.contains(it));
            map.has_workloads_in(meta.namespace.as_deref())
                && !map.is_partial
                && !self.has_operand_beside(meta)
                && !names.any(is_elsewhere)
        })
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

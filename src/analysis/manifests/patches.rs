//! Whether patches may put right what is wrong in manifests, wherever those are deployed.

use crate::analysis::lookup::Lookup;
use crate::analysis::model::{Meta, Route, Subject};

/// A manifest, with the names of those of its fields that a finding rests on.
pub(crate) type Grounds<'g> = (&'g Meta, &'g [&'g str]);

/// Those that one kustomization or application deploys.
fn starting_at(routes: &[Route], start: usize) -> impl Iterator<Item = &Route> {
    let before = routes.partition_point(|it| it.start < start);
    let rest = routes.iter().skip(before);
    rest.take_while(move |it| it.start == start)
}

fn touches(route: &Route, kind: &str, name: &str, fields: &[&str]) -> bool {
    route.meets(kind, name, |it| it.touches(kind, fields))
}

/// Whether there are any, and all are touched.
fn all_touch<'r>(routes: impl IntoIterator<Item = &'r Route>, (meta, fields): Grounds<'_>) -> bool {
    let mut routes = routes.into_iter().peekable();
    routes.peek().is_some() && routes.all(|it| touches(it, &meta.kind.kind, &meta.name, fields))
}

impl<'a> Lookup<'a> {
    fn routes_of(&self, file: Option<&str>) -> &'a [Route] {
        let routes = file.and_then(|it| self.inventory.routes.get(it));
        routes.map(Vec::as_slice).unwrap_or_default()
    }

    /// Whether each deployment of these manifests deletes one of them, or has a patch that may change
    /// one of the fields. Overlays may each put a fault right in a way of their own.
    pub(crate) fn may_be_patched(&self, grounds: &[Grounds<'_>]) -> bool {
        if self.inventory.routes.is_empty() {
            return false;
        }
        let manifests = grounds.iter().filter(|(it, _)| !it.origin.is_stored());
        let routed = manifests.map(|it| (self.routes_of(it.0.origin.file_name()), *it));
        let routed = Vec::from_iter(routed.filter(|(routes, _)| !routes.is_empty()));
        if routed.iter().any(|&(routes, it)| all_touch(routes, it)) {
            return true;
        }
        // A file that is deployed apart from the others has no say in where those meet.
        let mut by_reach = Vec::from_iter(routed.iter().map(|(routes, _)| *routes));
        by_reach.sort_by_key(|it| it.len());
        let Some((first, others)) = by_reach.split_first() else {
            return false;
        };
        let mut starts = Vec::from_iter(first.iter().map(|it| it.start));
        for routes in others {
            let is_shared = |start: &usize| starting_at(routes, *start).next().is_some();
            if starts.iter().any(is_shared) {
                starts.retain(is_shared);
            }
        }
        starts.into_iter().all(|start| {
            let mut each = routed.iter();
            each.any(|&(routes, it)| all_touch(starting_at(routes, start), it))
        })
    }

    /// Whether any one deployment of the file has a patch that relies on this key of the object.
    pub(crate) fn is_relied_on(&self, file: &str, kind: &str, name: &str, key: &str) -> bool {
        let mut routes = self.routes_of(Some(file)).iter();
        routes.any(|route| route.meets(kind, name, |it| it.relies_on(key)))
    }

    /// Whether each deployment of the file leaves this object out.
    pub(crate) fn is_deleted(&self, file: &str, object: &Subject) -> bool {
        let routes = self.routes_of(Some(file));
        let deletes = |route: &Route| touches(route, &object.kind, &object.name, &[]);
        !routes.is_empty() && routes.iter().all(deletes)
    }
}

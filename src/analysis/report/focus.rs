//! Narrows a report to what the user asked about, and what that depends on or is used by.

use std::collections::HashSet;

use crate::analysis::context::Context;
use crate::analysis::model::{
    ApiKind, Finding, GroupKind, Load, Meta, Reference, Resource, Subject,
};

pub(super) struct Focus {
    /// `None` for all.
    crds: Option<HashSet<String>>,
    pub(super) subjects: HashSet<Subject>,
}

impl Focus {
    /// `None` where all is asked about.
    pub(super) fn of(cx: &Context<'_>) -> Option<Self> {
        let cluster = cx.cluster()?;
        let focus = cluster.focus.as_ref()?;
        let mut kinds: HashSet<&GroupKind> = focus.kinds.iter().flatten().collect();
        let mut subjects: HashSet<Subject> =
            focus.objects.iter().map(|key| key.subject()).collect();
        let targets = cx.targets.iter().map(|target| {
            (
                &target.autoscaler.meta,
                target.hpa.map(|hpa| &hpa.meta),
                &target.autoscaler.target,
            )
        });
        let uses: Vec<(&Meta, _, &Reference)> = targets
            .chain(
                cx.pod_owners
                    .iter()
                    .map(|pod_owner| (&pod_owner.pdb.meta, None, pod_owner.reference)),
            )
            .collect();
        for (user, through, reference) in uses {
            let key = reference.seen_from(user);
            let is_asked = |meta: &Meta| cluster.in_focus(&meta.key());
            if is_asked(user) || through.is_some_and(is_asked) || cluster.in_focus(&key) {
                kinds.insert(&reference.kind);
                subjects.extend([user.subject(), key.subject()]);
            }
        }
        let resources = cluster
            .discovery
            .resources
            .iter()
            .filter(|resource| kinds.contains(&resource.kind));
        let crds = focus
            .kinds
            .is_some()
            .then(|| resources.map(Resource::name).collect());
        Some(Self { crds, subjects })
    }

    pub(super) fn has_type(&self, crd: &str) -> bool {
        self.crds.as_ref().is_none_or(|crds| crds.contains(crd))
    }

    pub(super) fn has_finding(&self, finding: &Finding) -> bool {
        let loads = Load::ALL.into_iter().filter(|load| load.is_about_types());
        let mut kinds = loads.flat_map(Load::kinds).chain([&ApiKind::CRD]);
        let mut subjects = std::iter::once(&finding.subject).chain(finding.harm.also.as_deref());
        finding
            .part
            .crd
            .as_ref()
            .is_none_or(|crd| self.has_type(crd))
            && (kinds.any(|kind| kind.kind == finding.subject.kind)
                || subjects.any(|it| self.subjects.contains(it)))
    }
}

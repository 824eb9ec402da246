//! Narrows a report to what the user asked about, and what that depends on or is used by.

use std::collections::HashSet;

use super::draft::Draft;
use crate::analysis::context::Context;
use crate::analysis::model::{CRD_KIND, GroupKind, Load, Meta, Reference, Subject};

pub(super) fn narrow(cx: &Context<'_>, draft: &mut Draft) {
    let Some((cluster, focus)) = cx
        .cluster()
        .and_then(|cluster| Some((cluster, cluster.focus.as_ref()?)))
    else {
        return;
    };
    let mut kinds: HashSet<&GroupKind> = focus.kinds.iter().flatten().collect();
    let mut subjects: HashSet<Subject> = focus.objects.iter().map(|key| key.subject()).collect();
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
    let crds: HashSet<String> = resources.map(|resource| resource.name()).collect();
    let is_shown = |crd: &String| focus.kinds.is_none() || crds.contains(crd);
    let is_about_the_type = |subject: &Subject| {
        let loads = Load::ALL.into_iter().filter(|load| load.is_about_types());
        let mut kinds = loads.flat_map(Load::kinds);
        subject.kind == CRD_KIND || kinds.any(|kind| kind.kind == subject.kind)
    };
    draft.types.retain(|row| is_shown(&row.crd));
    draft.rows.retain(|row| subjects.contains(&row.subject));
    draft.findings.retain(|finding| {
        finding.crd.as_ref().is_none_or(is_shown)
            && (is_about_the_type(&finding.subject)
                || subjects.contains(&finding.subject)
                || finding
                    .also
                    .as_deref()
                    .is_some_and(|it| subjects.contains(it)))
    });
}

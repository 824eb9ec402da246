//! The links of a PDB: its pods, and the evictions that it allows.

use super::evidence::Observation;
use super::writers::knows_horizontal_autoscalers;
use crate::analysis::context::Context;
use crate::analysis::model::{Budget, Impact, Link, Unread, counted, sentence, size};
use crate::analysis::pdb::PdbPods;
use crate::analysis::workload::by_owner;

pub(super) fn links<'a>(cx: &Context<'a>, of: PdbPods<'a>) -> Vec<(Link, Observation)> {
    let scale = match of.pdb.needs_scale() {
        None => Observation::not_needed("an integer minAvailable needs no /scale"),
        Some(_) if of.knows_pods => {
            Observation::not_needed("it selects no pod that has an owner to ask")
        }
        Some(_) => Observation::unchecked(""),
    };
    vec![
        (Link::Pods, pods(cx, of)),
        (Link::Scale, scale),
        (Link::Controller, controller(of)),
        (Link::Budget, evictions(cx, of)),
    ]
}

fn pods<'a>(cx: &Context<'a>, of: PdbPods<'a>) -> Observation {
    let (pdb, pods) = (of.pdb, &of.selection.pods);
    if !of.knows_pods {
        let unread = cx.knows_pods(&pdb.meta, pdb.selector.as_ref()).err();
        let unread = unread.unwrap_or(Unread::NotSaved(
            "not all of its pods were saved".to_owned(),
        ));
        let words = match of.budget() {
            Some(Budget {
                allowed: allowed @ 1..,
                ..
            }) => format!(
                "Its status allows {}. Its pods were not all read, so nothing shows that no second PDB holds them.",
                counted(allowed, "eviction")
            ),
            Some(Budget { expected: 0, .. }) => {
                "It expects no pod, and the pods were not read, so nothing shows why.".to_owned()
            }
            _ => "Its pods were not all read, so nothing shows what a drain would meet.".to_owned(),
        };
        return Observation::unchecked(unread.to_string()).lacking(unread, Impact::Fails, words);
    }
    if pods.is_empty() {
        return Observation::note("it selects no pod");
    }
    let ready = pods.iter().filter(|pod| pod.is_ready()).count();
    Observation::works(format!(
        "it selects {}, {ready} ready ({})",
        counted(pods.len(), "pod"),
        by_owner(pods)
    ))
}

fn controller(of: PdbPods<'_>) -> Observation {
    let blank = Observation::unchecked("");
    match of.budget().zip(of.pdb.reported) {
        Some((budget, reported)) if budget.allowed != reported.allowed => blank.pending(format!(
            "Its pods come to {budget}, and its status says {reported}. Ask again once the \
             disruption controller has caught up."
        )),
        Some(_) => blank.showing([]),
        None => blank.pending(
            "It has no status for its present spec, and until it has, no eviction is allowed. If \
             it is not new, see that kube-controller-manager runs.",
        ),
    }
}

fn evictions<'a>(cx: &Context<'a>, of: PdbPods<'a>) -> Observation {
    let Some(budget) = of.budget() else {
        return Observation::unchecked("").pending("Nothing shows how many evictions it allows.");
    };
    let (pdb, words, selected) = (
        of.pdb,
        of.words(budget),
        size(of.selection.active().count()),
    );
    if budget.allowed == 0 {
        let seen = Observation::note(budget.to_string()).with_more([words]);
        return match selected {
            0 => {
                seen.showing(["it has no pod to guard just now, and so blocks no drain".to_owned()])
            }
            _ => seen.pending("It allows no eviction just now."),
        };
    }
    let allows = format!("it allows {}: {words}", counted(budget.allowed, "eviction"));
    let seen = Observation::works(budget.to_string()).with_more([words]);
    let known = sentence(&allows);
    let may_block =
        of.selection.top.is_some() && pdb.budget(1, 1).is_some_and(|it| it.allowed == 0);
    if pdb.needs_scale().is_some()
        && selected != budget.expected
        && of.selection.lacks_owner_counts()
    {
        let words = format!(
            "{known} It selects {}, and the counts of their owners were not read.",
            counted(selected, "pod")
        );
        seen.lacking(
            Unread::none_saved("owners of its pods"),
            Impact::Limits,
            words,
        )
    } else if let Some(unread) = may_block.then(|| unread_floor(cx, of)).flatten() {
        let words = format!(
            "{known} Nothing shows whether an autoscaler takes the count to where it allows none: {unread}."
        );
        seen.lacking(unread, Impact::Limits, words)
    } else {
        seen.showing([allows])
    }
}

/// What was not read that would show the least count of its pods.
fn unread_floor<'a>(cx: &Context<'a>, of: PdbPods<'a>) -> Option<Unread> {
    let pod = of.selection.active().next()?;
    if let Err(unread) = knows_horizontal_autoscalers(cx, &of.pdb.meta) {
        return Some(unread);
    }
    // The way from a pod to its autoscaler leads through its ReplicaSet and its target.
    let lost = match cx.autoscaler_above(pod) {
        Some(target) => target
            .object()
            .is_none()
            .then_some(&target.autoscaler.target),
        None => of.selection.top.filter(|top| {
            top.kind.is("apps", "ReplicaSet") && cx.resolve(top, &pod.meta).is_none()
        }),
    }?;
    match cx.cluster() {
        Some(cluster) => cluster.covers_object(&lost.seen_from(&pod.meta)).err(),
        None => Some(Unread::not_in_dump(lost)),
    }
}

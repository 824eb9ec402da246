//! What shows that something works, where no rule has found fault with it. Whatever is missing
//! from that makes it `unknown`.

use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Account, Answer, ApiKind, Autoscaler, Condition, Link, Metric, Object, Pod, Probe,
    Recommendation, ResourceRule, ScalePath, ScaleRead, Signal, UpdateMode, count_or_unset,
    counted, listed, resource_title, sentence,
};
use crate::analysis::pdb::PdbPods;
use crate::analysis::workload::{Age, Replicas};

const MANIFEST: &str = "No fault was found, and a manifest does not show how it fares. Ask \
                        `scalecheck why` on the cluster.";

/// The clauses that show it to work, or the answer that says what is missing.
type Shown = Result<Vec<String>, String>;

fn standing(shown: Shown) -> Answer {
    match shown {
        Ok(clauses) => {
            Answer::ok(Vec::from_iter(clauses.iter().map(|clause| sentence(clause))).join(" "))
        }
        Err(answer) => Answer::unknown(answer),
    }
}

pub(super) fn of_autoscaler<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Answer {
    let autoscaler = target.autoscaler;
    if !autoscaler.meta.origin.is_stored() {
        return Answer::unknown(MANIFEST);
    }
    if cx.is_behind(autoscaler) || target.hpa.is_some_and(|hpa| cx.is_behind(hpa)) {
        return Answer::unknown(
            "Its spec has changed since its controller last reported on it. Ask again after the next \
             sync, in 15 s; if this lasts, see that the controller runs.",
        );
    }
    let is_overtaken = |(holder, it): &(&Autoscaler, &Condition)| {
        it.meaning.complaint.is_some()
            && cx.is_stale(target, holder, it)
            && autoscaler.uses_metrics()
    };
    standing(
        match (
            target.conditions().find(is_overtaken),
            autoscaler.consumer.accounts.first(),
        ) {
            (Some((_, condition)), _) => Err(format!(
                "It last reported {}, which the present state has overtaken. Ask again after its \
                 next sync, in 15 s.",
                condition.reason
            )),
            (None, account) if autoscaler.status().conditions.is_empty() => {
                let controller = if let Some(Account::AddOn(name)) = account {
                    name
                } else {
                    "kube-controller-manager"
                };
                Err(format!(
                    "It has no conditions, so its controller has not looked at it. If it is not \
                     new, see that {controller} runs."
                ))
            }
            _ if autoscaler.consumer.delegate.is_some() => through_delegate(cx, target),
            _ if autoscaler.is_horizontal() => by_metrics(cx, target),
            _ => vertical(cx, target),
        },
    )
}

fn replicas<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Result<Replicas<'a>, String> {
    let replicas = target.object.and_then(|object| cx.replicas(object));
    replicas.ok_or_else(|| {
        format!(
            "The count of {} was not read, so nothing shows what came of it.",
            target.autoscaler.target
        )
    })
}

fn by_metrics<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Shown {
    let hpa = target
        .hpa
        .ok_or("Its HPA was not found, so nothing shows what its triggers call for.")?;
    let status = hpa.status();
    let Some(decision) = cx.decision(target) else {
        return Err(match status.rescale() {
            Some((from, to)) => format!(
                "The HPA has just moved the count from {from} to {to}, and shows no metric yet. \
                 Ask again in 15 s."
            ),
            None => format!(
                "The HPA's status has no value to work from for {}. Ask again in 15 s, or see its \
                 events.",
                listed(hpa.metrics.iter().map(Metric::title))
            ),
        });
    };
    let cause = sentence(&decision.words());
    if !decision.is_confirmed() {
        let asked = count_or_unset(status.desired_replicas);
        return Err(format!(
            "{cause} Yet the HPA asks for {asked}: its controller may have another tolerance, or \
             have left out pods with no metric."
        ));
    }
    let replicas = replicas(cx, target).map_err(|gap| format!("{cause} {gap}"))?;
    if replicas.desired != decision.next {
        return Err(format!(
            "{cause} The count has been set to {} since the HPA's last sync; ask again in 15 s.",
            replicas.desired
        ));
    }
    let arrived = arrived(&replicas).map_err(|gap| format!("{cause} {gap}"))?;
    Ok(vec![decision.words(), arrived])
}

/// That an object has the replicas which it should.
fn arrived(replicas: &Replicas<'_>) -> Result<String, String> {
    let (name, desired, count) = (
        replicas.meta(),
        replicas.desired,
        counted(replicas.desired, "replica"),
    );
    let is_workload = replicas.scaled.object.workload.is_some();
    let has_all_ready = |ready| ready >= desired && (is_workload || ready == replicas.matched());
    match (replicas.current, replicas.ready()) {
        _ if replicas.scaled.lacks(ScalePath::Status) && desired > 0 => Err(format!(
            "The current count of {name} reads 0 only because no controller has written the \
             status. See that its operator runs."
        )),
        (None, None) => Err(format!(
            "{name} has no status, so nothing shows that its pods run."
        )),
        (current, Some(ready))
            if has_all_ready(ready) && current.is_none_or(|it| it >= desired) =>
        {
            Ok(format!(
                "{name} has {count}, and {}",
                counted(ready, "ready pod")
            ))
        }
        (Some(current), None) if current == desired => Ok(format!("{name} reports {count}")),
        (_, ready) => {
            let ready = ready
                .filter(|_| replicas.pods.is_empty())
                .map(|ready| format!(", with {ready} ready"))
                .unwrap_or_default();
            let next = if replicas.pods.is_empty() && replicas.age != Age::Fresh {
                "its pods would show why"
            } else {
                "ask again in half a minute"
            };
            Err(format!(
                "{name} should have {count}, while {}{ready}; {next}.",
                replicas.outcome()
            ))
        }
    }
}

/// KEDA itself only wakes and idles the target.
fn through_delegate<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Shown {
    let (autoscaler, status) = (target.autoscaler, target.autoscaler.status());
    if !status.vouches_for(Link::Controller) {
        return Err(format!(
            "{} has not yet said whether it is ready. Ask again, or see its log.",
            autoscaler.consumer
        ));
    }
    let replicas = replicas(cx, target)?;
    let (name, count) = (replicas.meta(), replicas.desired);
    let next = "ask again after its pollingInterval, or see its events";
    match count {
        0 if status.signals(Signal::Active) => Err(format!(
            "A trigger is active, and {name} is still at 0; {next}."
        )),
        0 if autoscaler.wakes_and_idles() => Ok(vec![format!(
            "no trigger is active, so {name} is idle at 0 replicas"
        )]),
        _ if autoscaler.wakes_and_idles() && status.signals(Signal::Inactive) => Err(format!(
            "No trigger is active, and {name} is still at {count}; {next}."
        )),
        _ if autoscaler.wakes_and_idles() && status.signals(Signal::CoolingDown) => {
            Ok(vec![format!(
                "no trigger is active, and {name} goes from {count} to 0 once the cooldownPeriod \
                 is over"
            )])
        }
        _ if !autoscaler.uses_metrics() => Ok(vec![
            format!(
                "its range has one count above 0, so {} needs no HPA to hold it",
                autoscaler.consumer
            ),
            arrived(&replicas)?,
        ]),
        _ => by_metrics(cx, target),
    }
}

fn vertical<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Shown {
    let (autoscaler, name) = (target.autoscaler, &target.autoscaler.target);
    let recommendations = &autoscaler.status().recommendations;
    if recommendations.is_empty() || !autoscaler.status().vouches_for(Link::Metrics) {
        return Err(format!(
            "It has no recommendation yet. That takes a few minutes of metrics from running pods \
             of {name}."
        ));
    }
    let of_container = |all: &[Recommendation]| {
        let amounts = listed(all.iter().map(|it| {
            format!(
                "{} of {}",
                it.amount.of(it.resource),
                resource_title(it.resource)
            )
        }));
        Some(format!(
            "{amounts} for the container {}",
            all.first()?.container
        ))
    };
    let advice = format!(
        "it recommends {}",
        listed(
            recommendations
                .chunk_by(|a, b| a.container == b.container)
                .filter_map(of_container)
        )
    );
    let pods = target
        .object
        .zip(target.selector(cx))
        .map(|(object, selector)| cx.pods.selected(&object.meta, &selector))
        .unwrap_or_default();
    let is_tied = |pod: &&&'a Pod| {
        pod.is_active()
            && cx
                .climb(&pod.meta)
                .and_then(|climb| climb.top)
                .is_some_and(|top| top.same_object(name))
    };
    let when = match autoscaler.options().resizing.as_ref().map(|it| it.mode) {
        Some(UpdateMode::Initial) => "as they are created",
        _ => "when their requests stray too far from that",
    };
    // It needs a right on a custom type, and lacks that in silence.
    let has_rights = name.kind.is_built_in()
        || cx.cluster().is_some_and(|it| {
            it.denials.is_some() && !it.unreviewed.contains(&autoscaler.consumer)
        });
    match pods.iter().filter(is_tied).count() {
        0 => Err(format!(
            "{} No pod of {name} was read with its owners, so nothing shows whether they get that.",
            sentence(&advice)
        )),
        _ if !has_rights => Err(format!(
            "{} Pods get that only if its updater and admission controller may read /scale of {name}, which was not checked; `why --probe` on the cluster asks.",
            sentence(&advice)
        )),
        tied => Ok(vec![
            advice,
            format!(
                "it can tie {} to {name}, and resizes them {when}",
                counted(tied, "pod")
            ),
        ]),
    }
}

pub(super) fn of_pdb(guard: PdbPods<'_>) -> Answer {
    if !guard.pdb.meta.origin.is_stored() {
        return Answer::unknown(MANIFEST);
    }
    standing(match (guard.budget(), guard.pdb.reported) {
        (Some(budget), Some(reported))
            if budget.allowed > 0 && budget.allowed == reported.allowed =>
        {
            Ok(vec![format!(
                "it allows {}: {}",
                counted(budget.allowed, "eviction"),
                guard.words(budget)
            )])
        }
        (Some(budget), Some(reported)) if budget.allowed != reported.allowed => Err(format!(
            "Its pods come to {budget}, and its status says {reported}. Ask again once the \
             disruption controller has caught up."
        )),
        (Some(_), Some(_)) if guard.knows_pods && guard.selection.active().next().is_none() => {
            Ok(vec![
                "it has no pod to guard just now, and so blocks no drain".to_owned(),
            ])
        }
        (_, Some(_)) => {
            Err("It expects no pod, and the pods were not read, so nothing shows why.".to_owned())
        }
        (_, None) => Err(
            "It has no status for its present spec, and until it has, no eviction is allowed. If \
             it is not new, see that kube-controller-manager runs."
                .to_owned(),
        ),
    })
}

/// For one that no autoscaler drives.
pub(super) fn of_object<'a>(cx: &Context<'a>, object: &'a Object) -> Answer {
    if !object.meta.origin.is_stored() {
        return Answer::unknown(MANIFEST);
    }
    let mut kinds = consumers::horizontal().filter_map(|it| it.kind);
    let unread = |kind: ApiKind| {
        cx.cluster()?
            .failure(&kind.group_kind(), object.meta.namespace.as_deref())
    };
    if let Some(gap) = kinds.find_map(unread) {
        return Answer::unknown(format!(
            "Nothing shows whether an autoscaler drives it: {}.",
            gap.reason
        ));
    }
    let scaled = cx.scaled(object);
    let is_tried = scaled.probe.is_some_and(Probe::kept_any);
    let subresource = cx
        .preferred(&object.meta.kind)
        .map(|it| format!("{}/scale", it.plural));
    let names_it = |rule: &ResourceRule| {
        rule.groups.contains(&object.meta.kind.group)
            && subresource
                .as_ref()
                .is_some_and(|it| rule.resources.contains(it))
    };
    let guard = cx
        .inventory
        .admission_rules
        .iter()
        .find(|it| it.rules.iter().any(names_it));
    standing(match (scaled.read, cx.replicas(object), guard) {
        (Some(ScaleRead::NotChecked(gap)), ..) => {
            Err(format!("Its /scale could not be read: {}.", gap.reason))
        }
        (_, None, _) => {
            Err("Its count was not read, as that takes its CRD or its /scale.".to_owned())
        }
        (.., Some(guard)) if !is_tried => Err(format!(
            "Its /scale can be read, and {} judges each write to it. `--probe` shows what that \
             makes of one, in a dry run.",
            guard.meta
        )),
        (_, Some(replicas), _) => arrived(&replicas).map(|arrived| {
            let writes = if is_tried {
                "a dry-run write through /scale is kept"
            } else {
                "no write was tried; `--probe` tries one in a dry run"
            };
            vec![
                format!("{arrived}, and no autoscaler drives it"),
                writes.to_owned(),
            ]
        }),
    })
}

use super::causes::fails;
use super::example::{CHECK, Example, SAVED_DEPLOYMENT, SAVED_HPA};
use super::rule::{Rule, Trait};
use super::shared::{DRAIN_HANGS, change_of, trigger_errors, unless_outlasting};
use super::{Causes, Findings};
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Account, Autoscaler, Complaint, Condition, Failure, Finding, Impact, Link, Load, ScalePath,
    Severity, Signal, Topic,
};

pub(super) const RULE: Rule = Rule {
    id: "autoscaler-not-ready",
    level: Severity::Warning,
    levels: Some("warning, or error for the HPA that `prove --operator` attaches"),
    link: Some(Link::Controller),
    loads: &[Load::Events(Topic::Warnings)],
    traits: &[Trait::Transient, Trait::LastResort],
    summary: "A consumer's own controller reports a failure that no other rule explains",
    explanation: "It quotes the condition of the HPA, ScaledObject, VPA or PDB, or the event in which \
        KEDA says that it could not wake or idle its target. A condition is set aside only \
        on evidence: a later sync ended before it, or the target has changed within the last \
        minute and no longer has the fault.",
    example: Example {
        command: CHECK,
        documents: &[SAVED_DEPLOYMENT, SAVED_HPA],
        setup: &[],
        fault: (
            "'True', reason: ValidMetricFound",
            "'False', reason: InvalidMetricSourceType",
        ),
        finds: "the HPA reports ScalingActive=False InvalidMetricSourceType",
        effect: "nothing scales Deployment/web",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let causes = Causes::new(&findings.all);
    let of_autoscalers = cx.targets.iter().filter_map(|target| {
        let finding = complaint(cx, target).or_else(|| failed_switch(cx, target))?;
        (!fails(&causes.on_autoscaler(target))).then_some(finding)
    });
    let of_pdbs = cx.pdbs().filter_map(|pdb_pods| {
        let condition = pdb_pods
            .complaint()
            .filter(|_| {
                let found = causes.on_pdb(pdb_pods);
                !fails(&found) && (found.is_empty() || !pdb_pods.selection.outlasts_drains())
            })?;
        let finding = RULE.on_pdb(
            pdb_pods.pdb,
            format!("the disruption controller reports {}", condition.quoted()),
        );
        Some(unless_outlasting(
            finding
                .effect(format!(
                    "it allows no eviction of its pods, and {DRAIN_HANGS}"
                ))
                .help(format!(
                    "see that the owner of each of its pods exists and has a /scale that works; failing that, {}",
                    change_of(pdb_pods.pdb, "use an integer minAvailable")
                ))
                .impact(Impact::Fails),
            pdb_pods.selection,
        ))
    });
    let found = Vec::from_iter(of_autoscalers.chain(of_pdbs));
    findings.extend(found);
    RULE.on_failures(cx, findings, |seen, finding| {
        matches!(seen.failure, Failure::HpaStuck { .. }).then(|| {
            finding
                .level(Severity::Error)
                .effect("an HPA is listed as usual, and does not scale it")
                .help(format!(
                    "the HPA's conditions say what stops it; {}",
                    seen.if_slow()
                ))
                .breaks(consumers::through_an_hpa())
        })
    });
}

fn complaint<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Option<Finding> {
    let autoscaler = target.autoscaler;
    // Between two runs of a job, and at zero, it is right that there is no pod.
    let may_have_no_pods = autoscaler.target.kind.group == "batch"
        || target
            .scaled
            .is_some_and(|it| it.count(ScalePath::Spec) == Some(0));
    let impact = |condition: &Condition| match condition.meaning.complaint? {
        Complaint::NoPods if may_have_no_pods => None,
        Complaint::SomeTriggers | Complaint::Fallback => Some(Impact::Limits),
        _ => Some(Impact::Fails),
    };
    let complaints = cx
        .complaints(target)
        .filter_map(|(holder, it)| Some((impact(it)?, holder, it)));
    let (impact, holder, condition) =
        complaints.min_by_key(|(impact, ..)| std::cmp::Reverse(*impact))?;
    let effect = match condition.meaning.complaint? {
        Complaint::Fallback => fallback(autoscaler),
        Complaint::SomeTriggers => {
            "it can scale up on the other triggers, and never scales down".to_owned()
        }
        _ if autoscaler.is_horizontal() => format!("nothing scales {}", autoscaler.target),
        _ => format!("the pods of {} get no new requests", autoscaler.target),
    };
    let message = format!(
        "{} reports {}{}",
        holder.consumer,
        condition.quoted(),
        trigger_errors(cx, autoscaler)
    );
    Some(
        RULE.on_autoscaler(target, message)
            .effect(effect)
            .help(help(target, condition))
            .impact(impact),
    )
}

/// The HPA keeps a fallback count within the range, like any other.
fn fallback(autoscaler: &Autoscaler) -> String {
    let ends = autoscaler.minimum.as_ref().zip(autoscaler.maximum.as_ref());
    match autoscaler.options().fallback.zip(ends) {
        Some((count, (low, high))) => match count.min(high.value).max(low.value.max(1)) {
            held if held == count => {
                format!("it goes by its fallback count of {count}, and not by the load")
            }
            held => format!(
                "it goes by its fallback count of {count}, which its range makes {held}, and not \
                 by the load"
            ),
        },
        None => "it goes by its fallback count, and not by the load".to_owned(),
    }
}

fn help(target: &ScaleTarget<'_>, condition: &Condition) -> String {
    let (consumer, reference) = (target.autoscaler.consumer, &target.autoscaler.target);
    let says = |words: &[&str]| {
        words
            .iter()
            .any(|words| condition.message.to_lowercase().contains(words))
    };
    let is_unknown_to_it = says(&[
        "no matches for kind",
        "could not find the requested resource",
    ]);
    match consumer.accounts.first() {
        Some(Account::AddOn(name)) if is_unknown_to_it && target.object().is_some() => {
            format!(
                "{reference} exists, so {consumer} may still go by the types that it found at its \
                 start; restart {name}"
            )
        }
        _ if is_unknown_to_it && target.object().is_some() => {
            format!(
                "{reference} exists, and the controller takes half a minute to learn of a new \
                 type; if this lasts, restart kube-controller-manager"
            )
        }
        _ if is_unknown_to_it && target.autoscaler.has_default_kind() => {
            format!("set kind; where it is left out, {consumer} takes it to be Deployment")
        }
        _ if is_unknown_to_it => format!(
            "it looks for the kind {} in {}; give the target's own apiVersion and kind",
            reference.kind, reference.version
        ),
        _ if says(&["trigger", "scaler", "metadata"]) && consumer.delegate.is_some() => {
            "correct the type, metadata and authentication of the trigger, and see that its source \
             answers; the log of keda-operator has the whole error"
                .to_owned()
        }
        Some(Account::AddOn(name)) => format!("correct what it names; the log of {name} says more"),
        _ => "correct what it names; the log of kube-controller-manager says more".to_owned(),
    }
}

/// KEDA tells of a write of its own that failed only in an event.
fn failed_switch<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Option<Finding> {
    let (autoscaler, count) = (target.autoscaler, target.scaled?.count(ScalePath::Spec)?);
    let (reason, verb, end) = match count {
        0 if autoscaler.status().signals(Signal::Active) => {
            ("KEDAScaleTargetActivationFailed", "wake", "above 0")
        }
        1.. if autoscaler.status().signals(Signal::Inactive) => {
            ("KEDAScaleTargetDeactivationFailed", "idle", "of 0")
        }
        _ => return None,
    };
    let event = cx
        .warnings(&autoscaler.meta)
        .find(|event| event.reason == reason)?;
    Some(
        RULE.on_autoscaler(
            target,
            format!(
                "{} could not {verb} its target: {}",
                autoscaler.consumer,
                event.quoted()
            ),
        )
        .effect(format!("{} stays at {count}", autoscaler.target))
        .help(format!(
            "see that a count {end} is accepted, and that keda-operator may update /scale; \
             `--probe` tries both"
        ))
        .impact(Impact::Fails),
    )
}

//! The state of one pod, and above all why it has no node.

use crate::analysis::context::Context;
use crate::analysis::model::{Answer, Finding, Impact, Phase, Pod, State, sentence};
use crate::analysis::rules;
use crate::analysis::workload::{GRACE, Waiting, WaitingPods};

pub(crate) struct PodAnswer {
    pub(crate) answer: Answer,
    pub(crate) finding: Option<Finding>,
    pub(crate) waiting: Option<Waiting>,
}

impl PodAnswer {
    pub(crate) fn of<'a>(cx: &'a Context<'a>, pod: &'a Pod) -> Self {
        let unplaced = pod.unplaced().filter(|_| pod.is_active());
        let waiting = unplaced.map(|said| WaitingPods::new(cx).explain(pod, said));
        let is_passed_over = pod.node.is_none()
            && pod.phase == Phase::Pending
            && cx.seconds_since(pod.created) >= Some(GRACE);
        let is_at_fault =
            pod.is_active() && (waiting.is_some() || is_passed_over || pod.is_stuck(cx));
        let finding = is_at_fault.then(|| rules::of_pod(cx, pod, waiting.as_ref()));
        let place = pod
            .node
            .as_ref()
            .map(|it| format!(" on {it}"))
            .unwrap_or_default();
        let answer = match &finding {
            Some(finding) => Answer {
                state: match finding.impact_on_state() {
                    Some(Impact::Fails) => State::Failing,
                    _ => State::Limited,
                },
                cause: Some(finding.rule.clone()),
                text: sentence(&finding.message.to_string()).into(),
            },
            None if pod.is_active() && pod.is_ready() => Answer::ok(format!(
                "It runs{place}, and is ready. Ask about its workload or its autoscaler to learn how that scales."
            )),
            None => Answer::unknown(format!("It {}{place}.", pod.reason())),
        };
        Self {
            answer,
            finding,
            waiting,
        }
    }
}

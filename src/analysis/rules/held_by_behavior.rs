use super::Findings;
use super::example::{CHECK, Example, SAVED_DEPLOYMENT, SAVED_HPA};
use super::rule::{Rule, Trait};
use crate::analysis::context::Context;
use crate::analysis::hpa::{Decision, Hold};
use crate::analysis::model::{Direction, Impact, Link, Load, RatePolicy, Severity, counted, span};

pub(super) const RULE: Rule = Rule {
    id: "held-by-behavior",
    level: Severity::Note,
    levels: None,
    link: Some(Link::Count),
    loads: &[Load::Pods, Load::Usage],
    traits: &[Trait::Transient],
    summary: "A stabilization window, a rate policy or `selectPolicy: Disabled` holds the count",
    explanation: "The HPA goes down only to the highest count that it has called for within its \
        window, five minutes by default. A rate policy spreads a change over several \
        periods. With no `behavior` it at most doubles the count, or goes to 4, at one sync.",
    example: Example {
        command: CHECK,
        documents: &[SAVED_DEPLOYMENT, SAVED_HPA],
        setup: &[(
            "  maxReplicas: 3\n",
            "  maxReplicas: 3\n  behavior: {scaleDown: {selectPolicy: Disabled}}\n",
        )],
        fault: ("averageUtilization: 80", "averageUtilization: 20"),
        finds: "CPU is at 20% of requests against a target of 80%, which calls for 1 replica, \
            and behavior.scaleDown.selectPolicy is Disabled, which holds the count at 3",
        effect: "it never scales down",
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let decision = cx.decision(target).filter(Decision::is_confirmed)?;
        let (holder, effect, help) = match decision.hold? {
            Hold::Range(_) => return None,
            // KEDA pauses one direction by disabling it in its HPA.
            Hold::Disabled(way) if target.autoscaler.is_paused_going(way) => return None,
            Hold::Disabled(way) => (
                format!("behavior.{}.selectPolicy is Disabled", way.key()),
                format!("it never scales {}", way.word()),
                format!(
                    "remove selectPolicy from behavior.{}, unless that is meant",
                    way.key()
                ),
            ),
            Hold::Window(way) => window(&decision, way),
            Hold::Rate(way, policy) => rate(way, policy),
        };
        let message = format!(
            "{}, and {holder}, which holds the count at {}",
            decision.words(),
            decision.next
        );
        Some(
            RULE.on_autoscaler(target, message)
                .effect(effect)
                .help(help)
                .impact(Impact::Limits),
        )
    }));
}

fn window(decision: &Decision<'_>, way: Direction) -> (String, String, String) {
    let key = format!("behavior.{}.stabilizationWindowSeconds", way.key());
    let behavior = decision.hpa.options().behavior.as_ref();
    let (seconds, length) = match behavior.and_then(|behavior| behavior.going(way).window) {
        Some(seconds) => (seconds, seconds.to_string()),
        None => (300, "300 by default".to_owned()),
    };
    (
        format!("{key} is {length}"),
        format!(
            "it scales {} once its metrics have called for that for {}",
            way.word(),
            span(seconds)
        ),
        format!("wait. A shorter {key} acts sooner, and lets the count swing with each spike"),
    )
}

fn rate(way: Direction, policy: Option<RatePolicy>) -> (String, String, String) {
    let holder = match policy {
        Some(RatePolicy {
            is_percent,
            value,
            period,
        }) => {
            let step = if is_percent {
                format!("{value}%")
            } else {
                counted(value, "pod")
            };
            format!(
                "behavior.{} allows a change of {step} in {period} s",
                way.key()
            )
        }
        None => "one sync goes no further than to twice the count, or to 4".to_owned(),
    };
    (
        holder,
        "it gets there in steps".to_owned(),
        format!(
            "wait; or allow larger steps in behavior.{}.policies, if what the pods depend on can take them",
            way.key()
        ),
    )
}

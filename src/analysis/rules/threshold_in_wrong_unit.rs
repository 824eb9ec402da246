use super::Findings;
use super::example::{CHECK, DEPLOYMENT, Example, HPA, HPA_ON_DEPLOYMENT};
use super::rule::{Rule, Trait};
use crate::analysis::context::Context;
use crate::analysis::model::{
    Ask, Autoscaler, Confidence, Goal, Help, Impact, Link, Load, Metric, NewAmount, Quantity,
    Remedy, Severity, Verb,
};
use crate::analysis::workload::NextPod;

pub(super) const RULE: Rule = Rule {
    id: "threshold-in-wrong-unit",
    level: Severity::Warning,
    levels: Some("warning, or note in files where a patch may change it"),
    link: Some(Link::Metrics),
    loads: &[Load::Pods, Load::LimitRanges],
    traits: &[Trait::Misleading],
    summary: "A target for CPU or memory is off by a factor of a thousand or more",
    explanation: "`500m` of memory is half a byte, and `500` of CPU is 500 cores. It finds a target \
        of less than 1Mi of memory, the same in the request that a utilization is a share of, \
        and a target of 16 cores or more that is over 20 times the request.",
    example: Example {
        command: CHECK,
        documents: &[DEPLOYMENT, HPA],
        setup: &[
            HPA_ON_DEPLOYMENT,
            (
                "  maxReplicas: 10\n",
                "  maxReplicas: 10\n  metrics:\n  - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 500Mi}}}\n",
            ),
        ],
        fault: ("500Mi", "500m"),
        finds: "its target for memory is 500m, which is 0.5 bytes",
        effect: "every pod is far above that, so the count goes to the maximum and stays there",
    },
    check,
};

/// In thousandths.
const MEBIBYTE: i64 = 1000 << 20;
const MANY_CORES: i64 = 16_000;

const AT_THE_MAXIMUM: &str =
    "every pod is far above that, so the count goes to the maximum and stays there";

fn check(cx: &Context<'_>, findings: &mut Findings) {
    findings.extend(cx.targets.iter().filter_map(|target| {
        let mut metrics = target
            .measurer()
            .metrics
            .iter()
            .filter(|it| it.is_resource());
        let may_be_off = |it: &&Metric| it.name == "memory" || it.goal == Goal::AverageValue;
        metrics.clone().find(may_be_off)?;
        let pod = target.object().and_then(|it| cx.next_pod(it).ok());
        let (message, effect, help) =
            metrics.find_map(|it| slip(target.autoscaler, it, pod.as_ref()))?;
        let meta = &target.autoscaler.meta;
        let is_patched = cx.may_be_patched(&[(meta, &["metrics", "triggers"])]);
        Some(
            RULE.on_autoscaler(target, message)
                .effect(effect)
                .help(help)
                .impact(Impact::Limits)
                .confidence(Confidence::certain_if(!is_patched)),
        )
    }));
}

/// The message, the effect and the help.
fn slip(
    autoscaler: &Autoscaler,
    metric: &Metric,
    pod: Option<&NextPod<'_>>,
) -> Option<(String, &'static str, Help)> {
    let (title, target) = (metric.title(), metric.target.filter(|it| it.0 > 0)?);
    let request = pod.and_then(|it| it.spec.request(&metric.name, metric.container()));
    let request = request.filter(|&it| it > 0).map(Quantity::saturating);
    let as_percent = |number: i64| match number {
        ..=100 => format!(
            ", or averageUtilization: {number} with the type Utilization if you mean a percentage"
        ),
        _ => String::new(),
    };
    match (&*metric.name, metric.goal) {
        ("memory", Goal::AverageValue) if target.0 < MEBIBYTE => {
            let (written, number) = in_bytes(target);
            let message = format!("its target for {title} is {written}");
            Some((
                message,
                AT_THE_MAXIMUM,
                Help::new(
                    format!("write {number}Mi{}", as_percent(number)),
                    autoscaler.with_target(metric, Quantity(number.saturating_mul(MEBIBYTE))),
                ),
            ))
        }
        ("memory", Goal::Utilization) => {
            let (written, number) = in_bytes(request.filter(|it| it.0 < MEBIBYTE)?);
            let message = format!("its target for {title} is a share of a request of {written}");
            Some((
                message,
                AT_THE_MAXIMUM,
                Help::new(
                    format!("write {number}Mi in the request"),
                    pod.and_then(in_mebibytes),
                ),
            ))
        }
        ("cpu", Goal::AverageValue)
            if target.0 >= MANY_CORES
                && request.map_or(target.0 >= 4 * MANY_CORES, |it| target.0 / 20 > it.0) =>
        {
            let number = if target.0 % MEBIBYTE == 0 {
                target.0 / MEBIBYTE
            } else {
                target.0 / 1000
            };
            let beside = request.map(|it| format!(", and a pod requests {}", it.of("cpu")));
            Some((
                format!(
                    "its target for {title} is {target} cores{}",
                    beside.unwrap_or_default()
                ),
                "no pod comes near that, so this metric never raises the count",
                Help::new(
                    format!("write {number}m{}", as_percent(number)),
                    autoscaler.with_target(metric, Quantity(number)),
                ),
            ))
        }
        _ => None,
    }
}

/// Sets each request of memory in a template that is too small to be meant.
fn in_mebibytes(pod: &NextPod<'_>) -> Option<Remedy> {
    let workload = pod.workload?;
    let amounts = workload
        .pods()?
        .spec
        .containers
        .iter()
        .filter_map(|container| {
            let request = Quantity::saturating(container.amounts.memory.value()?);
            (1..MEBIBYTE).contains(&request.0).then(|| NewAmount {
                container: container.name.clone(),
                ask: Ask::Request,
                resource: "memory".to_owned(),
                amount: format!("{}Mi", in_bytes(request).1),
            })
        });
    let amounts = Some(Vec::from_iter(amounts)).filter(|it| !it.is_empty())?;
    workload.meta.act(Verb::SetResources(amounts))
}

/// An amount of memory as it was likely written, and the number in that.
fn in_bytes(amount: Quantity) -> (String, i64) {
    match amount.0 {
        milli if milli % 1000 != 0 => (format!("{milli}m, which is {amount} bytes"), milli),
        milli if milli % 1_024_000 == 0 => (format!("{}Ki", milli / 1_024_000), milli / 1_024_000),
        milli => (format!("{amount} bytes"), milli / 1000),
    }
}

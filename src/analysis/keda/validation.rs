//! What KEDA's CRDs and its webhook refuse, and the settings that have no effect, as of 2.20.

use std::collections::HashSet;

use super::{formula, trigger_metadata};
use crate::analysis::decode::{Node, Shape};
use crate::analysis::hpa;
use crate::analysis::model::{ApiKind, Defect, DefectKind, Edit};
use crate::analysis::validation::{
    Api, ApiVersion, Entry, Field, INT32, Judge, Naming, STRINGS, Type, at_least, field, object,
    required,
};

pub(crate) static SCALED_OBJECT_API: Api = Api {
    kind: ApiKind::SCALED_OBJECT,
    consumer: &super::CONSUMER,
    naming: Naming::Subdomain,
    versions: &[ApiVersion {
        name: "v1alpha1",
        fields: Some(&object(required("spec", SCALED_OBJECT))),
        gone_in: None,
    }],
};

pub(crate) static SCALED_JOB_API: Api = Api {
    kind: ApiKind::SCALED_JOB,
    consumer: &super::CONSUMER,
    naming: Naming::Subdomain,
    versions: &[ApiVersion {
        name: "v1alpha1",
        fields: Some(&object(required("spec", SCALED_JOB))),
        gone_in: None,
    }],
};

#[rustfmt::skip]
const SCALED_OBJECT: Type = Type::Object(&[
    required("scaleTargetRef", Type::Object(&[
        field("apiVersion", Type::Text),
        field("kind", Type::Text),
        required("name", Type::Text),
        field("envSourceContainerName", Type::Text),
    ])),
    field("pollingInterval", at_least(1)),
    field("cooldownPeriod", at_least(0)),
    field("initialCooldownPeriod", at_least(0)),
    field("idleReplicaCount", INT32),
    field("minReplicaCount", INT32),
    field("maxReplicaCount", INT32),
    field("fallback", Type::Object(&[
        required("failureThreshold", at_least(0)),
        required("replicas", at_least(0)),
        field("behavior", Type::OneOf(&["static", "currentReplicas", "currentReplicasIfHigher", "currentReplicasIfLower", "scalingModifiers"])),
    ])),
    field("advanced", Type::Object(&[
        field("restoreToOriginalReplicaCount", Type::Bool),
        field("horizontalPodAutoscalerConfig", Type::Object(&[field("name", Type::Text), field("behavior", hpa::BEHAVIOR)])),
        field("scalingModifiers", Type::Object(&[
            field("formula", Type::Text),
            field("target", Type::Text),
            field("activationTarget", Type::Text),
            field("metricType", Type::OneOf(&["AverageValue", "Value"])),
        ])),
    ])),
    TRIGGERS,
]);

const ROLLOUT: Type = Type::OneOf(&["gradual", "immediate"]);

/// The spec of a Job, down to that of its pods.
#[rustfmt::skip]
const JOB: Type = Type::Object(&[
    required("template", Type::Object(&[field("metadata", Type::Any), field("spec", Type::Any)])),
    field("activeDeadlineSeconds", Type::Any),
    field("backoffLimit", INT32),
    field("backoffLimitPerIndex", INT32),
    field("completionMode", Type::Text),
    field("completions", INT32),
    field("managedBy", Type::Text),
    field("manualSelector", Type::Bool),
    field("maxFailedIndexes", INT32),
    field("parallelism", INT32),
    field("podFailurePolicy", Type::Any),
    field("podReplacementPolicy", Type::Text),
    field("selector", Type::Any),
    field("successPolicy", Type::Any),
    field("suspend", Type::Bool),
    field("ttlSecondsAfterFinished", INT32),
]);

#[rustfmt::skip]
const SCALED_JOB: Type = Type::Object(&[
    required("jobTargetRef", JOB),
    field("envSourceContainerName", Type::Text),
    field("pollingInterval", at_least(1)),
    field("successfulJobsHistoryLimit", at_least(0)),
    field("failedJobsHistoryLimit", at_least(0)),
    field("minReplicaCount", at_least(0)),
    field("maxReplicaCount", at_least(1)),
    field("rolloutStrategy", ROLLOUT),
    field("rollout", Type::Object(&[
        field("strategy", ROLLOUT),
        field("propagationPolicy", Type::OneOf(&["foreground", "background"])),
    ])),
    field("scalingStrategy", Type::Object(&[
        field("strategy", Type::OneOf(&["default", "custom", "accurate", "eager"])),
        field("customScalingQueueLengthDeduction", INT32),
        field("customScalingRunningJobPercentage", Type::Text),
        field("pendingPodConditions", Type::List(&Type::Text)),
        field("multipleScalersCalculation", Type::OneOf(&["min", "avg", "sum", "max"])),
    ])),
    TRIGGERS,
]);

#[rustfmt::skip]
pub(super) const TRIGGER: Type = Type::Object(&[
    required("type", Type::Text),
    field("name", Type::Text),
    required("metadata", STRINGS),
    field("metricType", Type::Text),
    field("useCachedMetrics", Type::Bool),
    field("authenticationRef", Type::Object(&[
        required("name", Type::Text),
        field("kind", Type::OneOf(&["TriggerAuthentication", "ClusterTriggerAuthentication"])),
    ])),
]);

const TRIGGERS: Field = required("triggers", Type::List(&TRIGGER));

/// Both the name of a ScaledObject and that of its HPA become the value of a label.
const LONGEST_NAME: usize = 63;

pub(super) fn is_on_a_resource<'a>(trigger: &Entry<'a, impl Node<'a>>) -> bool {
    matches!(trigger.text_at(&["type"]), Some("cpu" | "memory"))
}

pub(crate) fn validate_scaled_job<'a, N: Node<'a>>(spec: &Entry<'a, N>, found: &mut Vec<Defect>) {
    triggers(spec, SCALED_JOB, found);
}

pub(crate) fn validate_scaled_object<'a, N: Node<'a>>(
    root: &Entry<'a, N>,
    spec: &Entry<'a, N>,
    found: &mut Vec<Defect>,
) {
    let config = spec.field_at(&["advanced", "horizontalPodAutoscalerConfig"]);
    let target = spec.field("scaleTargetRef");
    if let Some(target) = target.filter(|it| it.text_at(&["name"]) == Some("")) {
        found.push(target.lacks("name", Judge::ApiServer, "Invalid value"));
    }
    found.extend(long_name(root, config.as_ref()));
    if let Some(behavior) = config.and_then(|it| it.field("behavior")) {
        hpa::validate_behavior(&behavior, found);
    }
    // The CRD takes any behavior of the right form, and the HPA that is made from it does not.
    let behavior = spec
        .path()
        .key("advanced")
        .key("horizontalPodAutoscalerConfig");
    for defect in found.iter_mut().filter(|it| {
        it.field.is_below(&behavior)
            && root
                .follow(&it.field)
                .is_some_and(|it| it.shape() != Shape::Null)
    }) {
        defect.effect = "the API server refuses the HPA that KEDA makes of it".to_owned();
    }
    triggers(spec, SCALED_OBJECT, found);
    found.extend(formula::check(spec));
    let all = spec.members_at(&["triggers"]);
    if !all.is_empty() && all.iter().all(is_on_a_resource) {
        with_only_resources(spec, found);
    }
    without_effect(spec, &all, found);
}

fn long_name<'a, N: Node<'a>>(
    root: &Entry<'a, N>,
    config: Option<&Entry<'a, N>>,
) -> Option<Defect> {
    let own = root.field_at(&["metadata", "name"])?;
    let given = config
        .and_then(|it| it.field("name"))
        .filter(|it| it.text() != Some(""));
    let (at, length, what) = match given {
        _ if own.literal()?.len() > LONGEST_NAME => (own.clone(), own.text()?.len(), "its name"),
        Some(name) => (name.clone(), name.literal()?.len(), "the name of its HPA"),
        None => (
            own.clone(),
            "keda-hpa-".len() + own.text()?.len(),
            "with keda-hpa- before it, the name of its HPA",
        ),
    };
    (length > LONGEST_NAME).then(|| {
        let words = format!("must be no more than {LONGEST_NAME} characters");
        at.refused(format!("{what} has {length} characters"), Judge::KedaWebhook, &words)
            .help("shorten it. The HPA can have a name of its own, in spec.advanced.horizontalPodAutoscalerConfig.name")
    })
}

fn triggers<'a, N: Node<'a>>(spec: &Entry<'a, N>, table: Type, found: &mut Vec<Defect>) {
    let Some(list) = spec.field("triggers").filter(|it| !it.is_unfilled()) else {
        return;
    };
    let (all, mut names) = (list.members(), HashSet::new());
    if all.is_empty() {
        let lack = spec.lacks("triggers", Judge::KedaWebhook, "no triggers defined");
        found.push(lack.help("give it at least one trigger"));
    }
    for trigger in &all {
        let name = trigger.field("name").filter(|it| it.text() != Some(""));
        if let Some(name) = name.filter(|it| !names.insert(it.text())) {
            let message = format!("two of its triggers are called {}", name.shown());
            let defect = name.refused(message, Judge::KedaWebhook, "it must be unique");
            found.push(defect.help("give each a name of its own"));
        }
        let kind = trigger.text_at(&["type"]).unwrap_or_default();
        if trigger.text_at(&["type"]) == Some("") {
            found.push(trigger.lacks("type", Judge::ApiServer, "Invalid value"));
        }
        let cached = trigger.field("useCachedMetrics");
        let cached = cached.filter(|_| trigger.is_true("useCachedMetrics"));
        if let Some(cached) = cached.filter(|_| matches!(kind, "cpu" | "memory" | "cron")) {
            let message = format!("its {kind} trigger sets useCachedMetrics");
            let words = format!("\"useCachedMetrics\" is not supported for {kind:?} scaler");
            let defect = cached.refused(message, Judge::KedaWebhook, &words);
            found.push(defect.help("take it out").fixed_by([cached.removed()]));
        }
        trigger_metadata::check(spec, table, trigger, found);
    }
}

fn with_only_resources<'a, N: Node<'a>>(spec: &Entry<'a, N>, found: &mut Vec<Defect>) {
    const ONLY: &str = "it has only triggers on CPU or memory";
    let fallback = spec.field("fallback");
    if let Some(fallback) = fallback.filter(|_| spec.at(&formula::MODIFIERS).is_none()) {
        let words = "at least one trigger that is not cpu or memory is needed for the fallback";
        let defect = fallback.refused(format!("{ONLY}, and a fallback"), Judge::KedaWebhook, words);
        found.push(
            defect
                .help("take the fallback out")
                .fixed_by([fallback.removed()]),
        );
    }
    // The webhook looks no further at any other target.
    let target = |key, default| spec.text_at(&["scaleTargetRef", key]).unwrap_or(default);
    let is_a_workload = matches!(target("apiVersion", ""), "" | "apps/v1")
        && matches!(target("kind", ""), "" | "Deployment" | "StatefulSet");
    let words = "only cpu/memory triggers AND minReplica is 0";
    let defect = match spec.field("minReplicaCount") {
        _ if !is_a_workload => return,
        Some(zero) if zero.integer() == Some(0) => zero.refused(
            format!("minReplicaCount is 0, and {ONLY}"),
            Judge::KedaWebhook,
            words,
        ),
        Some(_) => return,
        None => Defect {
            message: format!("minReplicaCount is 0 by default, and {ONLY}"),
            ..spec.lacks("minReplicaCount", Judge::KedaWebhook, words)
        },
    };
    found.push(
        defect
            .help("write minReplicaCount: 1, or add a trigger that can wake the target")
            .fixed_by([Edit::at(&["spec", "minReplicaCount"], 1)])
            .of_range(),
    );
}

/// These count only on the way to zero and back.
fn without_effect<'a, N: Node<'a>>(
    spec: &Entry<'a, N>,
    triggers: &[Entry<'a, N>],
    found: &mut Vec<Defect>,
) {
    let least = spec.count_at(&["minReplicaCount"]).filter(|&it| it > 0);
    let Some(least) = least.filter(|_| spec.get("idleReplicaCount").is_none()) else {
        return;
    };
    let is_cached = triggers.iter().any(|it| it.is_true("useCachedMetrics"));
    let settings = [
        (
            spec.field("cooldownPeriod"),
            "the scale-down window of its HPA decides, which is 5 min unless it is set",
            "set advanced.horizontalPodAutoscalerConfig.behavior.scaleDown.stabilizationWindowSeconds",
        ),
        (
            spec.field("pollingInterval").filter(|_| !is_cached),
            "its HPA asks the triggers at each sync, every 15 s by default",
            "take it out, or set useCachedMetrics on a trigger that should be asked less often",
        ),
    ];
    for (setting, effect, help) in settings {
        found.extend(setting.map(|it| {
            let (_, key) = it.path().split_last();
            let message = format!(
                "{key} counts only on the way to or from zero, and minReplicaCount is {least}"
            );
            it.defect(DefectKind::Ineffective, message, effect)
                .at_key(&it)
                .help(help)
        }));
    }
}

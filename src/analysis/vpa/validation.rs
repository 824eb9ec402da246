//! What the CRD and the webhook of the VPA refuse, as of its release 1.7.

use crate::analysis::decode::Node;
use crate::analysis::model::{ApiKind, Defect};
use crate::analysis::validation::{
    Api, ApiVersion, Entry, Field, INT32, Judge, Naming, Type, at_least, field, object, required,
};

pub(crate) static API: Api = Api {
    kind: ApiKind::VPA,
    consumer: &super::CONSUMER,
    naming: Naming::Subdomain,
    versions: &[
        ApiVersion {
            name: "v1",
            fields: Some(&FIELDS),
            gone_in: None,
        },
        // Served until the VPA's release 1.3.
        ApiVersion {
            name: "v1beta2",
            fields: Some(&FIELDS),
            gone_in: None,
        },
    ],
};

#[rustfmt::skip]
const FIELDS: [Field; 5] = object(required("spec", Type::Object(&[
    required("targetRef", Type::Object(&[
        field("apiVersion", Type::Text),
        required("kind", Type::Text),
        required("name", Type::Text),
    ])),
    field("updatePolicy", Type::Object(&[
        field("updateMode", Type::OneOf(&["Off", "Initial", "Recreate", "InPlaceOrRecreate", "InPlace", "Auto"])),
        field("minReplicas", INT32),
        field("evictAfterOOMSeconds", at_least(1)),
        field("evictionRequirements", Type::List(&Type::Object(&[
            required("changeRequirement", Type::OneOf(&["TargetHigherThanRequests", "TargetLowerThanRequests"])),
            required("resources", Type::List(&Type::Text)),
        ]))),
    ])),
    field("resourcePolicy", Type::Object(&[field("containerPolicies", Type::List(&POLICY))])),
    field("recommenders", Type::List(&Type::Object(&[required("name", Type::Text)]))),
    field("startupBoost", Type::Any),
])));

#[rustfmt::skip]
const POLICY: Type = Type::Object(&[
    field("containerName", Type::Text),
    field("mode", Type::OneOf(&["Auto", "Off"])),
    field("minAllowed", Type::Map(&Type::Quantity)),
    field("maxAllowed", Type::Map(&Type::Quantity)),
    field("controlledResources", Type::List(&Type::Text)),
    field("controlledValues", Type::OneOf(&["RequestsAndLimits", "RequestsOnly"])),
    field("memoryAggregationIntervalCount", at_least(1)),
    field("memoryAggregationIntervalSeconds", at_least(1)),
    field("oomBumpUpRatio", Type::Quantity),
    field("oomMinBumpUp", Type::Quantity),
    field("startupBoost", Type::Any),
]);

/// A cluster that only wants recommendations may run no webhook, so its refusals are not certain.
pub(crate) fn validate<'a, N: Node<'a>>(spec: &Entry<'a, N>, found: &mut Vec<Defect>) {
    let mut of_webhook = Vec::new();
    if let Some(policy) = spec.field("updatePolicy").filter(|it| !it.is_unfilled()) {
        if policy.get("updateMode").is_none() {
            let words = "updateMode is required if UpdatePolicy is used";
            of_webhook.push(policy.lacks("updateMode", Judge::VpaWebhook, words));
        }
        let least = policy.field("minReplicas");
        if let Some(least) = least.filter(|it| it.integer().is_some_and(|it| it < 1)) {
            let message = format!("{} is {}", least.path(), least.shown());
            let defect =
                least.refused(message, Judge::VpaWebhook, "minReplicas has to be positive");
            of_webhook.push(defect.help("write 1 or more"));
        }
    }
    let policies = spec.members_at(&["resourcePolicy", "containerPolicies"]);
    for policy in policies.iter().filter(|it| !it.is_unfilled()) {
        container_policy(policy, &mut of_webhook);
    }
    found.extend(of_webhook.into_iter().map(Defect::likely));
}

fn container_policy<'a, N: Node<'a>>(policy: &Entry<'a, N>, found: &mut Vec<Defect>) {
    if policy.text_at(&["containerName"]).is_none_or(str::is_empty) {
        let lack = policy.lacks("containerName", Judge::VpaWebhook, "Required value");
        found.push(lack.help("set containerName; \"*\" stands for every container"));
    }
    for (resource, most) in policy.field("maxAllowed").iter().flat_map(Entry::fields) {
        let Some(least) = policy.field_at(&["minAllowed", resource]) else {
            continue;
        };
        if least
            .quantity()
            .zip(most.quantity())
            .is_some_and(|(least, most)| least > most)
        {
            let message = format!(
                "maxAllowed of {resource} is {}, and minAllowed is {}",
                most.shown(),
                least.shown()
            );
            let words = format!("max resource for {resource} is lower than min");
            let defect = most.refused(message, Judge::VpaWebhook, &words);
            found.push(defect.help("keep maxAllowed at or above minAllowed"));
        }
    }
    let values = policy.field("controlledValues");
    if let Some(values) = values.filter(|_| policy.text_at(&["mode"]) == Some("Off")) {
        let message = "controlledValues is set for a container whose mode is Off".to_owned();
        let words = "controlledValues shouldn't be specified if container scaling mode is off";
        let defect = values.refused(message, Judge::VpaWebhook, words);
        found.push(defect.help("take it out").fixed_by([values.removed()]));
    }
}

//! What the API server refuses in an HPA.

use super::fields;
use crate::analysis::decode::{Node, Shape};
use crate::analysis::model::{ApiKind, Defect, Edit, KubeVersion, Quantity, Releases};
use crate::analysis::validation::{
    Api, ApiVersion, Entry, Field, INT32, Judge, Naming, Type, UNCHECKED_SELECTOR, at_least,
    dns_label, field, object, path_segment, required,
};

pub(crate) static API: Api = Api {
    kind: ApiKind::HPA,
    consumer: &super::CONSUMER,
    naming: Naming::Subdomain,
    versions: &[
        ApiVersion {
            name: "v2",
            fields: Some(&V2),
            gone_in: None,
        },
        ApiVersion {
            name: "v1",
            fields: Some(&V1),
            gone_in: None,
        },
        ApiVersion {
            name: "v2beta2",
            fields: Some(&V2),
            gone_in: Some(KubeVersion(26)),
        },
        ApiVersion {
            name: "v2beta1",
            fields: None,
            gone_in: Some(KubeVersion(25)),
        },
    ],
};

const V1: [Field; 5] = object(required(
    "spec",
    Type::Object(&[
        required("scaleTargetRef", REFERENCE),
        field("minReplicas", INT32),
        field("maxReplicas", INT32),
        field("targetCPUUtilizationPercentage", at_least(1)),
    ]),
));

const V2: [Field; 5] = object(required(
    "spec",
    Type::Object(&[
        required("scaleTargetRef", REFERENCE),
        field("minReplicas", INT32),
        field("maxReplicas", INT32),
        field("metrics", Type::List(&METRIC)),
        field("behavior", BEHAVIOR),
    ]),
));

/// The first release that refuses a target with no API group.
pub(crate) const GROUP_IS_REQUIRED: KubeVersion = KubeVersion(34);

const REFERENCE: Type = Type::Object(&[
    field("apiVersion", Type::Text),
    required("kind", Type::Text),
    required("name", Type::Text),
]);

/// Each type of metric, with the key of its block.
pub(super) const SOURCES: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

#[rustfmt::skip]
const METRIC: Type = Type::Object(&[
    required("type", Type::OneOf(&["Resource", "ContainerResource", "Pods", "Object", "External"])),
    field("resource", Type::Object(&[required("name", Type::Text), TARGET])),
    field("containerResource", Type::Object(&[required("name", Type::Text), required("container", Type::Text), TARGET])),
    field("pods", Type::Object(&[IDENTIFIER, TARGET])),
    field("object", Type::Object(&[required("describedObject", REFERENCE), IDENTIFIER, TARGET])),
    field("external", Type::Object(&[IDENTIFIER, TARGET])),
]);

const IDENTIFIER: Field = required(
    "metric",
    Type::Object(&[
        required("name", Type::Text),
        field("selector", UNCHECKED_SELECTOR),
    ]),
);

#[rustfmt::skip]
const TARGET: Field = required("target", Type::Object(&[
    required("type", Type::OneOf(&["Utilization", "AverageValue", "Value"]))
        .refused_with("must be either Utilization, Value, or AverageValue"),
    field("averageUtilization", at_least(1)),
    field("averageValue", Type::Quantity),
    field("value", Type::Quantity),
]));

/// KEDA copies its own into the HPA that it makes.
pub(crate) const BEHAVIOR: Type =
    Type::Object(&[field("scaleUp", RULES), field("scaleDown", RULES)]);

#[rustfmt::skip]
const RULES: Type = Type::Object(&[
    field("stabilizationWindowSeconds", Type::Integer(0, 3600)),
    field("selectPolicy", Type::OneOf(&["Max", "Min", "Disabled"])),
    field("tolerance", Type::Quantity).since(33),
    field("policies", Type::List(&Type::Object(&[
        required("type", Type::OneOf(&["Pods", "Percent"])),
        required("value", at_least(1)),
        required("periodSeconds", Type::Integer(1, 1800)),
    ]))),
]);

pub(crate) fn validate<'a, N: Node<'a>>(
    root: &Entry<'a, N>,
    spec: &Entry<'a, N>,
    found: &mut Vec<Defect>,
) {
    range(root, spec, found);
    if let Some(target) = spec.field("scaleTargetRef") {
        let may_be_core = target.text_at(&["kind"]) == Some("ReplicationController");
        reference(&target, may_be_core, found);
    }
    for entry in spec.members_at(&["metrics"]) {
        metric(&entry, found);
    }
    if let Some(behavior) = spec.field("behavior") {
        validate_behavior(&behavior, found);
        // KEDA drops an empty list as it copies its own.
        let lists = behavior.fields().filter_map(|(_, it)| it.field("policies"));
        found.extend(lists.filter_map(|it| no_policy(&it)));
    }
}

fn no_policy<'a, N: Node<'a>>(policies: &Entry<'a, N>) -> Option<Defect> {
    (policies.shape() == Shape::List && policies.items().is_empty()).then(|| {
        let message = format!("{} is an empty list", policies.path());
        policies
            .refused(message, Judge::ApiServer, "must specify at least one Policy")
            .help("leave it out for the default policies; selectPolicy: Disabled stops all scaling that way")
            .fixed_by([policies.removed()])
            .at_a_cost("after which the default policies hold")
    })
}

/// The ends that are written are held against each other by a rule, as in a cluster.
fn range<'a, N: Node<'a>>(root: &Entry<'a, N>, spec: &Entry<'a, N>, found: &mut Vec<Defect>) {
    if spec.get("maxReplicas").is_none() {
        let lack = spec.lacks("maxReplicas", Judge::ApiServer, "must be greater than 0");
        found.push(
            lack.help("set maxReplicas, which has no default")
                .of_range(),
        );
    }
    let Some(zero) = spec
        .field("minReplicas")
        .filter(|it| it.integer() == Some(0))
    else {
        return;
    };
    let words = "must be greater than or equal to 1";
    let defect = match fields::metrics(**root)
        .iter()
        .any(|it| !it.is_of_each_pod())
    {
        true => zero
            .invalid("which takes the feature gate HPAScaleToZero", words)
            .help("write 1, unless your clusters have that gate on; KEDA scales to zero without it")
            .in_releases(Releases::Before(KubeVersion(37)))
            .unless_gate("HPAScaleToZero"),
        false => zero
            .invalid(
                "and it has no Object or External metric to wake the target",
                words,
            )
            .help("write 1"),
    };
    let defect = defect.fixed_by([zero.becoming(1)]).of_range();
    found.push(defect.at_a_cost("after which one pod always runs"));
}

fn reference<'a, N: Node<'a>>(of: &Entry<'a, N>, may_be_core: bool, found: &mut Vec<Defect>) {
    let names = ["kind", "name"].into_iter().filter_map(|key| of.field(key));
    found.extend(names.filter_map(|it| path_segment(&it)));
    let written = of.field("apiVersion");
    if of.is_unfilled() || written.as_ref().is_some_and(Entry::is_unfilled) {
        return;
    }
    let text = of.text_at(&["apiVersion"]).unwrap_or_default();
    let has_group = text.split_once('/').is_some_and(|(it, _)| !it.is_empty());
    let defect = match written {
        Some(it) if text.matches('/').count() > 1 => {
            it.invalid("which is not GROUP/VERSION", "Invalid value")
        }
        _ if has_group || may_be_core => return,
        Some(it) => it.invalid("which names no group", "must specify API group"),
        None => of.lacks("apiVersion", Judge::ApiServer, "must specify API group"),
    };
    let defect = defect.in_releases(Releases::From(GROUP_IS_REQUIRED));
    let known = of.text_at(&["kind"]).and_then(ApiKind::built_in);
    found.push(match known.filter(|it| it.group == "apps") {
        Some(_) => defect
            .help("write apiVersion: apps/v1")
            .fixed_by([Edit::within(of.path(), "apiVersion", "apps/v1")]),
        None => defect.help("write the object's own apiVersion, as GROUP/VERSION"),
    });
}

fn metric<'a, N: Node<'a>>(entry: &Entry<'a, N>, found: &mut Vec<Defect>) {
    let written = entry.field("type");
    let kind = written.as_ref().and_then(Entry::literal);
    let Some((written, &(kind, key))) = written.zip(SOURCES.iter().find(|it| Some(it.0) == kind))
    else {
        return;
    };
    let mut others = SOURCES.iter().filter(|(_, it)| *it != key);
    let other = others.find_map(|&(its_type, it)| Some((its_type, it, entry.field(it)?)));
    match (entry.field(key), other) {
        (Some(block), None) => source(&block, key, found),
        (None, None) => found.push(entry.lacks(key, Judge::ApiServer, "Required value")),
        (Some(_), Some((_, name, block))) => {
            let message = format!("a metric of the type {kind} has a block {name} too");
            let words = "must populate the given metric source only";
            let defect = block.refused(message, Judge::ApiServer, words);
            found.push(defect.help("give each metric an item of its own, with a dash and a type"));
        }
        (None, Some((meant, name, _))) => found.push(
            written
                .invalid(&format!("and its block is {name}"), "Required value")
                .help(format!("write {meant}, or call the block {key}"))
                .fixed_by([written.becoming(meant)])
                .at_a_cost("which goes by the block and not by the type"),
        ),
    }
}

fn source<'a, N: Node<'a>>(block: &Entry<'a, N>, key: &str, found: &mut Vec<Defect>) {
    found.extend(
        block
            .field_at(&["metric", "name"])
            .and_then(|it| path_segment(&it)),
    );
    found.extend(block.field("container").and_then(|it| dns_label(&it)));
    if let Some(object) = block.field("describedObject") {
        reference(&object, true, found);
    }
    let is_of_a_container = |name: &str| {
        matches!(name, "" | "cpu" | "memory" | "ephemeral-storage")
            || name.starts_with("hugepages-")
            || name.contains('/')
    };
    let resource = block.field("name").filter(|_| key == "containerResource");
    if let Some(name) = resource.filter(|it| it.literal().is_some_and(|it| !is_of_a_container(it)))
    {
        let defect = name.invalid("which is no resource of a container", "Invalid value");
        found.push(defect.help("write cpu or memory"));
    }
    let Some(target) = block.field("target").filter(|it| !it.is_unfilled()) else {
        return;
    };
    let amounts = ["averageValue", "value"]
        .into_iter()
        .filter_map(|it| target.field(it));
    for amount in amounts.filter(|it| it.quantity().is_some_and(|it| it <= Quantity(0))) {
        let defect = amount.invalid("and must be above 0", "must be positive");
        found.push(defect.help("write the value at which the count is right"));
    }
    let keys: &[&str] = match key {
        "resource" | "containerResource" => &["averageUtilization", "averageValue"],
        "pods" => &["averageValue"],
        _ => &["averageValue", "value"],
    };
    let of_its_type = match target.text_at(&["type"]) {
        Some("Utilization") => "averageUtilization",
        Some("Value") => "value",
        _ => "averageValue",
    };
    let set = Vec::from_iter(keys.iter().filter_map(|&it| Some((it, target.field(it)?))));
    match set.as_slice() {
        [] => {
            let wanted = keys.iter().find(|it| **it == of_its_type).or(keys.first());
            let lack = target.lacks(wanted.unwrap_or(&""), Judge::ApiServer, "Required value");
            found.push(lack.help(format!(
                "the target of such a metric needs {}, and a type to match",
                keys.join(" or ")
            )));
        }
        [one, other] if key != "object" => {
            let (_, spare) = if one.0 == of_its_type { other } else { one };
            let message = format!("{} has both {} and {}", target.path(), one.0, other.0);
            let defect = spare.refused(message, Judge::ApiServer, "may not set both");
            found.push(
                defect
                    .help("keep the one that its type names")
                    .fixed_by([spare.removed()])
                    .at_a_cost("which keeps the target that its type names"),
            );
        }
        _ => {}
    }
}

pub(crate) fn validate_behavior<'a, N: Node<'a>>(behavior: &Entry<'a, N>, found: &mut Vec<Defect>) {
    for (_, rules) in behavior.fields() {
        let tolerance = rules.field("tolerance");
        if let Some(it) = tolerance.filter(|it| it.quantity().is_some_and(|it| it < Quantity(0))) {
            let defect = it
                .invalid("which is below 0", "Invalid value")
                .help("write 0 or more");
            found.push(defect.in_releases(Releases::From(KubeVersion(35))));
        }
    }
}

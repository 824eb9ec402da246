//! What the API server refuses in a PDB.

use crate::analysis::decode::{Node, Shape, share};
use crate::analysis::model::{Allowance, ApiKind, Defect, Edit, KubeVersion};
use crate::analysis::validation::{
    self, Api, ApiVersion, Entry, Field, Judge, Naming, SELECTOR, Type, field, object,
};

pub(crate) static API: Api = Api {
    kind: ApiKind::PDB,
    consumer: &super::CONSUMER,
    naming: Naming::PathSegment,
    versions: &[
        ApiVersion {
            name: "v1",
            fields: Some(&FIELDS),
            gone_in: None,
        },
        ApiVersion {
            name: "v1beta1",
            fields: Some(&FIELDS),
            gone_in: Some(KubeVersion(25)),
        },
    ],
};

const FIELDS: [Field; 5] = object(field("spec", SPEC));

#[rustfmt::skip]
const SPEC: Type = Type::Object(&[
    field("minAvailable", Type::IntOrString),
    field("maxUnavailable", Type::IntOrString),
    field("selector", SELECTOR),
    field("unhealthyPodEvictionPolicy", Type::OneOf(&["IfHealthyBudget", "AlwaysAllow"])).since(26),
]);

pub(crate) fn validate<'a, N: Node<'a>>(spec: &Entry<'a, N>, found: &mut Vec<Defect>) {
    let [least, most] = ["minAvailable", "maxUnavailable"].map(|key| spec.field(key));
    match (&least, &most) {
        (Some(least), Some(most)) => found.push(both(least, most)),
        _ => found.extend(least.or(most).and_then(|it| limit(&it))),
    }
    if let Some(selector) = spec.field("selector") {
        validation::selector(&selector, found);
    }
}

fn both<'a, N: Node<'a>>(least: &Entry<'a, N>, most: &Entry<'a, N>) -> Defect {
    let message = format!(
        "it has both minAvailable: {} and maxUnavailable: {}",
        least.shown(),
        most.shown()
    );
    let words = "minAvailable and maxUnavailable cannot be both set";
    let allows_none = Allowance::MaxUnavailable(share(**most)).is_nothing();
    let (spare, kept, help, cost) =
        match allows_none || limit(most).is_some_and(|it| it.edits.is_empty()) {
            true => (
                most,
                "minAvailable",
                "keep only minAvailable",
                "which leaves minAvailable to decide",
            ),
            false => (
                least,
                "maxUnavailable",
                "keep only one. maxUnavailable holds at every count, so take minAvailable out",
                "which leaves maxUnavailable to decide",
            ),
        };
    let defect = spare.refused(message, Judge::ApiServer, words).help(help);
    defect
        .beside(kept)
        .fixed_by([spare.removed()])
        .at_a_cost(cost)
}

fn limit<'a, N: Node<'a>>(written: &Entry<'a, N>) -> Option<Defect> {
    let Shape::Text(text) = written.shape() else {
        let defect = written.invalid("which is below 0", "must be greater than or equal to 0");
        return (written.integer()? < 0).then(|| defect.help("write 0 or more"));
    };
    let digits = text.strip_suffix('%');
    let digits = digits.filter(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit()));
    let words = "a valid percent string must be a numeric string followed by an ending '%'";
    match (digits.map(str::parse::<u64>), text.parse::<u16>()) {
        _ if written.is_unfilled() => None,
        (Some(Ok(..=100)), _) => None,
        (Some(_), _) => Some(
            written
                .invalid("which is above 100%", "must not be greater than 100%")
                .help("write a percentage of its pods"),
        ),
        (None, Ok(count)) => Some(
            written
                .invalid("and a string must be a percentage", words)
                .help(format!("write {count}, with no quotes"))
                .fixed_by([written.becoming(count)]),
        ),
        (None, Err(_)) => Some(
            written
                .invalid("which is neither a count nor a percentage", words)
                .help("write a whole number such as 1, or a percentage such as 25%"),
        ),
    }
}

/// Labels directly under `selector`, as a Service has them, are one mistake.
pub(crate) fn explain_bare_labels<'a, N: Node<'a>>(root: &Entry<'a, N>, unknown: &mut Vec<Defect>) {
    let selector = root.field_at(&["spec", "selector"]);
    let Some(selector) = selector.filter(|_| !unknown.is_empty()) else {
        return;
    };
    let labels = Vec::from_iter(selector.fields().filter(|(_, it)| it.text().is_some()));
    let is_a_field = |key: &str| SELECTOR.names().chain(SPEC.names()).any(|it| it == key);
    let is_taken = |key: &str| selector.at(&["matchLabels", key]).is_some();
    let labels = labels
        .iter()
        .filter(|(key, _)| !is_a_field(key) && !is_taken(key));
    let (mut paths, mut edits) = (Vec::new(), Vec::new());
    for (key, value) in labels {
        let home = selector.path().key("matchLabels");
        edits.extend([Edit::within(home, key, value.to_json()), value.removed()]);
        paths.push(value.path());
    }
    let Some((first, rest)) = paths.split_first() else {
        return;
    };
    unknown.retain(|it| !rest.contains(&it.field));
    if let Some(defect) = unknown.iter_mut().find(|it| it.field == *first) {
        (defect.help, defect.edits) = ("put the labels under matchLabels".to_owned(), edits);
    }
}

/// For policy/v1beta1, in which an empty selector means something else.
pub(crate) fn explain_upgrade<'a, N: Node<'a>>(root: &Entry<'a, N>, defect: Defect) -> Defect {
    let selector = root
        .at(&["spec", "selector"])
        .and_then(crate::analysis::decode::selector);
    let mut written = root.entries_at(&["spec", "selector"]).into_iter();
    if !selector.is_some_and(|it| it.is_empty()) || written.any(|(_, it)| it.text().is_some()) {
        return defect;
    }
    let help = format!(
        "{}, and give it a selector: there an empty one takes every pod",
        defect.help
    );
    defect.help(help).fixed_by([])
}

//! What a sample needs of the rest of the input.

use serde_json::Value;

use super::account::RBAC;
use super::plan::{Plan, name};
use crate::analysis::consumers;
use crate::analysis::decode::Node;
use crate::files::WholeDocument;

/// The objects to install beside `sample`, with its own first. With none, those that any needs.
pub(super) fn of<'a>(plan: &Plan<'a>, sample: Option<&'a WholeDocument>) -> Vec<&'a WholeDocument> {
    let is_sample = |it: &WholeDocument| sample.is_some_and(|sample| std::ptr::eq(sample, it));
    let is_beside =
        |it: &WholeDocument| sample.is_some_and(|own| it.origin.shares_file(&own.origin));
    let mut others = Vec::from_iter(plan.objects.iter().copied().filter(|it| !is_sample(it)));
    others.sort_by_key(|it| !is_beside(it));

    // The sample, what it names, what that names, and so on. Of two with one name the first counts.
    let (mut named, mut next) = (Vec::from_iter(sample), 0);
    while let Some(&from) = named.get(next) {
        for &other in others.iter().filter(|it| refers_to(from, it)) {
            let is_alike = |it: &&WholeDocument| {
                it.of.kind == other.of.kind && name(&it.json) == name(&other.json)
            };
            if !named.iter().any(is_alike) && !would_interfere(other) {
                named.push(other);
            }
        }
        next += 1;
    }
    named.retain(|it| !is_sample(it));

    let is_custom = |it: &WholeDocument| plan.definition_of(it).is_some();
    let is_example = |it: &WholeDocument| {
        is_custom(it) && (scales(plan, it) || has_key(&it.json["spec"], "containers"))
    };
    let examples = Vec::from_iter(plan.objects.iter().filter(|it| is_example(it)));
    // A rendering or a bundle may hold an example beside the operator.
    let of_operator = plan
        .objects
        .iter()
        .filter(|it| it.origin.is_rendering() || it.of.kind.is_workload());
    let of_crds = plan.subjects.iter().map(|it| &it.candidate.crd.meta.origin);
    let of_operator = Vec::from_iter(of_operator.map(|it| &it.origin).chain(of_crds));
    let belongs_elsewhere = |it: &WholeDocument| {
        examples
            .iter()
            .any(|other| other.origin.shares_file(&it.origin))
            && !of_operator
                .iter()
                .any(|other| other.shares_file(&it.origin))
            && it.of.kind.group != RBAC
    };
    let acts_on_it = |it: &WholeDocument| {
        is_custom(it) && (is_example(it) || sample.is_some_and(|own| refers_to(it, own)))
    };
    others.retain(|it| !is_never_run(it) && !scales(plan, it));
    others.retain(|it| is_beside(it) || !acts_on_it(it) && !belongs_elsewhere(it));
    others.retain(|it| !named.iter().any(|known| std::ptr::eq(*known, *it)));
    [named, others].concat()
}

/// Unless a sample names it, as it may a workload whose pod template it takes. It would run the
/// operator a second time, or interfere.
pub(super) fn is_never_run(document: &WholeDocument) -> bool {
    let kind = &document.of.kind;
    kind.is_workload() || kind.is("", "Pod") || would_interfere(document)
}

/// It would fight the steps, or call a server that is not there.
fn would_interfere(document: &WholeDocument) -> bool {
    let kind = &document.of.kind;
    consumers::has_kind(kind)
        || kind.kind.to_lowercase().ends_with("autoscaler")
        || kind.is("apiregistration.k8s.io", "APIService")
}

fn scales(plan: &Plan<'_>, document: &WholeDocument) -> bool {
    let versions = plan
        .definition_of(document)
        .map(|crd| crd.items_at(&["spec", "versions"]));
    (versions.into_iter().flatten()).any(|version| version["subresources"]["scale"].is_object())
}

fn has_key(value: &Value, key: &str) -> bool {
    let members = value.entries().into_iter().map(|(_, member)| member);
    value.get(key).is_some()
        || members
            .chain(value.items())
            .any(|below| has_key(below, key))
}

/// Whether one object has the name of another where a reference may stand.
pub(crate) fn refers_to(from: &WholeDocument, to: &WholeDocument) -> bool {
    let (kind, name) = (&to.of.kind, name(&to.json));
    // A name alone may be a coincidence, and starting pods for one would do harm.
    let needs_kind = kind.is_workload() || kind.is("", "Pod") || *kind == from.of.kind;
    let search = Search {
        kind: &kind.kind,
        name,
        needs_kind,
    };
    let labels = (&from.json).entries_at(&["metadata", "labels"]);
    let is_labelled = labels.into_iter().any(|(key, value)| {
        let is_the_operators = key.contains('/') && !key.contains("kubernetes.io/");
        is_the_operators && *value == name && !needs_kind
    });
    is_labelled || search.finds(&from.json["spec"], "spec")
}

struct Search<'a> {
    kind: &'a str,
    name: &'a str,
    needs_kind: bool,
}

impl Search<'_> {
    /// `key` is that of `value`, or of the list that it is in.
    fn finds(&self, value: &Value, key: &str) -> bool {
        let key = key.to_lowercase();
        match value {
            _ if key.ends_with("labels") || key.ends_with("selector") || key == "metadata" => false,
            Value::String(text) => text == self.name && !self.needs_kind && key != "image",
            Value::Array(items) => items.iter().any(|item| self.finds(item, &key)),
            Value::Object(members) => members.iter().any(|(own, member)| match &**own {
                "name" => *member == self.name && self.is_reference(value, &key),
                _ => self.finds(member, own),
            }),
            _ => false,
        }
    }

    /// Containers, ports and much else have a `name` of their own.
    fn is_reference(&self, object: &Value, key: &str) -> bool {
        match object.text_at(&["kind"]) {
            Some(kind) => kind == self.kind,
            None if self.needs_kind => false,
            None => {
                let endings = ["ref", "refs", "reference", "references"];
                endings.iter().any(|it| key.ends_with(it))
                    || self.kind.to_lowercase().contains(key.trim_end_matches('s'))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_name_is_a_reference_only_where_one_may_stand() {
        let finds = |spec: Value| {
            let (kind, name, needs_kind) = ("DaskCluster", "a", false);
            Search {
                kind,
                name,
                needs_kind,
            }
            .finds(&spec, "spec")
        };
        for spec in [
            json!({"cluster": "a"}),
            json!({"cluster": {"name": "a"}}),
            json!({"parentRefs": [{"name": "a"}]}),
            json!({"of": {"kind": "DaskCluster", "name": "a"}}),
        ] {
            assert!(finds(spec.clone()), "{spec}");
        }
        for spec in [
            json!({"selector": {"matchLabels": {"app": "a"}}}),
            json!({"template": {"metadata": {"name": "a"}}}),
            json!({"containers": [{"name": "a", "image": "a"}]}),
            json!({"parentRef": {"kind": "Gateway", "name": "a"}}),
        ] {
            assert!(!finds(spec.clone()), "{spec}");
        }
    }
}

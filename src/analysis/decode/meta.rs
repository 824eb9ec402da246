//! Metadata, labels and structured selectors.

use super::Node;
use super::deployer::deployer;
use crate::analysis::model::{
    GroupKind, IgnoreAnnotation, Labels, Load, Meta, Origin, Reference, Requirement, Selector,
    Share, Test, split_api_version,
};

pub(crate) fn meta<'a>(node: impl Node<'a>, kind: GroupKind, origin: &Origin) -> Option<Meta> {
    let metadata = node.get("metadata")?;
    let name = metadata.get("name").or(metadata.get("generateName"))?;
    let controller = metadata
        .items_at(&["ownerReferences"])
        .into_iter()
        .find(|owner| owner.is_true("controller"));
    let ignores = metadata
        .entries_at(&["annotations"])
        .into_iter()
        .filter_map(|(key, reason)| {
            Some(IgnoreAnnotation {
                rule: key.strip_prefix(IgnoreAnnotation::PREFIX)?.to_owned(),
                reason: reason.text().unwrap_or_default().trim().to_owned(),
                at: reason.key_place(),
            })
        });
    let is_dump = origin.file().is_some_and(|file| file.is_dump);
    let is_stored = metadata.get("uid").is_some()
        || metadata.get("resourceVersion").is_some()
        || is_dump && node.get("status").is_some_and(|status| status.len() > 0);
    let is_namespaced = || !Load::of(&kind).is_some_and(Load::is_about_types);
    let of_release = origin
        .file()
        .and_then(|file| file.namespace.as_deref())
        .filter(|_| is_namespaced());
    let version = || metadata.text_at(&["resourceVersion"])?.parse().ok();
    let count = |key| metadata.get(key)?.integer()?.try_into().ok();
    let revision = origin.file().and_then(|_| {
        version()
            .or(count("resourceVersion"))
            .or(count("generation"))
    });
    let is_edited = || {
        !matches!(
            Load::of(&kind),
            Some(Load::Pods | Load::Events(_) | Load::Usage | Load::Nodes)
        )
    };
    let deployer = (is_stored && is_edited()).then(|| deployer(metadata));
    Some(Meta {
        revision: revision.unwrap_or(0),
        deployer: deployer.flatten().map(Box::new),
        kind,
        name: name.text()?.to_owned(),
        namespace: metadata
            .text_at(&["namespace"])
            .filter(|name| !name.is_empty())
            .or(of_release)
            .map(str::to_owned),
        owner: controller.map(|owner| Box::new(reference(owner, "", ""))),
        origin: if is_stored {
            origin.stored()
        } else {
            origin.clone()
        },
        deleting: metadata.get("deletionTimestamp").is_some(),
        ignores: ignores.collect(),
        at: name.place(),
    })
}

/// A reference, with what its `apiVersion` and `kind` default to.
pub(crate) fn reference<'a>(node: impl Node<'a>, api_version: &str, kind: &str) -> Reference {
    let given = |key| node.text_at(&[key]).filter(|text| !text.is_empty());
    let (group, version) = split_api_version(given("apiVersion").unwrap_or(api_version));
    Reference {
        kind: GroupKind::new(group, given("kind").unwrap_or(kind)),
        version: version.to_owned(),
        name: node.string_at(&["name"]),
    }
}

pub(crate) fn labels<'a>(node: impl Node<'a>, keys: &[&str]) -> Labels {
    let entries = node.entries_at(keys).into_iter();
    entries
        .map(|(key, value)| (key.to_owned(), value.text().unwrap_or_default().to_owned()))
        .collect()
}

/// The selector that asks for all of these labels.
pub(crate) fn equal_to(labels: Labels) -> Selector {
    let requirements = labels.into_iter().map(|(key, value)| Requirement {
        key,
        test: Test::In(vec![value]),
    });
    Selector(requirements.collect())
}

/// A `LabelSelector`. `None` if an operator is unknown, for which the server refuses the object.
pub(crate) fn selector<'a>(node: impl Node<'a>) -> Option<Selector> {
    let mut selector = equal_to(labels(node, &["matchLabels"]));
    for expression in node.items_at(&["matchExpressions"]) {
        let requirement = requirement(expression)?;
        let is_for_nodes = matches!(requirement.test, Test::Above(_) | Test::Below(_));
        selector.0.push((!is_for_nodes).then_some(requirement)?);
    }
    Some(selector)
}

/// An expression of a selector of labels, of nodes or of scopes.
pub(super) fn requirement<'a>(expression: impl Node<'a>) -> Option<Requirement> {
    let values = expression.strings_at(&["values"]);
    let test = match expression.text_at(&["operator"])? {
        "In" => Test::In(values),
        "NotIn" => Test::NotIn(values),
        "Exists" => Test::Exists,
        "DoesNotExist" => Test::Absent,
        "Gt" => Test::Above(values.first()?.parse().ok()?),
        "Lt" => Test::Below(values.first()?.parse().ok()?),
        _ => return None,
    };
    Some(Requirement {
        key: expression.string_at(&["key"]),
        test,
    })
}

/// A count, or a percentage.
pub(crate) fn share<'a>(written: impl Node<'a>) -> Share {
    let percent = written
        .text()
        .and_then(|text| text.strip_suffix('%')?.parse::<u16>().ok());
    let percent = percent.map(|percent| Share::Percent(percent.into()));
    written
        .count_at(&[])
        .map(Share::Count)
        .or(percent)
        .unwrap_or(Share::Unknown)
}

//! Names, labels and label selectors, as the API server wants them.

use super::entry::{Entry, Judge, is_unfilled};
use super::types::{Field, STRINGS, Type, field, required};
use crate::analysis::decode::Node;
use crate::analysis::model::{Defect, is_label_key, is_label_value, is_subdomain};

pub(super) const METADATA: Type = Type::Object(&[
    field("name", Type::Text),
    field("generateName", Type::Text),
    field("namespace", Type::Text),
    field("labels", STRINGS),
    field("annotations", STRINGS),
    field("finalizers", Type::List(&Type::Text)),
    field("ownerReferences", Type::Any),
    field("managedFields", Type::Any),
    field("creationTimestamp", Type::Any),
    field("deletionTimestamp", Type::Any),
    field("deletionGracePeriodSeconds", Type::Any),
    field("generation", Type::Any),
    field("resourceVersion", Type::Any),
    field("selfLink", Type::Any),
    field("uid", Type::Any),
]);

const fn selector_of(expression: &'static Type) -> [Field; 2] {
    [
        field("matchLabels", STRINGS),
        field("matchExpressions", Type::List(expression)),
    ]
}

pub(crate) const SELECTOR: Type = Type::Object(&selector_of(&Type::Object(&[
    required("key", Type::Text).refused_with("name part must be non-empty"),
    required(
        "operator",
        Type::OneOf(&["In", "NotIn", "Exists", "DoesNotExist"]),
    )
    .refused_with("not a valid selector operator"),
    field("values", Type::List(&Type::Text)),
])));

/// The API server does not validate the selector of a metric.
pub(crate) const UNCHECKED_SELECTOR: Type = Type::Object(&selector_of(&Type::Object(&[
    field("key", Type::Text),
    field("operator", Type::Text),
    field("values", Type::List(&Type::Text)),
])));

/// What the name of an object must be.
#[derive(Clone, Copy)]
pub(crate) enum Naming {
    Subdomain,
    PathSegment,
}

impl Naming {
    /// `suffix` stands for what the API server adds to a `generateName`.
    fn check<'a, N: Node<'a>>(self, name: &Entry<'a, N>, suffix: &str) -> Option<Defect> {
        let text = name.literal()?;
        match self {
            Self::PathSegment if !suffix.is_empty() && matches!(text, "." | "..") => None,
            Self::PathSegment => path_segment(name),
            Self::Subdomain => {
                let whole = text
                    .strip_suffix('-')
                    .map_or(text.to_owned(), |it| format!("{it}-{suffix}"));
                (!is_subdomain(&whole)).then(|| {
                    name.invalid("which is no DNS subdomain", "Invalid value")
                        .help("use a-z, 0-9, - and ., with a letter or a digit at either end")
                })
            }
        }
    }
}

pub(crate) fn path_segment<'a, N: Node<'a>>(name: &Entry<'a, N>) -> Option<Defect> {
    let text = name.literal()?;
    let words = match text.chars().find(|it| ['/', '%'].contains(it)) {
        Some(mark) => format!("may not contain '{mark}'"),
        None if matches!(text, "." | "..") => format!("may not be '{text}'"),
        None => return None,
    };
    let defect = name.invalid("which cannot be part of a URL", &words);
    Some(defect.help("write a name with no / and no %"))
}

pub(crate) fn dns_label<'a, N: Node<'a>>(name: &Entry<'a, N>) -> Option<Defect> {
    let text = name.literal().filter(|it| !it.is_empty())?;
    (!is_subdomain(text) || text.len() > 63 || text.contains('.')).then(|| {
        name.invalid("which is no DNS label", "Invalid value")
            .help("use at most 63 of a-z, 0-9 and -, with no - at either end")
    })
}

pub(super) fn check<'a, N: Node<'a>>(root: &Entry<'a, N>, naming: Naming, found: &mut Vec<Defect>) {
    let Some(metadata) = root.field("metadata") else {
        let lack = root.lacks("metadata", Judge::ApiServer, "Required value");
        return found.push(lack.help("set metadata, with its name"));
    };
    let named = |key| metadata.field(key).filter(|it| it.text() != Some(""));
    let (name, prefix) = (named("name"), named("generateName"));
    if name.is_none() && prefix.is_none() {
        found.push(metadata.lacks("name", Judge::ApiServer, "name or generateName is required"));
    }
    found.extend(name.and_then(|it| naming.check(&it, "")));
    found.extend(prefix.and_then(|it| naming.check(&it, "x")));
    found.extend(metadata.field("namespace").and_then(|it| dns_label(&it)));
    labels(metadata.field("labels"), found);
    for (key, value) in metadata.field("annotations").iter().flat_map(Entry::fields) {
        found.extend(label_key(&value, &key.to_lowercase()).filter(|_| !is_unfilled(key)));
    }
}

fn label_key<'a, N: Node<'a>>(entry: &Entry<'a, N>, key: &str) -> Option<Defect> {
    (!is_label_key(key) && !is_unfilled(key)).then(|| {
        let message = format!("{key:?} is no valid key of a label or an annotation");
        entry
            .refused(message, Judge::ApiServer, "Invalid value")
            .at_key(entry)
            .help(
                "write NAME or DOMAIN/NAME, where NAME has at most 63 letters, digits, -, _ and .",
            )
    })
}

fn label_value<'a, N: Node<'a>>(value: &Entry<'a, N>) -> Option<Defect> {
    let text = value.literal()?;
    (!is_label_value(text)).then(|| {
        value
            .invalid("which is no label value", "Invalid value")
            .help("use at most 63 letters, digits, -, _ and ., with a letter or a digit at either end")
    })
}

fn labels<'a, N: Node<'a>>(labels: Option<Entry<'a, N>>, found: &mut Vec<Defect>) {
    for (key, value) in labels.iter().flat_map(Entry::fields) {
        found.extend(label_key(&value, key).or_else(|| label_value(&value)));
    }
}

pub(crate) fn selector<'a, N: Node<'a>>(selector: &Entry<'a, N>, found: &mut Vec<Defect>) {
    labels(selector.field("matchLabels"), found);
    for expression in selector.members_at(&["matchExpressions"]) {
        let key = expression.field("key").filter(|it| it.text() != Some(""));
        found.extend(key.and_then(|it| label_key(&it, it.text()?)));
        let values = expression.members_at(&["values"]);
        found.extend(values.iter().filter_map(label_value));
        let list = expression.field("values");
        match (expression.text_at(&["operator"]), list) {
            (_, Some(list)) if list.is_unfilled() => {}
            (Some("In" | "NotIn"), _) if values.is_empty() => {
                found.push(expression.lacks("values", Judge::ApiServer, "Required value"));
            }
            (Some(operator @ ("Exists" | "DoesNotExist")), Some(list)) if !values.is_empty() => {
                let message = format!("{} is set, and {operator} takes none", list.path());
                let defect = list.refused(message, Judge::ApiServer, "Forbidden");
                found.push(defect.help("take the values out, or use In or NotIn"));
            }
            _ => {}
        }
    }
}

//! Which edits fix a CRD, apart from how the CRD is written down.

use serde_json::{Value, json};

use crate::analysis::model::{
    Additional, Intent, KeyPath, KnownKey, PathState, Reach, Role, RuleId, ScalePath,
    ScaleSubresource, StrayKey, Suggestion, selector_fields, suggest,
};
use crate::output::terminal::shell_word;

/// A path that lacks more segments than this is not one to build a schema for.
const MOST_DECLARED: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fix {
    pub(crate) rule: RuleId,
    pub(crate) summary: String,
    /// False when it changes how the type behaves, or needs the controller to change too.
    pub(crate) safe: bool,
    pub(crate) edits: Vec<Edit>,
}

/// A change to one entry of the mapping at `parent`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Edit {
    pub(crate) parent: KeyPath,
    pub(crate) key: String,
    pub(crate) change: Change,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Change {
    Set(Value),
    Rename(&'static str),
}

/// The fields that a path which does not work may have meant.
pub(crate) fn candidates(subresource: &ScaleSubresource<'_>, role: Role) -> Suggestion {
    let schema = &subresource.version.schema;
    match (&subresource.paths[role], subresource.path(role)) {
        (state, _) if state.works() => Suggestion::default(),
        (PathState::NearMiss { meant, .. }, _) => Suggestion {
            paths: meant.clone(),
            plain: true,
        },
        (_, Some(path)) => suggest(schema, path, role),
        (_, None) if role == Role::Selector => Suggestion {
            paths: selector_fields(schema),
            plain: true,
        },
        (_, None) => {
            let usual = role.usual_path();
            let declared = matches!(schema.walk(&usual, true), Reach::Field(field) if field.kind.carries(role));
            Suggestion {
                paths: declared.then_some(usual).into_iter().collect(),
                plain: true,
            }
        }
    }
}

/// The fix for one path, if there is no doubt about it.
pub(crate) fn of_path(subresource: &ScaleSubresource<'_>, role: Role) -> Option<Fix> {
    let rule = match subresource.paths[role] {
        _ if !subresource.scales() => return None,
        PathState::Sound | PathState::Undeclared => return None,
        PathState::Absent if subresource.version.mislaid(KnownKey::Path(role)) => return None,
        PathState::Absent if role == Role::Selector => RuleId::SelectorPathMissing,
        PathState::Absent | PathState::Invalid => RuleId::PathInvalid,
        PathState::NotDotted { .. } => RuleId::PathNotDotted,
        PathState::Pruned { .. } => RuleId::PathPruned,
        PathState::WrongType(_) => RuleId::PathWrongType,
        PathState::NearMiss { .. } => RuleId::PathNearMiss,
    };
    let set_path = |path: &ScalePath| Edit {
        parent: subresource.version.subresources_key.key("scale"),
        key: role.key().to_owned(),
        change: Change::Set(path.as_str().into()),
    };
    let suggestion = candidates(subresource, role);
    if let Some(path) = suggestion.certain() {
        return Some(Fix {
            rule,
            summary: format!("set {} to {path}", role.key()),
            safe: true,
            edits: vec![set_path(path)],
        });
    }
    if !suggestion.paths.is_empty() {
        return None;
    }
    let (path, mut edits) = match rule {
        RuleId::PathPruned => (subresource.path(role)?.clone(), Vec::new()),
        RuleId::SelectorPathMissing => (role.usual_path(), vec![set_path(&role.usual_path())]),
        _ => return None,
    };
    let summary = match subresource
        .version
        .schema
        .walk(&path, subresource.crd.prunes)
    {
        Reach::Open => format!(
            "set {} to {path}, which the controller must then fill",
            role.key()
        ),
        Reach::Pruned { segment } => {
            edits.push(declaration(subresource, &path, segment, role)?);
            let duty = if role == Role::Spec { "act on" } else { "fill" };
            format!(
                "declare {path} for {}, which the controller must then {duty}",
                role.key()
            )
        }
        _ => return None,
    };
    Some(Fix {
        rule,
        summary,
        safe: false,
        edits,
    })
}

/// Declares the path's segments from `missing` on.
fn declaration(
    subresource: &ScaleSubresource<'_>,
    path: &ScalePath,
    missing: usize,
    role: Role,
) -> Option<Edit> {
    let segments = path.segments();
    let (declared, absent) = segments
        .split_at_checked(missing)
        .filter(|(_, absent)| absent.len() <= MOST_DECLARED)?;
    let (mut schema, mut parent) = (
        &*subresource.version.schema,
        subresource.version.schema_key.clone(),
    );
    for key in declared {
        (schema, parent) = (schema.property(key)?, parent.key("properties").key(key));
    }
    let (first, below) = absent
        .split_first()
        .filter(|_| schema.additional == Additional::Unset)?;
    let nest = |inner, key: &&str| json!({"type": "object", "properties": {*key: inner}});
    let field = below
        .iter()
        .rev()
        .fold(json!({"type": role.field_type()}), nest);
    Some(if schema.properties.is_empty() {
        Edit {
            parent,
            key: "properties".to_owned(),
            change: Change::Set(json!({*first: field})),
        }
    } else {
        Edit {
            parent: parent.key("properties"),
            key: (*first).to_owned(),
            change: Change::Set(field),
        }
    })
}

pub(crate) fn of_stray_key(stray: &StrayKey) -> Option<Fix> {
    let Intent::Misspelt(known) = stray.intent else {
        return None;
    };
    Some(Fix {
        rule: RuleId::ScaleKeyUnknown,
        summary: format!("rename {} to {}", stray.key, known.name()),
        safe: known != KnownKey::Status,
        edits: vec![Edit {
            parent: stray.parent.clone(),
            key: stray.key.clone(),
            change: Change::Rename(known.name()),
        }],
    })
}

pub(crate) fn of_status(subresource: &ScaleSubresource<'_>) -> Option<Fix> {
    let version = subresource.version;
    (subresource.scales() && !version.has_status && !version.mislaid(KnownKey::Status)).then(|| {
        Fix {
            rule: RuleId::StatusSubresourceMissing,
            summary: "add `status: {}`, after which only writes to /status change the status"
                .to_owned(),
            safe: false,
            edits: vec![Edit {
                parent: version.subresources_key.clone(),
                key: "status".to_owned(),
                change: Change::Set(json!({})),
            }],
        }
    })
}

impl Fix {
    /// The command that applies it to a CRD in a cluster. It fails, rather than patch the wrong
    /// version, if the list of versions has changed since.
    pub(crate) fn kubectl_patch(
        &self,
        subresource: &ScaleSubresource<'_>,
        context: Option<&str>,
    ) -> Option<String> {
        let index = subresource
            .crd
            .versions
            .iter()
            .position(|version| version.name == subresource.version.name)?;
        let mut operations = vec![
            json!({"op": "test", "path": format!("/spec/versions/{index}/name"), "value": subresource.version.name}),
        ];
        for edit in &self.edits {
            let Change::Set(value) = &edit.change else {
                return None;
            };
            operations.push(
                json!({"op": "add", "path": edit.parent.key(&edit.key).pointer(), "value": value}),
            );
        }
        let context = context
            .map(|name| format!(" {}", shell_word(&format!("--context={name}"))))
            .unwrap_or_default();
        let (name, patch) = (
            shell_word(&subresource.crd.meta.name),
            shell_word(&Value::from(operations).to_string()),
        );
        Some(format!(
            "kubectl patch crd {name}{context} --type=json -p {patch}"
        ))
    }
}

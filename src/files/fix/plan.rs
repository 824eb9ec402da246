//! Which edits mend a CRD, apart from how the CRD is written down.

use serde_json::{Value, json};

use crate::analysis::model::{
    Additional, Contract, Intent, KeyPath, KnownKey, PathState, Reach, Role, RuleId, ScalePath,
    StrayKey, Suggestion, selector_fields, suggest,
};
use crate::output::terminal::shell_word;

/// A path that lacks more segments than this is not one to build a schema for.
const MOST_DECLARED: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mend {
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
pub(crate) fn candidates(contract: &Contract<'_>, role: Role) -> Suggestion {
    let schema = &contract.version.schema;
    match (&contract.paths[role], contract.path(role)) {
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

/// The mend for one path, if there is no doubt about it.
pub(crate) fn of_path(contract: &Contract<'_>, role: Role) -> Option<Mend> {
    let rule = match contract.paths[role] {
        _ if !contract.scales() => return None,
        PathState::Sound | PathState::Undeclared => return None,
        PathState::Absent if contract.version.mislaid(KnownKey::Path(role)) => return None,
        PathState::Absent if role == Role::Selector => RuleId::SelectorPathMissing,
        PathState::Absent | PathState::Invalid => RuleId::PathInvalid,
        PathState::NotDotted { .. } => RuleId::PathNotDotted,
        PathState::Pruned { .. } => RuleId::PathPruned,
        PathState::WrongType(_) => RuleId::PathWrongType,
        PathState::NearMiss { .. } => RuleId::PathNearMiss,
    };
    let set_path = |path: &ScalePath| Edit {
        parent: contract.version.subresources_key.key("scale"),
        key: role.key().to_owned(),
        change: Change::Set(path.as_str().into()),
    };
    let suggestion = candidates(contract, role);
    if let Some(path) = suggestion.certain() {
        return Some(Mend {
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
        RuleId::PathPruned => (contract.path(role)?.clone(), Vec::new()),
        RuleId::SelectorPathMissing => (role.usual_path(), vec![set_path(&role.usual_path())]),
        _ => return None,
    };
    let summary = match contract.version.schema.walk(&path, contract.crd.prunes) {
        Reach::Open => format!(
            "set {} to {path}, which the controller must then fill",
            role.key()
        ),
        Reach::Pruned { segment } => {
            edits.push(declaration(contract, &path, segment, role)?);
            let duty = if role == Role::Spec { "act on" } else { "fill" };
            format!(
                "declare {path} for {}, which the controller must then {duty}",
                role.key()
            )
        }
        _ => return None,
    };
    Some(Mend {
        rule,
        summary,
        safe: false,
        edits,
    })
}

/// Declares the path's segments from `missing` on.
fn declaration(
    contract: &Contract<'_>,
    path: &ScalePath,
    missing: usize,
    role: Role,
) -> Option<Edit> {
    let segments = path.segments();
    let (declared, absent) = segments
        .split_at_checked(missing)
        .filter(|(_, absent)| absent.len() <= MOST_DECLARED)?;
    let (mut schema, mut parent) = (
        &*contract.version.schema,
        contract.version.schema_key.clone(),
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

pub(crate) fn of_stray_key(stray: &StrayKey) -> Option<Mend> {
    let Intent::Misspelt(known) = stray.intent else {
        return None;
    };
    Some(Mend {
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

pub(crate) fn of_status(contract: &Contract<'_>) -> Option<Mend> {
    let version = contract.version;
    (contract.scales() && !version.has_status && !version.mislaid(KnownKey::Status)).then(|| Mend {
        rule: RuleId::StatusSubresourceMissing,
        summary: "add `status: {}`, after which only writes to /status change the status"
            .to_owned(),
        safe: false,
        edits: vec![Edit {
            parent: version.subresources_key.clone(),
            key: "status".to_owned(),
            change: Change::Set(json!({})),
        }],
    })
}

impl Mend {
    /// The command that applies it to a CRD in a cluster. It fails, rather than patch the wrong
    /// version, if the list of versions has changed since.
    pub(crate) fn kubectl_patch(
        &self,
        contract: &Contract<'_>,
        context: Option<&str>,
    ) -> Option<String> {
        let index = contract
            .crd
            .versions
            .iter()
            .position(|version| version.name == contract.version.name)?;
        let mut operations = vec![
            json!({"op": "test", "path": format!("/spec/versions/{index}/name"), "value": contract.version.name}),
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
            shell_word(&contract.crd.meta.name),
            shell_word(&Value::from(operations).to_string()),
        );
        Some(format!(
            "kubectl patch crd {name}{context} --type=json -p {patch}"
        ))
    }
}

//! For rules on the three paths.

use serde_json::json;

use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    About, Additional, Change, Edit, Fault, Finding, Fix, Impact, Link, PathState, Reach, Remedy,
    Role, Safety, ScalePath, ScaleSubresource, Schema, Severity, Suggestion, selector_fields,
    suggest,
};
use crate::analysis::rules::{Findings, Rule};

/// A path that lacks more segments than this is not one to build a schema for.
const MOST_DECLARED: usize = 8;

/// Runs a rule on each path. A version that is not served counts only if it gets the CRD refused.
pub(crate) fn check_paths(
    cx: &Context<'_>,
    findings: &mut Findings,
    check: impl Fn(&ScaleSubresource<'_>, Role, &PathState) -> Option<Finding>,
) {
    for subresource in cx
        .definitions
        .iter()
        .flat_map(|definition| &definition.subresources)
        .filter(|subresource| subresource.scales())
    {
        let counts =
            |role: &Role| subresource.version.served || subresource.paths[*role].is_refused(*role);
        findings.extend(
            Role::ALL
                .into_iter()
                .filter(counts)
                .filter_map(|role| check(subresource, role, &subresource.paths[role])),
        );
    }
}

/// Without the current count, scaling goes on from a wrong number.
pub(crate) fn impact_of_losing(role: Role) -> Impact {
    if role == Role::Status {
        Impact::Limits
    } else {
        Impact::Fails
    }
}

/// The link of the chain that a path serves.
pub(crate) fn link_of(role: Role) -> Link {
    match role {
        Role::Spec => Link::Scale,
        Role::Status => Link::CurrentCount,
        Role::Selector => Link::Selector,
    }
}

impl Rule {
    /// A finding on a path that does not work. Its fix is the field that the path plainly meant.
    /// Where no field suggests itself, `help` and `otherwise` serve.
    pub(in crate::analysis::rules) fn on_path(
        &self,
        subresource: &ScaleSubresource<'_>,
        role: Role,
        message: String,
        help: String,
        otherwise: impl FnOnce() -> Option<Remedy>,
    ) -> Finding {
        let (key, wanted, candidates) =
            (role.key(), role.field_type(), candidates(subresource, role));
        let help = match (subresource.path(role), candidates.certain()) {
            (None, Some(field)) => format!("add `{key}: {field}`"),
            (Some(_), None) if !candidates.paths.is_empty() => format!(
                "{} If not, {help}",
                candidates.question().unwrap_or_default()
            ),
            _ => candidates.question().unwrap_or(help),
        };
        let remedy = match (candidates.certain(), candidates.paths.as_slice()) {
            (Some(field), _) => Remedy::Fix(Fix::new(
                subresource,
                vec![set_path(subresource, role, field)],
                Safety::Safe,
            )),
            (None, []) => otherwise().unwrap_or_else(|| {
                Remedy::ByHand(format!(
                    "{key} must name a field of type {wanted} outside lists, and none suggests \
                     itself; add one"
                ))
            }),
            (None, [only]) => Remedy::ByHand(format!(
                "{key} is left as it is; name {only} if that is the field, or add one of type \
                 {wanted}"
            )),
            (None, fields) => {
                let fields = Vec::from_iter(fields.iter().map(ScalePath::as_str)).join(", ");
                Remedy::ByHand(format!(
                    "{key} is left as it is; choose among {fields}, or add a field of type \
                     {wanted}"
                ))
            }
        };
        let fault = subresource.paths[role].fault(role);
        let finding = self
            .on_version(subresource, message)
            .at(&subresource
                .version
                .path(role)
                .and_then(|path| path.at.clone()))
            .about(About::Path(role))
            .link(link_of(role))
            .effect(effect(subresource, role))
            .help(help)
            .remedy(remedy)
            .breaks(fault.into_iter().flat_map(consumers::hurt_by));
        let finding = finding.impact(if subresource.refused {
            Impact::Fails
        } else {
            impact_of_losing(role)
        });
        unless_unneeded(finding, subresource, fault)
    }
}

/// Lowers a finding on a value that nothing could use.
fn unless_unneeded(
    finding: Finding,
    subresource: &ScaleSubresource<'_>,
    fault: Option<Fault>,
) -> Finding {
    match (fault, subresource.only_count()) {
        (Some(Fault::NoSelector | Fault::StatusLost), Some(count)) => finding.level(Severity::Note).effect(format!(
            "none for PDBs, which alone have a use for /scale of a type whose count is always {count}"
        )),
        (Some(Fault::NoSelector), _) if !subresource.crd.namespaced => {
            // A path that leads nowhere is still a slip of its author's.
            let level = subresource.path(Role::Selector).map_or(Severity::Note, |_| Severity::Warning);
            finding.level(level).effect("none: autoscalers cannot reach a cluster-scoped type, with a selector or without")
        }
        _ => finding,
    }
}

/// What people see when this path fails.
pub(crate) fn effect(subresource: &ScaleSubresource<'_>, role: Role) -> &'static str {
    let state = &subresource.paths[role];
    let refuses_writes = matches!(
        state,
        PathState::WrongType(_) | PathState::NotDotted { refused: true, .. }
    );
    match role {
        _ if !subresource.scales() => "the type has no /scale",
        _ if state.is_refused(role) => "the API server refuses the CRD",
        Role::Spec if refuses_writes => {
            "the API server refuses every object that sets the count, and every write through \
             /scale"
        }
        Role::Spec if *state != PathState::Absent => {
            "kubectl scale prints \"scaled\", exits 0 and changes nothing; an HPA gets \
             FailedGetScale"
        }
        Role::Spec => "/scale gives no count",
        Role::Status if refuses_writes => {
            "the API server refuses every status write that sets the field, so autoscalers get no \
             status"
        }
        Role::Status => {
            "the current count always reads 0: kubectl scale --timeout never ends, and \
             AverageValue targets misjudge the load"
        }
        Role::Selector if refuses_writes => {
            "the API server refuses every write that sets the field; an HPA gets InvalidSelector"
        }
        Role::Selector => {
            "an HPA is listed as usual, gets InvalidSelector and never scales on a metric; KEDA \
             and the VPA fail too"
        }
    }
}

/// The fields that a path which does not work may have meant.
fn candidates(subresource: &ScaleSubresource<'_>, role: Role) -> Suggestion {
    let schema = &subresource.version.schema;
    match (&subresource.paths[role], subresource.path(role)) {
        (state, _) if state.works() => Suggestion::default(),
        (PathState::NearMiss { meant, .. }, _) => Suggestion {
            paths: meant.clone(),
            plain: true,
        },
        (_, Some(path)) => suggest(subresource.version, path, role),
        (_, None) if role == Role::Selector => {
            selector_fields(schema, subresource.path(Role::Status))
        }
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

pub(crate) fn set_path(subresource: &ScaleSubresource<'_>, role: Role, path: &ScalePath) -> Edit {
    Edit {
        parent: subresource.version.subresources_key.key("scale"),
        key: role.key().to_owned(),
        change: Change::Set(path.as_str().into()),
    }
}

/// What the controller has to do about a new field, as a fix's caveat.
pub(crate) fn needs_controller(role: Role) -> Safety {
    Safety::Unsafe(if role == Role::Spec {
        "which the controller must then act on"
    } else {
        "which the controller must then fill"
    })
}

/// Declares the path's segments from `missing` on.
pub(crate) fn declaration(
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
    // What an embedded resource has of its own is not the author's to declare.
    let is_built_in = |parent: &Schema, key: &str| {
        parent.embedded && matches!(key, "apiVersion" | "kind" | "metadata")
    };
    for key in declared {
        if is_built_in(schema, key) {
            return None;
        }
        (schema, parent) = (schema.property(key)?, parent.key("properties").key(key));
    }
    let (first, below) = absent.split_first().filter(|(first, _)| {
        schema.additional == Additional::Unset && !is_built_in(schema, first)
    })?;
    let nest = |inner, key: &&str| json!({"type": "object", "properties": {*key: inner}});
    let field = below
        .iter()
        .rev()
        .fold(json!({"type": role.field_type()}), nest);
    let declaring = |schema| Change::Declare {
        schema,
        path: path.clone(),
        role,
    };
    Some(if schema.properties.is_empty() {
        Edit {
            parent,
            key: "properties".to_owned(),
            change: declaring(json!({*first: field})),
        }
    } else {
        Edit {
            parent: parent.key("properties"),
            key: (*first).to_owned(),
            change: declaring(field),
        }
    })
}

//! For rules on the three paths.

use serde_json::json;

use super::unneeded::{left_alone, only_for_pdbs};
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::crd::{PathState, ScaleSubresource, Suggestion, selector_fields, suggest};
use crate::analysis::model::{
    About, Additional, Change, Edit, Fault, FieldPath, Finding, Fix, Impact, Link, Reach, Remedy,
    Safety, ScalePath, Schema, Severity,
};
use crate::analysis::rules::{Findings, Rule};

/// A path that lacks more segments than this is not one to build a schema for.
const MOST_DECLARED: usize = 8;

/// Runs a rule on each path. A version that is not served counts only if it gets the CRD refused.
pub(crate) fn check_paths(
    cx: &Context<'_>,
    findings: &mut Findings,
    check: impl Fn(&ScaleSubresource<'_>, ScalePath, &PathState) -> Option<Finding>,
) {
    for subresource in cx
        .definitions
        .iter()
        .flat_map(|definition| &definition.subresources)
        .filter(|subresource| subresource.scales())
    {
        let counts = |scale_path: &ScalePath| {
            subresource.version.served || subresource.paths[*scale_path].is_refused(*scale_path)
        };
        findings.extend(
            ScalePath::ALL
                .into_iter()
                .filter(counts)
                .filter_map(|scale_path| {
                    let finding = check(subresource, scale_path, &subresource.paths[scale_path])?;
                    Some(without_unneeded_selector(
                        cx,
                        subresource,
                        scale_path,
                        finding,
                    ))
                }),
        );
    }
}

/// Offers no selector to a type that has no use for one. A slip in a path that its author did
/// write is still corrected.
fn without_unneeded_selector(
    cx: &Context<'_>,
    subresource: &ScaleSubresource<'_>,
    scale_path: ScalePath,
    finding: Finding,
) -> Finding {
    let has_none = subresource.paths[scale_path].fault(scale_path) == Some(Fault::NoSelector);
    let is_a_slip = subresource.path(scale_path).is_some()
        && matches!(finding.help.remedy.as_deref(), Some(Remedy::Fix(fix)) if fix.safety == Safety::Safe);
    match cx.expected.needs_no_selector(subresource) {
        Some(why) if has_none && !is_a_slip => left_alone(finding, why),
        _ => finding,
    }
}

/// Without the current count, scaling goes on from a wrong number.
pub(crate) fn impact_of_losing(scale_path: ScalePath) -> Impact {
    if scale_path == ScalePath::Status {
        Impact::Limits
    } else {
        Impact::Fails
    }
}

/// The link of the chain that a path serves.
pub(crate) fn link_of(scale_path: ScalePath) -> Link {
    match scale_path {
        ScalePath::Spec => Link::Scale,
        ScalePath::Status => Link::CurrentCount,
        ScalePath::Selector => Link::Selector,
    }
}

impl Rule {
    /// A finding on a path that does not work. Its fix is the field that the path plainly meant.
    /// Where no field suggests itself, `help` and `otherwise` serve.
    pub(in crate::analysis::rules) fn on_path(
        &self,
        subresource: &ScaleSubresource<'_>,
        scale_path: ScalePath,
        message: String,
        help: String,
        otherwise: impl FnOnce() -> Option<Remedy>,
    ) -> Finding {
        let (key, wanted, candidates) = (
            scale_path.key(),
            scale_path.field_type(),
            candidates(subresource, scale_path),
        );
        let help = match (subresource.path(scale_path), candidates.certain()) {
            (None, Some(field)) => format!("add `{key}: {field}`"),
            (Some(_), None) if !candidates.paths.is_empty() => format!(
                "{} If not, {help}",
                candidates.question().unwrap_or_default()
            ),
            _ => candidates.question().unwrap_or(help),
        };
        let remedy = match (candidates.certain(), candidates.paths.as_slice()) {
            (Some(field), _) => Remedy::Fix(Fix::of_version(
                subresource,
                vec![set_path(subresource, scale_path, field)],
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
                let fields = Vec::from_iter(fields.iter().map(FieldPath::as_str)).join(", ");
                Remedy::ByHand(format!(
                    "{key} is left as it is; choose among {fields}, or add a field of type \
                     {wanted}"
                ))
            }
        };
        let fault = subresource.paths[scale_path].fault(scale_path);
        let finding = self
            .on_version(subresource, message)
            .at(&subresource
                .version
                .path(scale_path)
                .and_then(|path| path.at.clone()))
            .about(About::Path(scale_path))
            .link(link_of(scale_path))
            .effect(effect(subresource, scale_path))
            .help(help)
            .remedy(remedy)
            .breaks(fault.into_iter().flat_map(consumers::hurt_by));
        let finding = finding.impact(if subresource.refused {
            Impact::Fails
        } else {
            impact_of_losing(scale_path)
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
        (Some(Fault::NoSelector | Fault::StatusLost), Some(count)) => only_for_pdbs(finding, count),
        (Some(Fault::NoSelector), _) if !subresource.crd.namespaced => {
            // A path that leads nowhere is still a slip of its author's.
            let level = subresource
                .path(ScalePath::Selector)
                .map_or(Severity::Note, |_| Severity::Warning);
            finding.level(level).effect(
                "none: autoscalers cannot reach a cluster-scoped type, with a selector or without",
            )
        }
        _ => finding,
    }
}

/// What people see when this path fails.
pub(crate) fn effect(subresource: &ScaleSubresource<'_>, scale_path: ScalePath) -> &'static str {
    let state = &subresource.paths[scale_path];
    let refuses_writes = matches!(
        state,
        PathState::WrongType(_) | PathState::NotDotted { refused: true, .. }
    );
    match scale_path {
        _ if !subresource.scales() => "the type has no /scale",
        _ if state.is_refused(scale_path) => "the API server refuses the CRD",
        ScalePath::Spec if refuses_writes => {
            "the API server refuses every object that sets the count, and every write through \
             /scale"
        }
        ScalePath::Spec if *state == PathState::Absent => "/scale gives no count",
        ScalePath::Status if refuses_writes => {
            "the API server refuses every status write that sets the field, so autoscalers get no \
             status"
        }
        ScalePath::Selector if refuses_writes => {
            "the API server refuses every write that sets the field; an HPA gets InvalidSelector"
        }
        _ => effect_of_losing(scale_path),
    }
}

/// What people see when the value at a path is dropped.
pub(crate) fn effect_of_losing(scale_path: ScalePath) -> &'static str {
    match scale_path {
        ScalePath::Spec => {
            "kubectl scale prints \"scaled\", exits 0 and changes nothing; an HPA gets \
             FailedGetScale"
        }
        ScalePath::Status => {
            "the current count always reads 0: kubectl scale --timeout never ends, and \
             AverageValue targets misjudge the load"
        }
        ScalePath::Selector => {
            "an HPA is listed as usual, gets InvalidSelector and never scales on a metric; KEDA \
             and the VPA fail too"
        }
    }
}

/// The fields that a path which does not work may have meant.
fn candidates(subresource: &ScaleSubresource<'_>, scale_path: ScalePath) -> Suggestion {
    let schema = &subresource.version.schema;
    match (&subresource.paths[scale_path], subresource.path(scale_path)) {
        (state, _) if state.works() => Suggestion::default(),
        (PathState::NearMiss { meant, .. }, _) => Suggestion {
            paths: meant.clone(),
            plain: true,
        },
        (_, Some(path)) => suggest(subresource.version, path, scale_path),
        (_, None) if scale_path == ScalePath::Selector => {
            selector_fields(schema, subresource.path(ScalePath::Status))
        }
        (_, None) => {
            let usual = scale_path.usual_path();
            let declared = matches!(schema.walk(&usual, true), Reach::Field(field) if field.kind.carries(scale_path));
            Suggestion {
                paths: declared.then_some(usual).into_iter().collect(),
                plain: true,
            }
        }
    }
}

pub(crate) fn set_path(
    subresource: &ScaleSubresource<'_>,
    scale_path: ScalePath,
    path: &FieldPath,
) -> Edit {
    Edit {
        parent: subresource.version.subresources_key.key("scale"),
        key: scale_path.key().to_owned(),
        change: Change::Set(path.as_str().into()),
    }
}

/// What the controller has to do about a new field, as a fix's caveat.
pub(crate) fn needs_controller(scale_path: ScalePath) -> Safety {
    Safety::Unsafe(if scale_path == ScalePath::Spec {
        "which the controller must then act on"
    } else {
        "which the controller must then fill"
    })
}

/// Declares the path's segments from `missing` on.
pub(crate) fn declaration(
    subresource: &ScaleSubresource<'_>,
    path: &FieldPath,
    missing: usize,
    scale_path: ScalePath,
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
        .fold(json!({"type": scale_path.field_type()}), nest);
    let declaring = |schema| Change::Declare {
        schema,
        path: path.clone(),
        scale_path,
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

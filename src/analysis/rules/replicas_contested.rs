use std::cell::LazyCell;

use super::Findings;
use super::example::{CHECK, CRD, Example, HPA, SHARD};
use super::rule::Rule;
use crate::analysis::autoscaler::ScaleTarget;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::model::{
    Application, Capability, Edit, Field, FieldPath, Finding, Help, Impact, Link, Load, Meta,
    Object, Party, Purpose, Safety, ScalePath, Severity, Topic, WellKnown, Writer, count_or_unset,
};
use crate::analysis::workload::Scaled;

pub(super) const RULE: Rule = Rule {
    id: "replicas-contested",
    level: Severity::Note,
    levels: Some("warning, or note where nothing shows that the count is put back"),
    link: Some(Link::OtherWriters),
    loads: &[Load::Events(Topic::Rescales), Load::Applications],
    traits: &[],
    summary: "Something else writes the count that an autoscaler owns",
    explanation: "A manifest that sets the count puts it back at each apply or sync. That is a \
        warning if the field may be left out and no Application, HelmRelease or Flux Kustomization ignores it; in a \
        sample it is a note. In a cluster it is a warning when managedFields shows that another manager wrote the count after the HPA \
        last scaled, or the HPA's events show it making one change over and over. A GitOps \
        tool should ignore the field; the help gives the rule for the real path, which is \
        not always /spec/replicas. An operator must keep the live value. `why` also says who \
        would undo a change by hand.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SHARD, HPA],
        setup: &[("spec: {replicas: 1}", "spec: {}")],
        fault: ("spec: {}", "spec: {replicas: 3}"),
        finds: "the manifest of Shard/a pins .spec.replicas to 3",
        effect: "each such write undoes the autoscaler's, and the count swings",
    },
    check,
};

/// What stands behind a field manager.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Manager {
    Person,
    /// A tool that applies manifests.
    GitOps,
    /// It writes through `/scale`.
    Autoscaler,
    Operator,
}

impl Manager {
    fn of(writer: &Writer, object: &Meta) -> Self {
        const TOOLS: [&str; 13] = [
            "apply",
            "argocd",
            "configsync",
            "fleet",
            "flux",
            "gitops",
            "helm",
            "kapp",
            "kustomize",
            "pulumi",
            "skaffold",
            "spinnaker",
            "terraform",
        ];
        let name = writer.manager.to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        match writer {
            _ if has(&["kubectl", "scalecheck", "k9s"]) && !writer.applies && !has(&["apply"]) => {
                Self::Person
            }
            Writer {
                through_scale: true,
                ..
            } => Self::Autoscaler,
            _ if has(&TOOLS) && !has(&["operator"]) || has(&["kubectl"]) => Self::GitOps,
            Writer { applies: true, .. }
                if object.owner.is_none() && !has(&["operator", "controller", "manager"]) =>
            {
                Self::GitOps
            }
            _ => Self::Operator,
        }
    }

    fn advise(self, finding: Finding, manager: &str, object: &Meta, path: &FieldPath) -> Finding {
        match self {
            Self::Person => finding.help("change the autoscaler's range, and not the count"),
            Self::GitOps => finding.help(ignore_rule(manager, object, path)),
            Self::Autoscaler => {
                finding.help(format!("{manager} scales it too; keep one of the two"))
            }
            Self::Operator => {
                let owner = object
                    .owner
                    .as_ref()
                    .map(|owner| format!(" of {owner}"))
                    .unwrap_or_default();
                finding.help(format!("the operator{owner} must keep the live value of {path} while an autoscaler drives it, and not write its own")).fix_by(Party::Author)
            }
        }
    }
}

fn ignore_rule(manager: &str, object: &Meta, path: &FieldPath) -> String {
    let (group, kind, pointer) = (&object.kind.group, &object.kind.kind, path.pointer());
    let argo = format!(
        "Argo CD, with RespectIgnoreDifferences=true: ignoreDifferences: [{{group: {group:?}, \
         kind: {kind}, jsonPointers: [{pointer}]}}]"
    );
    let flux = format!(
        "A Flux HelmRelease: driftDetection.ignore: [{{paths: [{pointer}], target: {{kind: \
         {kind}}}}}]"
    );
    let rule = match manager {
        _ if manager.contains("argocd") => argo,
        "helm-controller" => flux,
        "helm" | "kustomize-controller" | "kubectl" | "kubectl-client-side-apply" => {
            return leave_out(path);
        }
        _ => format!("{argo}. {flux}"),
    };
    format!(
        "have GitOps ignore it; or leave it out of the manifest if it has a default, to which the \
         count may then fall once. {rule}"
    )
}

fn leave_out(path: &FieldPath) -> String {
    format!(
        "leave {path} out of the manifest. The first apply without it may take the count to its \
         default, until the autoscaler raises it, so do that at a quiet hour"
    )
}

/// A chart serves those with no autoscaler too.
fn in_a_chart(cx: &Context<'_>, target: &ScaleTarget<'_>) -> Option<String> {
    const UPGRADE: &str =
        "Helm 3 resets the count at each upgrade, and Helm 4 fails the upgrade with a conflict";
    let meta = &target.autoscaler.meta;
    let map = cx.rendering_of(meta).filter(|it| it.is_of_a_chart)?;
    Some(match map.condition_at(meta.at.as_ref()?) {
        Some(condition) => format!(
            "put the line between {{{{- if not {condition} }}}} and {{{{- end }}}}; to delete it would take releases with no autoscaler to one pod. {UPGRADE}"
        ),
        None => format!("leave the line out wherever the autoscaler is rendered. {UPGRADE}"),
    })
}

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let syncs = LazyCell::new(|| {
        Vec::from_iter(
            cx.inventory
                .applications
                .iter()
                .map(|it| &**it)
                .filter(|it| !it.ignored.is_empty()),
        )
    });
    let writing = cx
        .targets
        .iter()
        .filter(|target| target.autoscaler.is_horizontal() && target.reaches);
    findings.extend(writing.filter_map(|target| {
        let scaled = target.scaled?;
        let field = scaled.field(ScalePath::Spec)?;
        let finding = overwritten(cx, target, scaled, field)
            .or_else(|| pinned(target, &scaled.object.meta, field))
            .or_else(|| in_a_manifest(cx, target, scaled, &syncs))?;
        Some(
            finding
                .at(&field.at)
                .effect("each such write undoes the autoscaler's, and the count swings")
                .risks(consumers::horizontal()),
        )
    }));
    findings.extend(
        cx.asked_objects()
            .filter_map(|object| undone_by_hand(cx, object)),
    );
}

fn pinned(target: &ScaleTarget<'_>, meta: &Meta, field: &Field) -> Option<Finding> {
    let (path, applier) = (
        &field.path,
        field.writers.iter().find(|writer| writer.applies),
    );
    let finding = |message| {
        RULE.on_autoscaler(target, message)
            .help(ignore_rule("", meta, path))
    };
    Some(match applier {
        Some(writer) => {
            let finding = finding(format!(
                "what {} last applied to {meta} pins {path}",
                writer.manager
            ));
            Manager::of(writer, meta).advise(finding, &writer.manager, meta, path)
        }
        None if field.last_applied => {
            finding(format!("the manifest last applied to {meta} pins {path}"))
        }

        None => return None,
    })
}

/// `syncs` are the Applications that ignore any field.
fn in_a_manifest<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
    scaled: Scaled<'a>,
    syncs: &[&Application],
) -> Option<Finding> {
    let (meta, field) = (&scaled.object.meta, scaled.field(ScalePath::Spec)?);
    let (path, count) = (
        &field.path,
        field.value().filter(|_| !meta.origin.is_stored())?,
    );
    let ignoring = syncs
        .iter()
        .filter(|it| it.ignores(meta, path) && cx.is_synced_by(meta, it));
    let ignoring = ignoring.max_by_key(|it| it.respects_ignored);
    if ignoring.is_some_and(|it| it.respects_ignored) {
        return None;
    }
    let may_be_left_out = scaled.subresource.is_none_or(|it| {
        WellKnown::fills_count(&meta.kind)
            || it
                .version
                .schema
                .default_at(path, path.segments().len() - 1)
                .is_some()
    });
    let help = match ignoring {
        Some(application) => format!(
            "{} ignores the field when it compares, and a sync for another reason still resets it; add the sync option RespectIgnoreDifferences=true",
            application.meta
        ),
        None if may_be_left_out => match syncs
            .iter()
            .find(|it| it.means_to_ignore(meta, path) && cx.is_synced_by(meta, it))
        {
            Some(application) => format!(
                "{} ignores the field of another group, as an entry with no group is about the core one; add group: {} to that entry",
                application.meta, meta.kind.group
            ),
            None => in_a_chart(cx, target).unwrap_or_else(|| leave_out(path)),
        },
        None => ignore_rule("", meta, path),
    };
    let is_put_back = may_be_left_out
        && ignoring.is_none()
        && meta.origin.purpose() != Purpose::Sample
        && cx.are_together(meta, &target.autoscaler.meta)
        && !cx.may_be_patched(&[(meta, &[path.last()]), (&target.autoscaler.meta, &[])])
        && !cx.is_refused(&target.autoscaler.meta)
        && target.autoscaler.pause().is_none();
    let to = count
        .integer()
        .map(|count| format!(" to {count}"))
        .unwrap_or_default();
    let finding = RULE.on_autoscaler(target, format!("the manifest of {meta} pins {path}{to}"));
    // An overlay with no autoscaler needs the count of its base.
    let autoscaled = cx.builds_of(&target.autoscaler.meta);
    let is_always_autoscaled = cx
        .builds_of(meta)
        .iter()
        .all(|it| autoscaled.iter().any(|its| its.top == it.top));
    let removal = Edit::at(&path.segments(), serde_json::Value::Null);
    let cost = Safety::Unsafe("after which the next apply may take the count to its default once");
    let finding = match (ignoring, may_be_left_out, meta.origin.is_rendering()) {
        (None, true, true) => finding.pattern("pinned in a rendering"),
        (None, true, false) => finding.pattern("pinned in a file"),
        _ => finding,
    };
    let remedy = meta
        .fix(None, vec![removal], cost)
        .filter(|_| is_put_back && is_always_autoscaled);
    Some(finding.help(Help::new(help, remedy)).level(if is_put_back {
        Severity::Warning
    } else {
        Severity::Note
    }))
}

fn overwritten<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
    scaled: Scaled<'a>,
    field: &Field,
) -> Option<Finding> {
    let (status, meta, path) = (target.hpa?.status(), &scaled.object.meta, &field.path);
    let (count, repeats) = (scaled.count(ScalePath::Spec), cx.repeats(target));
    let again = repeats.map(|it| {
        format!(
            "the HPA has had to scale {meta} to {} again and again, {} times",
            it.size, it.times
        )
    });
    let sighted = cx
        .cluster()
        .and_then(|cluster| cluster.rivals.get(&meta.key()));
    let (message, writer, impact) = match (target.rival(field), sighted) {
        (Some(writer), _) => {
            let is_at_odds = status.desired_replicas != count;
            let is_repeated = repeats.is_some() || sighted.is_some();
            let is_a_fight = is_at_odds || is_repeated || cx.is_within(120, status.last_scale_time);
            let impact = match Manager::of(writer, meta) {
                Manager::Person if !is_repeated => is_at_odds.then_some(Impact::Limits),
                _ => Some(if is_a_fight {
                    Impact::Fails
                } else {
                    Impact::Limits
                }),
            };
            let asked = status
                .desired_replicas
                .filter(|_| is_at_odds)
                .map(|it| format!(" to {it}"))
                .unwrap_or_default();
            let message = format!(
                "the field manager {} wrote {} to {path} of {meta} after the HPA last scaled \
                 it{asked}",
                writer.manager,
                count_or_unset(count)
            );
            (message, Some(writer.clone()), impact)
        }
        (None, Some(rival)) => (
            format!(
                "the field manager {} keeps putting {path} back: {}",
                rival.writer.manager,
                again.unwrap_or(format!(
                    "it has undone {} of the HPA's writes to {meta}",
                    rival.times
                ))
            ),
            Some(rival.writer.clone()),
            Some(Impact::Fails),
        ),
        // The HPA has the field just now, so the other can only be told by its last edit.
        (None, None) => {
            let editor = scaled.object.editor.as_deref().map(|name| Writer {
                manager: name.to_owned(),
                time: None,
                through_scale: false,
                applies: false,
            });
            let editor = editor.filter(|it| Manager::of(it, meta) != Manager::Person);
            let suspect = editor
                .as_ref()
                .map(|it| format!("; the last to edit it was {}", it.manager))
                .unwrap_or_default();
            (
                format!(
                    "something keeps putting the count back: {}{suspect}",
                    again?
                ),
                editor,
                Some(Impact::Fails),
            )
        }
    };
    let finding = RULE
        .on_autoscaler(target, message)
        .level(Severity::Warning)
        .impact(impact);
    Some(match writer {
        Some(writer) => Manager::of(&writer, meta).advise(finding, &writer.manager, meta, path),
        // It stops keeping track once the field has no manager.
        None if field.writers.is_empty() => finding.help(
            "find the other writer, such as a second autoscaler, in the audit log; the API server \
 has recorded no field manager",
        ),
        None => finding.help(
            "find the other writer, such as a second autoscaler or a GitOps tool, by watching the \
 target's managedFields",
        ),
    })
}

/// Who would undo `kubectl scale` of an object that no autoscaler drives.
fn undone_by_hand<'a>(cx: &Context<'a>, object: &'a Object) -> Option<Finding> {
    let (scaled, meta) = (cx.scaled(object), &object.meta);
    let field = scaled.field(ScalePath::Spec).filter(|_| {
        !cx.autoscalers_of(meta)
            .any(|it| it.autoscaler.is_horizontal())
    })?;
    let (path, count) = (&field.path, scaled.count(ScalePath::Spec)?);
    let writer = field.writers.iter().find(|it| {
        Manager::of(it, meta) != Manager::Person
            && (it.applies || it.through_scale || meta.owner.is_some())
    })?;
    let help = match (meta.owner.as_deref(), Manager::of(writer, meta)) {
        (_, Manager::Autoscaler) => {
            format!("set the count in {}, or stop it first", writer.manager)
        }
        (_, Manager::GitOps) => format!(
            "change the count in the manifest that {} applies",
            writer.manager
        ),
        (Some(owner), _) => format!("change the count in {owner}, which controls it"),
        (None, _) => format!(
            "find the setting from which {} takes the count",
            writer.manager
        ),
    };
    Some(
        RULE.on_object(
            scaled,
            ScalePath::Spec,
            format!(
                "the field manager {} keeps {path} at {count}",
                writer.manager
            ),
        )
        .effect("kubectl scale prints \"scaled\", and that writer puts the count back")
        .help(help)
        .risks(consumers::needing(Capability::Write))
        .impact(Impact::Limits),
    )
}

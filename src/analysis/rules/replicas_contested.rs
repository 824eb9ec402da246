use super::Findings;
use super::example::{CHECK, CRD, Example, HPA, SHARD};
use super::rule::Rule;
use crate::analysis::consumers;
use crate::analysis::context::{Context, ScaleTarget};
use crate::analysis::model::{Link, Role, Severity, Writer};

pub(super) const RULE: Rule = Rule {
    id: "replicas-contested",
    level: Severity::Note,
    levels: Some("note, or warning once the count was overwritten"),
    link: Some(Link::OtherWriters),
    loads: &[],
    traits: &[],
    summary: "Something else writes the count that an autoscaler owns",
    explanation: "A manifest that sets the count puts it back at each apply or sync (note). When \
        managedFields shows that another manager wrote it after the HPA last scaled, it is a \
        warning. Leave the field out of the manifest if it has a default, or tell the GitOps \
        tool to ignore it; the help gives the rule for the real path, which is not always \
        /spec/replicas.",
    example: Example {
        command: CHECK,
        documents: &[CRD, SHARD, HPA],
        setup: &[("spec: {replicas: 1}", "spec: {}")],
        fault: ("spec: {}", "spec: {replicas: 3}"),
    },
    check,
};

fn check(cx: &Context<'_>, findings: &mut Findings) {
    let writing = cx
        .targets
        .iter()
        .filter(|target| target.autoscaler.is_horizontal() && target.reaches());
    findings.extend(writing.filter_map(|target| {
        let scaled = target.scaled(cx)?;
        let (meta, field) = (&scaled.object.meta, scaled.field(Role::Spec)?);
        let path = &field.path;
        let (severity, message) = match field.writers.iter().find(|writer| overwrote(target, writer)) {
            Some(writer) => (Severity::Warning, format!("{} wrote {path} of {meta} after the HPA last scaled it", writer.manager)),
            None if !meta.origin.is_stored() && field.value().is_some() => (Severity::Note, format!("the manifest of {meta} pins {path}")),
            None if field.last_applied || field.writers.iter().any(|writer| writer.applies) => {
                (Severity::Note, format!("the manifest last applied to {meta} pins {path}"))
            }
            None => return None,
        };
        let (group, kind, pointer) = (&meta.kind.group, &meta.kind.kind, path.pointer());
        let help = format!(
            "leave it out of the manifest if it has a default, or have GitOps ignore it. Argo CD, with \
             RespectIgnoreDifferences=true: ignoreDifferences: [{{group: {group:?}, kind: {kind}, jsonPointers: [{pointer}]}}]. \
             A Flux HelmRelease: driftDetection.ignore: [{{paths: [{pointer}], target: {{kind: {kind}}}}}]"
        );
        Some(
            RULE.on_target(target, message).level(severity)
                .at(&field.at)
                .effect("each such write undoes the autoscaler's, and the count swings")
                .help(help)
                .breaks([])
                .risks(consumers::horizontal()),
        )
    }));
}

/// Whether a manager that is no autoscaler took the count after the HPA's last write.
fn overwrote(target: &ScaleTarget<'_>, writer: &Writer) -> bool {
    let Some(last_scale) = target.hpa.and_then(|hpa| hpa.status.last_scale_time) else {
        return false;
    };
    if !writer.through_scale {
        return writer.time.is_some_and(|time| time >= last_scale);
    }
    // Distributions give the HPA controller all sorts of names, and writes through /scale have no
    // time. The HPA would have taken the field from an earlier writer, so a person came later.
    ["kubectl", "scalecheck"]
        .iter()
        .any(|tool| writer.manager.starts_with(tool))
        && writer.time.is_none_or(|time| time >= last_scale)
}

//! Traces each finding to the place that is edited: a marker, a template or a base.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::analysis::context::Context;
use crate::analysis::model::{
    About, Confidence, Edit, Finding, Location, NotChecked, Purpose, Remedy, TEST_DATA,
};

fn purpose(finding: &Finding) -> Purpose {
    finding
        .span
        .file
        .as_ref()
        .map(|file| file.purpose)
        .unwrap_or_default()
}

/// Sets `source`, sets test data aside, and drops what is said of files that are not judged.
pub(super) fn trace(cx: &Context<'_>, findings: &mut Vec<Finding>) {
    findings.retain(|it| purpose(it).is_judged());
    let is_superseded = |it: &mut Finding| purpose(it) == Purpose::Superseded && !it.is_of_a_crd();
    let of_bases = Vec::from_iter(findings.extract_if(.., is_superseded));
    to_markers(cx, findings);
    set_deleted_aside(cx, findings);
    to_what_was_rendered(cx, findings, &of_bases);
    spare_patches(cx, findings);
    for finding in findings
        .iter_mut()
        .filter(|it| purpose(it) == Purpose::TestData)
    {
        finding.ignored_because = Some(TEST_DATA.into());
    }
}

/// A fix that helps one overlay must not break another.
fn spare_patches(cx: &Context<'_>, findings: &mut [Finding]) {
    for help in findings.iter_mut().map(|it| &mut it.help) {
        if let Some(Remedy::Fix(fix)) = help.remedy.as_deref()
            && let Some(at) = &fix.manifest
        {
            let (kind, name) = (&fix.object.kind.kind, &fix.object.name);
            let mut keys = fix.edits.iter().filter_map(Edit::upsets).chain(fix.keeps);
            if let Some(key) = keys.find(|key| cx.is_relied_on(&at.file, kind, name, key)) {
                help.text += &format!(
                    ". An overlay's patch relies on {key} as it is written, so change both by hand"
                );
                help.remedy = None;
            }
        }
    }
}

/// What every kustomization deletes that takes it in reaches no cluster.
fn set_deleted_aside(cx: &Context<'_>, findings: &mut [Finding]) {
    for finding in findings {
        let file = finding.span.file.as_ref();
        if file.is_some_and(|it| cx.is_deleted(&it.name, &finding.subject)) {
            finding.confidence = Confidence::Possible;
        }
    }
}

/// A marker that has changed since the CRD was generated is not where that CRD's fault lies.
fn to_markers(cx: &Context<'_>, findings: &mut [Finding]) {
    let versions = cx
        .inventory
        .crds
        .iter()
        .flat_map(|crd| crd.versions.iter().map(move |version| (crd, version)));
    let markers = HashMap::<_, _>::from_iter(versions.filter_map(|(crd, version)| {
        let marker = cx
            .marker_of(crd, version)
            .filter(|it| it.difference(version).is_none())?;
        Some((
            (
                crd.meta.origin.file_name()?,
                &*crd.meta.name,
                &*version.name,
            ),
            marker,
        ))
    }));
    for finding in findings
        .iter_mut()
        .filter(|it| it.span.edited_at.is_none() && it.is_of_a_crd())
    {
        let key = finding
            .span
            .file
            .as_ref()
            .zip(finding.part.version.as_deref());
        let key = key.map(|(file, version)| (&*file.name, &*finding.subject.name, version));
        let at = key
            .and_then(|key| markers.get(&key))
            .map(|marker| match finding.part.about {
                Some(About::Path(role)) => marker.path(role).map_or(&marker.at, |path| &path.at),
                _ => &marker.at,
            });
        finding.span.edited_at = at.cloned();
    }
}

/// A finding that a base has by itself is edited there, and any other in the overlay.
fn to_what_was_rendered(cx: &Context<'_>, findings: &mut [Finding], of_bases: &[Finding]) {
    let mut by_rule: HashMap<_, Vec<_>> = HashMap::new();
    for base in of_bases {
        by_rule
            .entry((&base.rule, &base.subject.kind))
            .or_default()
            .push(base);
    }
    for finding in findings {
        let Some((at, map)) = finding
            .span
            .at
            .as_ref()
            .and_then(|at| Some((at, cx.rendering_called(&at.file)?)))
        else {
            continue;
        };
        finding.span.is_guessed = map.is_guessed;
        if finding.span.edited_at.is_some() {
            continue;
        }
        let is_input = |at: &Arc<Location>| map.inputs.binary_search(&at.file).is_ok();
        let alike = by_rule
            .get(&(&finding.rule, &finding.subject.kind))
            .into_iter()
            .flatten();
        let alike = alike.filter(|base| {
            finding.subject.name.contains(&base.subject.name)
                && base.span.at.as_ref().is_some_and(is_input)
        });
        let base = alike.max_by_key(|base| base.subject.name.len());
        // An overlay that has changed the value is to blame for it.
        let marked = |at: &Location| {
            at.excerpt
                .as_ref()
                .and_then(|it| Some(it.text.get(it.marked.clone())?.to_owned()))
        };
        let base = base.filter(|it| {
            it.span
                .at
                .as_ref()
                .is_some_and(|its| marked(its) == marked(at))
        });
        if let Some(base) = base {
            finding.span.edited_at.clone_from(&base.span.at);
            finding.help.remedy.clone_from(&base.help.remedy);
        } else {
            let line = map.behind(at);
            finding.span.value = map.value_behind(&line).map(Box::new);
            finding.span.edited_at = Some(Arc::new(line));
        }
    }
}

/// The types that are marked to scale, and whose CRD is not in the input.
pub(super) fn ungenerated<'a>(cx: &Context<'a>) -> impl Iterator<Item = NotChecked> + use<'a> {
    let inventory = cx.inventory;
    let kinds = HashSet::<_>::from_iter(inventory.crds.iter().map(|crd| &*crd.kind.kind));
    let marked = inventory
        .markers
        .iter()
        .filter(|it| it.is_given && it.paths.is_some());
    // A template does not always show which kind it defines.
    let alone =
        marked.filter(move |it| inventory.fragments.is_empty() && !kinds.contains(&*it.kind));
    alone.map(|it| {
        NotChecked::new(
            format!("{} {} ({}:{})", it.kind, it.version, it.at.file, it.at.line),
            format!(
                "it is marked to scale, and its CRD is not in the input; {}",
                it.regenerate
            ),
        )
    })
}

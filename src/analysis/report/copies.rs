//! One fault in several copies of a CRD, or in several renderings, is shown once.

use std::collections::HashMap;
use std::hash::Hash;

use crate::analysis::model::{About, Location, Place, ReportedFinding, TypeRow};

/// Orders the copies of a CRD, the one that is edited first: a generator's own output, before
/// what is packaged from it.
fn remoteness<'a>(at: &'a Place, crd: &str) -> impl Ord + use<'a> {
    const PACKAGED: [&str; 9] = [
        "bundle", "chart", "deploy", "dist", "helm", "install", "olm", "release", "upgrade",
    ];
    let file = at.as_ref().map_or("", |at| &*at.file);
    let plural = crd.split('.').next().unwrap_or_default();
    let is_packaged = |step: &str| PACKAGED.iter().any(|word| step.starts_with(word));
    let name = file.rsplit('/').next().unwrap_or_default();
    (
        file.contains(" (rendered"),
        !file.contains("crd/bases/"),
        file.split('/').any(is_packaged),
        !name.contains(plural),
        file.len(),
    )
}

/// The indexes of each group of several with one key, the least remote first.
fn groups<'t, T, K: Eq + Hash, R: Ord>(
    things: &'t [T],
    key: impl Fn(&'t T) -> Option<K>,
    remoteness: impl Fn(&'t T) -> R,
) -> Vec<Vec<usize>> {
    let mut groups: HashMap<K, Vec<(usize, &T)>> = HashMap::new();
    for (index, thing) in things.iter().enumerate() {
        if let Some(key) = key(thing) {
            groups.entry(key).or_default().push((index, thing));
        }
    }
    let ordered = groups
        .into_values()
        .filter(|group| group.len() > 1)
        .map(|mut group| {
            group.sort_by_cached_key(|(_, thing)| remoteness(thing));
            Vec::from_iter(group.into_iter().map(|(index, _)| index))
        });
    ordered.collect()
}

pub(super) fn fold_rows(rows: &mut [TypeRow]) {
    let alike = groups(
        rows,
        |row| {
            let stands_alone =
                row.location.is_none() || row.ignored_because.is_some() || !row.steps.is_empty();
            let paths = [&row.paths.spec, &row.paths.status, &row.paths.selector];
            (!stands_alone).then_some((
                &row.crd,
                &row.version,
                row.verdict,
                paths,
                &row.consumers,
                row.only_count,
                &row.reason,
            ))
        },
        |row| remoteness(&row.location, &row.crd),
    );
    for group in alike {
        let shown = group
            .first()
            .and_then(|&first| rows.get(first)?.location.clone());
        for index in group.into_iter().skip(1) {
            if let Some(row) = rows.get_mut(index) {
                row.copy_of.clone_from(&shown);
            }
        }
    }
}

/// What a finding shares with its copies. Variants of an object in several manifests are no
/// copies, as each needs an edit of its own.
fn likeness(finding: &ReportedFinding) -> Option<impl Eq + Hash + '_> {
    let subject = &finding.subject;
    let is_a_template = |at: &Location| at.file.contains("templates/");
    let line = |at: &'_ Location| (at.file.clone(), at.line);
    let (words, source) = match finding.source.as_deref() {
        _ if finding.location.is_none() => return None,
        _ if finding.is_of_a_crd() => (Some((&subject.name, &finding.message)), None),
        // One pattern in one template is mended at one go.
        Some(at) if finding.pattern.is_some() && at.excerpt.is_some() && is_a_template(at) => {
            (None, Some((at.file.clone(), 0)))
        }
        // Names and numbers differ between the renderings of one line.
        Some(at) if at.excerpt.is_some() => (None, Some(line(at))),
        Some(_) => (Some((&subject.name, &finding.message)), None),
        None => return None,
    };
    Some((
        &finding.rule,
        finding.severity,
        Some(&subject.kind).filter(|_| finding.pattern.is_none()),
        &finding.version,
        finding
            .about
            .as_ref()
            .filter(|_| source.is_some())
            .map(About::text),
        words,
        source,
    ))
}

pub(super) fn fold_findings(findings: &mut [ReportedFinding]) {
    let alike = groups(findings, likeness, |it| {
        (it.guessed, remoteness(&it.location, &it.subject.name))
    });
    for group in alike {
        let Some((&first, rest)) = group.split_first() else {
            continue;
        };
        let shown = findings.get(first).and_then(|it| it.location.clone());
        let mut files = Vec::new();
        for &index in rest {
            if let Some(copy) = findings.get_mut(index) {
                copy.copy_of.clone_from(&shown);
                files.extend(copy.location.as_ref().map(|at| at.file.clone()));
            }
        }
        if let Some(shown) = findings.get_mut(first) {
            shown.copies = files.into();
        }
    }
}

//! The cells of the verdict table and the summary line, which several formats share.

use std::collections::HashSet;

use super::standings;
use crate::analysis::consumers;
use crate::analysis::model::{ObjectCounts, Report, TypeRow, Verdict, counted};

/// A heading, then one line of cells for each row.
pub(crate) fn verdicts(rows: &[TypeRow]) -> Vec<Vec<String>> {
    let mut lines = vec![Vec::new(); rows.len() + 1];
    let mut column = |heading: &str, cell: &dyn Fn(&TypeRow) -> String| {
        let cells = std::iter::once(heading.to_uppercase()).chain(rows.iter().map(cell));
        lines
            .iter_mut()
            .zip(cells)
            .for_each(|(line, cell)| line.push(cell));
    };
    if rows.iter().any(|row| row.context.is_some()) {
        column("context", &|row| row.context.clone().unwrap_or_default());
    }
    column("CRD", &|row| row.crd.clone());
    column("version", &|row| match row.version.as_str() {
        "" => "?".to_owned(),
        version => version.to_owned(),
    });
    column("verdict", &|row| row.verdict.to_string());
    for consumer in consumers::all() {
        if let Some(heading) = consumer.column {
            column(heading, &|row| {
                row.consumers.of(consumer).as_str().to_owned()
            });
        }
    }
    if rows.iter().any(|row| row.objects.is_some()) {
        column("objects", &objects);
    }
    let mut seen = HashSet::new();
    if !rows
        .iter()
        .all(|row| seen.insert((&row.context, &row.crd, &row.version)))
    {
        column("file", &|row| {
            row.location
                .as_ref()
                .map(|at| format!("{}:{}", at.file, at.line))
                .unwrap_or_default()
        });
    }
    lines
}

fn objects(row: &TypeRow) -> String {
    let Some(ObjectCounts {
        listed,
        read,
        probed,
    }) = row.objects
    else {
        return "-".to_owned();
    };
    let probed = if probed > 0 {
        format!(", {probed} probed")
    } else {
        String::new()
    };
    match (listed, read) {
        (_, 0) if row.reason.is_some() => "not read".to_owned(),
        (0, _) => "none".to_owned(),
        _ if listed == read => format!("{read} read{probed}"),
        _ => format!("{read} read of {listed}{probed}"),
    }
}

/// The rows of autoscalers and PDBs, under a heading. Those of manifests would say only `unknown`.
pub(super) fn consumers(report: &Report) -> Option<Vec<Vec<String>>> {
    has_states(report).then(|| standings::cells(&report.consumers))
}

fn has_states(report: &Report) -> bool {
    report.summary.files.is_none() && !report.consumers.is_empty()
}

/// What was not checked and why: rows first, then everything else.
pub(super) fn gaps(report: &Report) -> impl Iterator<Item = (String, &str)> {
    let rows = report.types.iter().filter_map(|row| {
        let place = row
            .location
            .as_ref()
            .map(|at| format!(" ({}:{})", at.file, at.line))
            .unwrap_or_default();
        Some((
            format!("{} {}", row.crd, row.version).trim_end().to_owned() + &place,
            row.reason.as_deref()?,
        ))
    });
    rows.chain(
        report
            .not_checked
            .iter()
            .map(|gap| (gap.what.clone(), gap.reason.as_str())),
    )
}

pub(super) fn summary(report: &Report) -> String {
    let counts = Verdict::ALL.map(|verdict| (report.count(verdict), verdict));
    let verdicts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, verdict)| format!("{count} {verdict}"))
        .collect();
    let (totals, unjudged) = (&report.summary, gaps(report).count());
    let mut parts = vec![
        match (report.has_judged_anything(), verdicts.is_empty()) {
            (true, false) => verdicts.join(", "),
            (true, true) => "no CRD with a scale subresource".to_owned(),
            (false, _)
                if unjudged > 0 || !report.findings.is_empty() || !report.problems.is_empty() =>
            {
                "nothing was judged".to_owned()
            }
            (false, _) => "nothing was judged: no CRD with a scale subresource, no autoscaler and \
                           no PDB was found"
                .to_owned(),
        },
        format!(
            "{}, {}, {}",
            counted(totals.errors, "error"),
            counted(totals.warnings, "warning"),
            counted(totals.notes, "note")
        ),
    ];
    parts.extend(has_states(report).then(|| standings::tally(&report.consumers)));
    parts.extend(
        (totals.in_baseline > 0).then(|| format!("{} in the baseline", totals.in_baseline)),
    );
    parts.extend((totals.ignored > 0).then(|| format!("{} ignored", totals.ignored)));
    parts.extend((unjudged > 0).then(|| format!("{unjudged} not checked")));
    parts.extend(totals.files.map(|files| {
        format!(
            "{} checked, {} skipped",
            counted(files.checked, "file"),
            files.skipped
        )
    }));
    parts.extend(
        (!report.problems.is_empty())
            .then(|| format!("incomplete: {}", counted(report.problems.len(), "problem"))),
    );
    parts.join("; ")
}

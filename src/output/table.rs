//! The cells of the verdict table and the summary line, which several formats share.

use std::collections::{HashMap, HashSet};

use super::{Style, states};
use crate::analysis::model::{
    ObjectCounts, Report, Severity, Summary, TEST_DATA, TypeRow, Verdict, counted, listed,
    reading_order,
};
use crate::analysis::{consumers, kubectl};

/// A heading, then one line of cells for each row that is no copy.
pub(crate) fn verdicts(report: &Report) -> Option<Vec<Vec<String>>> {
    let rows = Vec::from_iter(report.shown_rows());
    let mut lines = vec![Vec::new(); rows.len() + 1];
    let mut column = |heading: &str, cell: &dyn Fn(&TypeRow) -> String| {
        let cells = std::iter::once(heading.to_uppercase()).chain(rows.iter().copied().map(cell));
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
            column(heading, &|row| match row.only_count {
                Some(_) if *consumer == kubectl::CONSUMER => "PDB only".to_owned(),
                _ => row.consumers.of(consumer).as_str().to_owned(),
            });
        }
    }
    if rows.iter().any(|row| row.objects.is_some()) {
        column("objects", &objects);
    }
    let mut copies: HashMap<_, usize> = HashMap::new();
    for row in report.types.iter().filter(|row| row.copy_of.is_some()) {
        *copies
            .entry((reading_order(&row.copy_of), &row.crd, &row.version))
            .or_default() += 1;
    }
    let mut seen = HashSet::new();
    if !copies.is_empty()
        || !rows
            .iter()
            .all(|row| seen.insert((&row.context, &row.crd, &row.version)))
    {
        column("file", &|row| {
            row.location
                .as_ref()
                .map(|at| {
                    match copies.get(&(reading_order(&row.location), &row.crd, &row.version)) {
                        Some(more) => format!("{}:{} (+{more})", at.file, at.line),
                        None => format!("{}:{}", at.file, at.line),
                    }
                })
                .unwrap_or_default()
        });
    }
    (!rows.is_empty()).then_some(lines)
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
pub(super) fn consumers(report: &Report, style: Style) -> Option<Vec<Vec<String>>> {
    has_states(report).then(|| states::table(&report.consumers, style))
}

fn has_states(report: &Report) -> bool {
    report.summary.files.is_none() && !report.consumers.is_empty()
}

/// What was not checked and why. One line stands for several files with one cause.
pub(super) fn folded_gaps(report: &Report, style: Style) -> Vec<(String, String)> {
    const MANY: usize = 3;
    let whole = |(what, reason): (String, &str)| (what, reason.to_owned());
    if style.verbose || report.summary.files.is_none() {
        return report.gaps().map(whole).collect();
    }
    let causes = report
        .not_checked
        .iter()
        .filter_map(|it| Some((&*it.reason, it.cause?)));
    let causes = HashMap::<_, _>::from_iter(causes);
    let (mut groups, mut numbers) = (Vec::<(Vec<(String, &str)>, &str)>::new(), HashMap::new());
    for (what, reason) in report.gaps() {
        let cause = causes.get(reason).copied().unwrap_or(reason);
        let number = *numbers.entry(cause).or_insert(groups.len());
        match groups.get_mut(number) {
            Some((all, _)) => all.push((what, reason)),
            None => groups.push((vec![(what, reason)], cause)),
        }
    }
    let lines = groups.into_iter().flat_map(|(all, cause)| {
        let differ = all.iter().any(|(_, reason)| *reason != cause);
        let hint = if differ { " (-v shows each)" } else { "" };
        match all.len() < MANY {
            true => all.into_iter().map(whole).collect(),
            false => vec![(
                listed(all.iter().map(|(what, _)| what)),
                format!("{cause}{hint}"),
            )],
        }
    });
    lines.collect()
}

/// "3 of 5 autoscalers and PDBs judged".
fn coverage(totals: &Summary) -> Option<String> {
    let unrendered = totals.files.map(|it| it.unrendered).unwrap_or_default();
    let all = totals.consumers + totals.unjudged_consumers + unrendered.total();
    let hint = match unrendered.in_charts {
        count @ 1.. if !unrendered.was_tried => format!(" ({count} more with --render)"),
        _ => String::new(),
    };
    (all > 0).then(|| {
        format!(
            "{} of {} judged{hint}",
            totals.consumers,
            states::how_many(all)
        )
    })
}

pub(super) fn summary(report: &Report) -> String {
    let counts = Verdict::ALL.map(|verdict| (report.count(verdict), verdict));
    let verdicts: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, verdict)| format!("{count} {verdict}"))
        .collect();
    let (totals, unjudged) = (&report.summary, report.gaps().count());
    let shown = || report.findings.iter().filter(|it| it.copy_of.is_none());
    let at = |severity| {
        counted(
            shown().filter(|it| it.severity == severity).count(),
            Severity::as_str(severity),
        )
    };
    let in_baseline = shown().filter(|it| it.in_baseline).count();
    let mut parts = vec![
        match (report.has_judged_anything(), verdicts.is_empty()) {
            (true, false) => verdicts.join(", "),
            // Whoever has only autoscalers and PDBs has not asked about CRDs.
            (true, true) if totals.consumers > 0 || has_states(report) => String::new(),
            (true, true) => "no CRD with a scale subresource".to_owned(),
            (false, _)
                if unjudged > 0
                    || totals.files.is_some_and(|it| it.test_data > 0)
                    || !report.findings.is_empty()
                    || !report.problems.is_empty() =>
            {
                "nothing was judged".to_owned()
            }
            (false, _) => {
                "nothing was judged: no autoscaler, no PDB and no type that scales was found"
                    .to_owned()
            }
        },
        [Severity::Error, Severity::Warning, Severity::Note]
            .map(at)
            .join(", "),
    ];
    let guessed = shown()
        .filter(|it| it.guessed && it.severity > Severity::Note)
        .count();
    parts.extend(
        (guessed > 0).then(|| format!("{guessed} only with guessed values, which fail no run")),
    );
    parts.extend(match has_states(report) {
        true => Some(states::tally(&report.consumers)),
        false => coverage(totals),
    });
    parts.extend((in_baseline > 0).then(|| format!("{in_baseline} in the baseline")));
    parts.extend((totals.copies > 0).then(|| format!("{} more in copies", totals.copies)));
    parts.extend((totals.ignored > 0).then(|| format!("{} ignored", totals.ignored)));
    parts.extend((unjudged > 0).then(|| format!("{unjudged} not checked")));
    parts.extend(totals.files.map(|files| {
        let aside = match files.test_data {
            0 => String::new(),
            count => format!(", {count} set aside as {TEST_DATA}"),
        };
        format!(
            "{} checked{aside}, {} skipped",
            counted(files.checked, "file"),
            files.skipped
        )
    }));
    parts.extend(
        (!report.problems.is_empty())
            .then(|| format!("incomplete: {}", counted(report.problems.len(), "problem"))),
    );
    parts.retain(|it| !it.is_empty());
    parts.join("; ")
}

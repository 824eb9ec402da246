//! The cron trigger, which holds a floor between two times.

use croner::parser::{CronParser, Seconds, Year};

use super::trigger_metadata::broken;
use crate::analysis::decode::Node;
use crate::analysis::model::{Defect, closest};
use crate::analysis::validation::Entry;

/// Why KEDA's parser does not take a schedule. That one knows less than croner does.
fn objection(schedule: &str) -> Option<String> {
    // It may start with a zone of its own.
    let fields = Vec::from_iter(schedule.split_whitespace().filter(|it| !it.contains("TZ=")));
    let [_, _, day, _, weekday] = fields[..] else {
        return Some(format!("it has {} fields, and needs 5", fields.len()));
    };
    let letters = |field: &str| field.to_lowercase().replace("wed", "");
    if [day, weekday]
        .iter()
        .any(|it| letters(it).contains(['l', 'w', '#']))
    {
        return Some("KEDA knows no L, W or #".to_owned());
    }
    if weekday.split([',', '-']).any(|it| it == "7") {
        return Some("the days of the week are 0 to 6, and Sunday is 0".to_owned());
    }
    let parser = CronParser::builder()
        .seconds(Seconds::Disallowed)
        .year(Year::Disallowed)
        .sloppy_ranges(true);
    let parsed = parser.build().parse(&fields.join(" ").replace('?', "*"));
    parsed
        .err()
        .map(|_| "a field is out of its range, or is no number".to_owned())
}

pub(super) fn check<'a, N: Node<'a>>(metadata: &Entry<'a, N>, found: &mut Vec<Defect>) {
    let [start, end] = ["start", "end"].map(|key| metadata.field(key));
    for time in [&start, &end].into_iter().flatten() {
        // `@daily` and `1#2` are no placeholders.
        let text = time.text().filter(|it| {
            !time.is_unfilled() || it.starts_with('@') || it.contains('#') && !it.contains('{')
        });
        if let Some(why) = text.filter(|it| !it.is_empty()).and_then(objection) {
            let message = format!(
                "its cron trigger has the schedule {}, but {why}",
                time.shown()
            );
            found.push(
                broken(time, message)
                    .help("write MINUTE HOUR DAY MONTH WEEKDAY, such as 0 8 * * 1-5"),
            );
        }
    }
    if let Some((_, end)) = start
        .zip(end)
        .filter(|(start, end)| start.literal() > Some("") && start.text() == end.text())
    {
        let message = format!("its cron trigger starts and ends at {}", end.shown());
        found.push(broken(&end, message).help("give it an end at another time"));
    }
    if let Some(count) = metadata.field("desiredReplicas")
        && count
            .literal()
            .is_some_and(|it| !it.is_empty() && !it.parse().is_ok_and(|count: i64| count != 0))
    {
        let message = format!("its cron trigger has desiredReplicas: {}", count.shown());
        found.push(broken(&count, message).help(
            "a cron trigger is a floor of 1 or more. Give the hours in which the target should run; outside them the count falls to minReplicaCount",
        ));
    }
    found.extend(metadata.field("timezone").and_then(|it| zone(&it)));
}

/// Only the form is judged, as the zones that KEDA knows are those of its own image.
fn zone<'a, N: Node<'a>>(written: &Entry<'a, N>) -> Option<Defect> {
    #[rustfmt::skip]
    const AREAS: [&str; 16] = [
        "Africa", "America", "Antarctica", "Arctic", "Asia", "Atlantic", "Australia", "Brazil",
        "Canada", "Chile", "Etc", "Europe", "Indian", "Mexico", "Pacific", "US",
    ];
    #[rustfmt::skip]
    const NO_ZONES: [&str; 12] = [
        "BST", "CDT", "CEST", "CST", "EDT", "IST", "JST", "KST", "MDT", "PDT", "PST", "utc",
    ];
    let text = written
        .text()
        .filter(|it| !written.is_unfilled() || NO_ZONES.contains(it))?;
    let is_wrong = match text.split_once('/') {
        _ if text.contains(' ') => true,
        Some((area, _)) => !AREAS.contains(&area) && closest(area, AREAS).is_some(),
        None => NO_ZONES.contains(&text) || text.starts_with("UTC+") || text.starts_with("UTC-"),
    };
    is_wrong.then(|| {
        let message = format!(
            "its cron trigger has the time zone {}, which does not exist",
            written.shown()
        );
        broken(written, message)
            .help("write a name of the IANA database, such as Europe/Berlin or UTC")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedule_has_five_plain_fields() {
        for sound in [
            "0 8 * * *",
            "*/5 8-17 ? JAN-JUL MON-WED",
            "30 6 1,15 * 0",
            "5/15 * * * 1-5",
        ] {
            assert_eq!(objection(sound), None, "{sound}");
        }
        for faulty in [
            "0 24 * * *",
            "0 0 8 * * *",
            "@daily",
            "0 8 * * 1-7",
            "0 8 L * *",
            "0 22-6 * * *",
            "8:00",
        ] {
            assert!(objection(faulty).is_some(), "{faulty}");
        }
    }
}

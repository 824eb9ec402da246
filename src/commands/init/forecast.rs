//! What the job's `check` comes to today, found by running it.

use std::path::Path;

use super::survey::{Survey, input};
use crate::analysis::model::counted;
use crate::analysis::report::Settings;
use crate::commands::check;
use crate::files::config::Config;
use crate::files::{Input, Release, Sources};

/// `None` if it passes.
pub(super) fn of(folder: &Path, survey: &Survey) -> Option<String> {
    let command = survey.check();
    let config = Config::find(Some(folder)).map_err(|it| it.to_string());
    let ready = config.and_then(|it| Ok((input(folder, &it)?, it)));
    let (input, config) = match ready {
        Ok(ready) => ready,
        Err(error) => return Some(format!("The job will fail on the configuration: {error}")),
    };
    let sources = Sources::of_repository(&Input {
        render: survey.renders().then(Release::default),
        ..input
    });
    let settings = Settings {
        strict: config.strict,
        ..config.settings(&[])
    };
    let (report, threshold) = (
        check::judge(&sources, &settings),
        config.fail_on.unwrap_or_default(),
    );
    let failing = report
        .findings
        .iter()
        .filter(|it| it.copy_of.is_none() && threshold.is_reached_by(it));
    match (failing.count(), report.problems.first()) {
        (0, None) => None,
        (0, Some(problem)) if sources.has_failed_tool => Some(format!(
            "`{command}` could not be tried here, so nothing shows how the job ends: {problem}"
        )),
        (0, Some(problem)) => Some(format!(
            "`{command}` cannot finish today, so the job will fail: {problem}"
        )),
        (count, _) => Some(format!(
            "`{command}` fails on {} today, so the job will fail. `scalecheck fix` or --baseline gets you started.",
            counted(count, "finding")
        )),
    }
}

//! `init`: writes the configuration and the CI step that fit a repository.

mod ci;
mod survey;

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::analysis::model::counted;
use crate::files::config;
use ci::{Ci, Install};
use survey::Survey;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("{} is not a folder", .0.display())]
    NoFolder(PathBuf),
    #[error("cannot write {}: {source}", path.display())]
    Unwritable { path: PathBuf, source: io::Error },
}

/// Returns what it did, and what is left to do, as lines for the user.
pub(crate) fn run(root: &Path) -> Result<Vec<String>, Error> {
    if !root.is_dir() {
        return Err(Error::NoFolder(root.to_owned()));
    }
    let (survey, ci) = (Survey::of(root), Ci::of(root));
    let mut lines = vec![survey.to_string()];
    let mut create = |name: &str, text: &str| {
        let is_new = create(&root.join(name), text)?;
        lines.push(match is_new {
            true => format!("wrote {name}"),
            false => format!("{name} exists, and is left as it is"),
        });
        Ok(is_new)
    };
    create(config::FILE_NAME, &configuration(&survey))?;
    let has_new_job = create(ci.file(), &ci.job(&survey, Install::OF_THIS_BUILD))?;
    lines.push(String::new());
    lines.push(
        if has_new_job {
            "The job runs:"
        } else {
            "A job that fits would run:"
        }
        .to_owned(),
    );
    lines.extend(
        survey
            .commands()
            .iter()
            .map(|command| format!("  {command}")),
    );
    if has_new_job {
        lines.push(String::new());
        lines.extend(ci.left_to_do(Install::OF_THIS_BUILD).map(str::to_owned));
        if survey.operator.is_some() {
            lines.push(
                "Try the prove step here first: the command that starts the operator is a guess."
                    .to_owned(),
            );
        }
    }
    if survey.errors > 0 {
        lines.push(format!(
            "`scalecheck check` finds {} today, so the job will fail. `scalecheck fix` or --baseline gets you started.",
            counted(survey.errors, "error")
        ));
    }
    Ok(lines)
}

/// False if something has that name already, be it a link to nothing.
fn create(path: &Path, text: &str) -> Result<bool, Error> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        match OpenOptions::new().write(true).create_new(true).open(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            file => file?.write_all(text.as_bytes()).map(|()| true),
        }
    };
    write().map_err(|source| Error::Unwritable {
        path: path.to_owned(),
        source,
    })
}

fn configuration(survey: &Survey) -> String {
    let mut text = "# The lowest level that fails a run: error, warning, note or never.\nfail-on = \"error\"\n".to_owned();
    if survey.has_unknown_targets {
        text += "\n# Some autoscalers target types whose CRD is not here. Name the files or folders that have it.\n# crds = [\"../crds\"]\n";
    }
    if survey.operator.is_some() && !survey.autoscalable.is_empty() {
        text += "\n# An HPA can scale these types today. What takes that away is an error.\n[consumers]\n";
        text.extend(
            survey
                .autoscalable
                .iter()
                .map(|crd| format!("{} = [\"hpa\"]\n", serde_json::Value::from(&**crd))),
        );
    }
    text + "\n# To live with a finding:\n# [[ignore]]\n# rule = \"replicas-contested\"\n# name = \"web\"\n# reason = \"why it is all right\"\n"
}

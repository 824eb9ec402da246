//! `init`: writes the configuration and the CI step that fit a repository.

mod ci;
mod forecast;
mod operator;
mod survey;

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::analysis::model::listed;
use crate::files::{config, is_repository};
use crate::os::with_slashes;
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
pub(crate) fn run(folder: &Path) -> Result<Vec<String>, Error> {
    let real = folder.canonicalize().ok().filter(|it| it.is_dir());
    let real = real.ok_or_else(|| Error::NoFolder(folder.to_owned()))?;
    // CI finds its files only at the root.
    let root = real
        .ancestors()
        .find(|it| is_repository(it))
        .unwrap_or(&real);
    let below = real.strip_prefix(root).unwrap_or(Path::new(""));
    let up = "../".repeat(below.components().count());
    let (mut survey, ci) = (Survey::of(folder, with_slashes(below)), Ci::of(root));
    let mut lines = vec![survey.to_string()];
    let mut create = |name: &str, text: &str| {
        let is_new = create(&folder.join(name), text)?;
        lines.push(match is_new {
            true => format!("wrote {name}"),
            false => format!("{name} exists, and is left as it is"),
        });
        Ok(is_new)
    };
    // A second one would take the place of one further up.
    let above = config::Config::find(Some(folder)).ok().map(|it| it.folder);
    let above = above.filter(|it| *it != real && it.starts_with(root) && real.starts_with(it));
    let steps = above.and_then(|it| Some(real.strip_prefix(it).ok()?.components().count()));
    let has_new_configuration = create(
        &("../".repeat(steps.unwrap_or(0)) + config::FILE_NAME),
        &configuration(&survey),
    )?;
    // The table of a configuration further up is that of another project.
    survey.has_table = has_new_configuration || survey.has_table && steps.is_none();
    let has_new_job = create(
        &(up + &ci.file(&survey)),
        &ci.job(&survey, Install::OF_THIS_BUILD),
    )?;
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
    let operator = survey.operator.as_ref();
    if let Some(operator) = operator.filter(|_| has_new_configuration) {
        lines.push("prove starts the operator with:".to_owned());
        lines.push(format!("  {}", operator.program.command));
    }
    if has_new_job || has_new_configuration {
        lines.push(String::new());
    }
    if has_new_job {
        lines.extend(ci.left_to_do(&survey, Install::OF_THIS_BUILD));
    }
    if let Some(operator) =
        operator.filter(|_| has_new_configuration || has_new_job && !survey.has_table)
    {
        lines.push("Try the prove step here first: how the operator starts is a guess.".to_owned());
        let left_out = &operator.inputs.left_out;
        lines.extend(
            (!left_out.is_empty())
                .then(|| format!("It leaves out {}, for lack of a sample.", listed(left_out))),
        );
    }
    lines.extend(forecast::of(folder, &survey));
    Ok(lines)
}

/// False if something has that name already, be it a link to nothing.
fn create(path: &Path, text: &str) -> Result<bool, Error> {
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        match OpenOptions::new().write(true).create_new(true).open(path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            file => {
                let mut file = file?;
                let written = file
                    .write_all(text.as_bytes())
                    .and_then(|()| file.sync_all());
                // The next run would keep a file that is cut short. The write's error says more.
                written
                    .map(|()| true)
                    .inspect_err(|_| drop(fs::remove_file(path)))
            }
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
    text.extend(survey.operator.iter().map(operator::Operator::table));
    text + "\n# To live with a finding:\n# [[ignore]]\n# rule = \"replicas-contested\"\n# name = \"web\"\n# reason = \"why it is all right\"\n"
}

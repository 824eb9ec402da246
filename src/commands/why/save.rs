//! `why --save`: the file, and the command that makes one.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::analysis::model::{ObjectKey, Resource};
use crate::analysis::saved::RECORD;
use crate::output;
use crate::output::terminal::shell_line;

#[derive(Debug, thiserror::Error)]
pub(crate) enum SaveError {
    #[error("--save needs a file, as the answer goes to standard output")]
    NoFile,
    #[error("{} exists, and is not from --save; name another file", .0.display())]
    Taken(PathBuf),
    #[error("cannot save to {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
}

/// Only an empty file or an earlier save is written over.
pub(super) fn check_is_free(path: &Path) -> Result<(), SaveError> {
    if path == Path::new("-") {
        return Err(SaveError::NoFile);
    }
    let old = path
        .is_file()
        .then(|| std::fs::read(path).ok())
        .flatten()
        .unwrap_or_default();
    let is_saved = |list: Value| {
        list.pointer("/items/0/kind")
            .is_some_and(|kind| kind == RECORD.kind)
    };
    match old.is_empty() || serde_json::from_slice(&old).is_ok_and(is_saved) {
        true => Ok(()),
        false => Err(SaveError::Taken(path.to_owned())),
    }
}

pub(super) fn write(path: &Path, list: &Value) -> Result<(), SaveError> {
    std::fs::write(path, output::json(list)).map_err(|cause| SaveError::Unwritable {
        path: path.to_owned(),
        cause,
    })
}

/// The command that saves all that concerns a subject.
pub(super) fn command(subject: &ObjectKey, dump: &[PathBuf]) -> String {
    let what = format!("{}/{}", subject.kind.type_name(), subject.name);
    let scope = subject.namespace.as_deref().map(in_namespace);
    command_line(&what, scope.as_deref(), dump)
}

/// The command that saves a list, of one namespace or of all.
pub(super) fn command_for_list(
    types: &[Resource],
    namespace: Option<&str>,
    dump: &[PathBuf],
) -> String {
    let what = Vec::from_iter(types.iter().map(|it| it.kind.type_name())).join(",");
    let scope = namespace.map_or("-A".to_owned(), in_namespace);
    command_line(&what, Some(&scope), dump)
}

fn in_namespace(name: &str) -> String {
    format!("--namespace={name}")
}

/// It writes over no file in the working folder, and over none of the dump, in case it is run where
/// that is.
fn command_line(what: &str, scope: Option<&str>, dump: &[PathBuf]) -> String {
    let inside = dump
        .iter()
        .flat_map(|it| it.read_dir().into_iter().flatten().flatten());
    let names = dump
        .iter()
        .filter_map(|it| Some(it.file_name()?.to_owned()));
    let taken: Vec<OsString> = names.chain(inside.map(|it| it.file_name())).collect();
    let is_free = |name: &String| {
        Path::new(name).symlink_metadata().is_err() && !taken.iter().any(|it| it == &**name)
    };
    let numbered = (2..u32::MAX).map(|number| format!("saved-{number}.json"));
    let file = std::iter::once("saved.json".to_owned())
        .chain(numbered)
        .find(is_free);
    // A kind in a dump can be any text, and must not pass for a flag.
    let words = ["scalecheck", "why", what.trim_start_matches('-')]
        .into_iter()
        .chain(scope);
    shell_line(words.chain(["--save", &file.unwrap_or_default()]))
}

//! A file that the report is appended to, beside what is printed.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use super::{Format, Style};
use crate::analysis::model::Report;

#[derive(Debug, thiserror::Error)]
#[error("cannot write the summary to {}: {cause}", path.display())]
pub(crate) struct Error {
    path: PathBuf,
    cause: io::Error,
}

pub(crate) struct Summary {
    path: PathBuf,
    file: File,
}

impl Summary {
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let path = path.to_owned();
        match File::options().append(true).create(true).open(&path) {
            Ok(file) => Ok(Self { path, file }),
            Err(cause) => Err(Error { path, cause }),
        }
    }

    pub(crate) fn append(&self, report: &Report, style: Style) -> Result<(), Error> {
        super::write(&mut &self.file, report, Format::Markdown, style).map_err(|cause| Error {
            path: self.path.clone(),
            cause,
        })
    }
}

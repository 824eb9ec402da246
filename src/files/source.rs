//! One file or stream.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Limit;
use super::text::{self, ReadError};
use super::yaml::SourceText;
use crate::analysis::model::{Origin, Problem, SourceFile};

#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) name: Arc<str>,
    origin: Origin,
    content: Content,
    /// Whether the user named it. Then all of it must parse; of what a walk finds, only the
    /// documents that may concern scaling must.
    pub(super) named: bool,
}

#[derive(Debug)]
enum Content {
    File(PathBuf),
    /// What can be read only once.
    Memory(Vec<u8>),
}

impl Source {
    pub(super) fn file(path: PathBuf, named: bool) -> Self {
        let shown = path.strip_prefix(".").unwrap_or(&path);
        let name: Arc<str> = shown.to_string_lossy().into();
        let unit = shown.parent().unwrap_or(shown).to_string_lossy().into();
        Self {
            origin: Origin::File(Arc::new(SourceFile {
                name: name.clone(),
                unit,
            })),
            name,
            content: Content::File(path),
            named,
        }
    }

    pub(crate) fn memory(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            origin: Origin::File(SourceFile::alone(name)),
            content: Content::Memory(bytes),
            named: true,
        }
    }

    pub(super) fn rendered(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            origin: Origin::Rendering(SourceFile::alone(name)),
            ..Self::memory(name, bytes)
        }
    }

    /// Where it is on disk, if it is a regular file.
    pub(crate) fn path(&self) -> Option<&Path> {
        match &self.content {
            Content::File(path) => Some(path),
            Content::Memory(_) => None,
        }
    }

    /// Its bytes, which for a file are read into `buffer`.
    pub(crate) fn read<'b>(&'b self, buffer: &'b mut Vec<u8>) -> Result<&'b [u8], Problem> {
        let path = match &self.content {
            Content::Memory(bytes) => return Ok(bytes),
            Content::File(path) => path,
        };
        let mut read = || {
            let file = File::open(path)?;
            let size = usize::try_from(file.metadata()?.len())
                .ok()
                .filter(|&size| size <= Limit::BYTES);
            buffer.clear();
            buffer.reserve_exact(size.ok_or(ReadError::Limit(Limit::Bytes))? + 1);
            text::read_bounded(file, buffer)
        };
        read().map_err(|error| Problem::new(format!("{}: {error}", self.name)))?;
        Ok(buffer)
    }

    pub(crate) fn text<'t>(&self, text: &'t str, lines_before: usize) -> SourceText<'t> {
        SourceText {
            origin: self.origin.clone(),
            text,
            lines_before,
        }
    }
}

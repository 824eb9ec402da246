//! One file or stream.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Limit;
use super::text::ReadError;
use super::walk::Entry;
use super::yaml::SourceText;
use crate::analysis::model::{Origin, Problem, SourceFile};

#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) name: Arc<str>,
    origin: Origin,
    content: Content,
    /// Whether the user named it. Then it is read even if it cannot concern scaling.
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
        Self::on_disk(&path, path.clone(), named)
    }

    pub(super) fn walked(file: Entry) -> Self {
        Self::on_disk(&file.shown, file.real, false)
    }

    fn on_disk(shown: &Path, path: PathBuf, named: bool) -> Self {
        let shown = shown.strip_prefix(".").unwrap_or(shown);
        let name: Arc<str> = shown.to_string_lossy().into();
        let unit = shown.parent().unwrap_or(shown).to_string_lossy().into();
        Self {
            origin: Origin::File(Arc::new(SourceFile {
                name: name.clone(),
                unit,
                is_dump: false,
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

    /// As a part of one cluster's saved objects, whichever folder it is in.
    pub(super) fn in_dump(self) -> Self {
        let file = SourceFile {
            name: self.name.clone(),
            unit: Box::default(),
            is_dump: true,
        };
        Self {
            origin: Origin::File(file.into()),
            ..self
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
        Ok(self.read_up_to(usize::MAX, buffer)?.unwrap_or_default())
    }

    /// `None` for a file of more than `most` bytes.
    pub(super) fn read_up_to<'b>(
        &'b self,
        most: usize,
        buffer: &'b mut Vec<u8>,
    ) -> Result<Option<&'b [u8]>, Problem> {
        let path = match &self.content {
            Content::Memory(bytes) => return Ok(Some(bytes)),
            Content::File(path) => path,
        };
        let mut read = || {
            let mut file = File::open(path)?;
            let size = usize::try_from(file.metadata()?.len())
                .ok()
                .filter(|&size| size <= Limit::BYTES);
            let size = size.ok_or(ReadError::Limit(Limit::Bytes))?;
            if size > most {
                return Ok(None);
            }
            // The buffer serves file after file, and is neither cleared nor shrunk between them.
            buffer.reserve_exact(size.saturating_sub(buffer.len()));
            buffer.resize(size.max(buffer.len()), 0);
            file.read_exact(&mut buffer[..size])?;
            Ok::<_, ReadError>(Some(size))
        };
        let size = read().map_err(|error| Problem::new(format!("{}: {error}", self.name)))?;
        Ok(size.map(|size| &buffer[..size]))
    }

    pub(crate) fn text<'t>(&self, text: &'t str, lines_before: usize) -> SourceText<'t> {
        SourceText {
            origin: self.origin.clone(),
            text,
            lines_before,
        }
    }
}

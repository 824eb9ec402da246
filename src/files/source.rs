//! One file or stream.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Limit;
use super::text::{self, ReadError};
use super::walk::Entry;
use super::yaml::SourceText;
use crate::analysis::model::{Origin, Problem, Purpose, SourceFile};
use crate::os::with_slashes;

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
    pub(crate) fn file(path: PathBuf, named: bool) -> Self {
        Self::on_disk(&path, path.clone(), named, Purpose::Deployed)
    }

    pub(super) fn walked(file: Entry, purpose: Purpose) -> Self {
        Self::on_disk(&file.shown, file.real, false, purpose)
    }

    fn on_disk(shown: &Path, path: PathBuf, named: bool, purpose: Purpose) -> Self {
        let shown = shown.strip_prefix(".").unwrap_or(shown);
        let name: Arc<str> = with_slashes(shown).into();
        let unit = with_slashes(shown.parent().unwrap_or(shown)).into();
        Self {
            origin: Origin::File(Arc::new(SourceFile {
                name: name.clone(),
                unit,
                purpose,
                ..SourceFile::default()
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

    pub(super) fn rendered(
        name: &str,
        bytes: Vec<u8>,
        namespace: Option<&str>,
        named: bool,
    ) -> Self {
        let file = SourceFile {
            name: name.into(),
            unit: name.into(),
            namespace: namespace.map(Box::from),
            ..SourceFile::default()
        };
        Self {
            origin: Origin::Rendering(file.into()),
            named,
            ..Self::memory(name, bytes)
        }
    }

    pub(crate) fn purpose(&self) -> Purpose {
        self.origin.purpose()
    }

    pub(super) fn is_dump(&self) -> bool {
        self.origin.file().is_some_and(|file| file.is_dump)
    }

    pub(super) fn is_rendering(&self) -> bool {
        self.origin.is_rendering()
    }

    pub(super) fn set_purpose(&mut self, purpose: Purpose) {
        if let Origin::File(file) = &mut self.origin {
            Arc::make_mut(file).purpose = purpose;
        }
    }

    /// Where it is on disk, with no link on the way.
    pub(super) fn real_path(&self) -> Option<Cow<'_, Path>> {
        match self.named {
            true => self.path()?.canonicalize().ok().map(Cow::Owned),
            false => self.path().map(Cow::Borrowed),
        }
    }

    /// Its whole text.
    pub(super) fn to_text(&self) -> Result<String, Problem> {
        Ok(text::decode(self.read(&mut Vec::new())?).into_owned())
    }

    /// As a part of one cluster's saved objects, whichever folder it is in.
    pub(super) fn in_dump(self) -> Self {
        let file = SourceFile {
            name: self.name.clone(),
            unit: Box::default(),
            is_dump: true,
            ..SourceFile::default()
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

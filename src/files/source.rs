//! One file or stream.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Limit;
use super::text::{self, ReadError};
use super::walk::Entry;
use super::yaml::{Offset, SourceText};
use crate::analysis::model::{NotChecked, Origin, Problem, Purpose, SourceFile};
use crate::os::with_slashes;

#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) name: Arc<str>,
    origin: Origin,
    content: Content,
    /// Whether the user named it. Then all of it is parsed, whatever a byte search says.
    pub(super) named: bool,
    /// Whether it is a template of a chart that could not be rendered.
    pub(super) is_of_failed_chart: bool,
}

#[derive(Debug)]
enum Content {
    File(PathBuf),
    /// A file with a text that has yet to be written.
    Edited(PathBuf, Vec<u8>),
    /// A rendering, or a stream that has been read to its end.
    Memory(Vec<u8>),
    /// Standard input or a pipe that has yet to be read. It can be read only once.
    Stream(PathBuf),
}

impl Source {
    pub(crate) fn file(path: PathBuf, named: bool) -> Self {
        Self::on_disk(&path, path.clone(), named, Purpose::Deployed)
    }

    pub(super) fn walked(file: Entry, purpose: Purpose) -> Self {
        Self::on_disk(&file.shown, file.real, false, purpose)
            .where_no_code_is(!file.layout.has_code)
    }

    pub(super) fn where_no_code_is(mut self, has_no_code: bool) -> Self {
        if let Origin::File(file) | Origin::Rendering(file) = &mut self.origin {
            Arc::make_mut(file).has_no_code = has_no_code;
        }
        self
    }

    pub(super) fn has_no_code(&self) -> bool {
        self.origin.file().is_some_and(|file| file.has_no_code)
    }

    pub(super) fn unit(&self) -> Option<&str> {
        self.origin.unit()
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
            is_of_failed_chart: false,
        }
    }

    pub(crate) fn memory(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            origin: Origin::File(SourceFile::alone(name)),
            content: Content::Memory(bytes),
            named: true,
            is_of_failed_chart: false,
        }
    }

    /// `-` is standard input.
    pub(super) fn stream(path: &Path) -> Self {
        let name = match is_stdin(path) {
            true => "<stdin>".into(),
            false => path.to_string_lossy(),
        };
        Self {
            content: Content::Stream(path.to_owned()),
            ..Self::memory(&name, Vec::new())
        }
    }

    /// A stream with its bytes in memory, so that it can be read again.
    pub(super) fn buffered(self) -> Result<Self, Problem> {
        let mut bytes = Vec::new();
        self.read(&mut bytes)?;
        if text::is_blank(text::decode(&bytes).as_bytes()) {
            return Err(self.empty_stream_problem());
        }
        let content = Content::Memory(bytes);
        Ok(Self { content, ..self })
    }

    pub(super) fn problem(&self, cause: impl Display) -> Problem {
        Problem::new(format!("{}: {cause}", self.name))
    }

    /// Lists a problem in it without failing the run.
    pub(super) fn not_checked(&self, problem: Problem) -> NotChecked {
        let what = problem
            .location
            .map_or(self.name.to_string(), |at| at.to_string());
        NotChecked {
            is_optional: self.purpose() == Purpose::TestData,
            ..NotChecked::new(what, problem.message)
        }
    }

    pub(super) fn empty_stream_problem(&self) -> Problem {
        let name = &self.name;
        Problem::new(format!(
            "{name} is empty; did the command that feeds it fail?"
        ))
    }

    pub(super) fn no_object_problem(&self) -> Problem {
        let name = &self.name;
        Problem::new(format!(
            "{name} holds no Kubernetes object; is it a manifest, and did its download succeed?"
        ))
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

    pub(crate) fn is_rendering(&self) -> bool {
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

    /// From now on it reads as this text.
    pub(crate) fn edit(&mut self, text: String) {
        self.content = match self.path() {
            Some(path) => Content::Edited(path.to_owned(), text.into_bytes()),
            None => Content::Memory(text.into_bytes()),
        };
    }

    /// Its whole text.
    pub(super) fn to_text(&self) -> Result<String, Problem> {
        Ok(text::decode(self.read(&mut Vec::new())?).into_owned())
    }

    /// As a part of one cluster's saved objects, whichever folder it is in.
    pub(super) fn in_dump(self) -> Self {
        let file = SourceFile {
            name: self.name.clone(),
            // Not empty: with AVX-512, glibc takes a hundred times as long to compare empty strings.
            unit: "<dump>".into(),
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
            Content::File(path) | Content::Edited(path, _) => Some(path),
            Content::Memory(_) | Content::Stream(_) => None,
        }
    }

    pub(super) fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        Ok(match &self.content {
            Content::Memory(bytes) | Content::Edited(_, bytes) => Box::new(bytes.as_slice()),
            Content::Stream(path) if is_stdin(path) => Box::new(io::stdin().lock()),
            Content::File(path) | Content::Stream(path) => Box::new(File::open(path)?),
        })
    }

    /// Its bytes, which are read into `buffer` unless they are in memory.
    pub(crate) fn read<'b>(&'b self, buffer: &'b mut Vec<u8>) -> Result<&'b [u8], Problem> {
        let bytes = self.read_up_to(usize::MAX, buffer);
        Ok(bytes
            .map_err(|error| self.problem(error))?
            .unwrap_or_default())
    }

    /// `None` for a file of more than `most` bytes.
    pub(super) fn read_up_to<'b>(
        &'b self,
        most: usize,
        buffer: &'b mut Vec<u8>,
    ) -> Result<Option<&'b [u8]>, ReadError> {
        let mut file = match &self.content {
            Content::Memory(bytes) | Content::Edited(_, bytes) => return Ok(Some(bytes)),
            Content::Stream(_) => {
                buffer.clear();
                text::read_bounded(self.open()?, buffer)?;
                return Ok(Some(buffer));
            }
            Content::File(path) => File::open(path)?,
        };
        let size = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        if size > Limit::BYTES {
            return Err(ReadError::Limit(Limit::Bytes));
        }
        if size > most {
            return Ok(None);
        }
        // The buffer serves file after file, and is neither cleared nor shrunk between them.
        buffer.reserve_exact(size.saturating_sub(buffer.len()));
        buffer.resize(size.max(buffer.len()), 0);
        file.read_exact(&mut buffer[..size])?;
        Ok(Some(&buffer[..size]))
    }

    pub(crate) fn text<'t>(&self, text: &'t str, lines_before: usize) -> SourceText<'t> {
        self.text_at(text, Offset::after_lines(lines_before))
    }

    pub(super) fn text_at<'t>(&self, text: &'t str, offset: Offset) -> SourceText<'t> {
        SourceText {
            origin: self.origin.clone(),
            text,
            offset,
        }
    }
}

pub(super) fn names_by_real_path(sources: &[Source]) -> HashMap<Cow<'_, Path>, &Arc<str>> {
    let on_disk = sources
        .iter()
        .filter_map(|it| Some((it.real_path()?, &it.name)));
    on_disk.collect()
}

pub(super) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

//! What to read: files, folders, standard input and renderings.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::text::{self, ReadError};
use super::yaml::SourceText;
use super::{Excludes, Limit, Rendering, walk};
use crate::analysis::model::{Origin, Problem, SourceFile};

/// What the user asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Input {
    /// Files and folders; `-` is standard input.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) renderings: Vec<Rendering>,
    pub(crate) excludes: Excludes,
}

/// One file or stream.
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

    fn rendered(name: &str, bytes: Vec<u8>) -> Self {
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

/// The sources that could be had, and why the others could not.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    pub(crate) found: Vec<Source>,
    pub(crate) problems: Vec<Problem>,
}

impl Sources {
    pub(crate) fn gather(input: &Input) -> Self {
        let mut sources = Self::default();
        let mut may_repeat = input.paths.len() > 1;
        for path in &input.paths {
            if path.as_os_str() == "-" {
                sources.add_stream("<stdin>", Ok(io::stdin().lock()));
                continue;
            }
            match path.metadata() {
                Err(error) => sources
                    .problems
                    .push(Problem::new(format!("{}: {error}", path.display()))),
                Ok(found) if found.is_dir() => {
                    may_repeat |= walk::folder(path, &input.excludes, &mut sources)
                }
                Ok(_) if input.excludes.covers_file(path) => {}
                Ok(found) if found.is_file() => {
                    sources.found.push(Source::file(path.clone(), true))
                }
                Ok(_) => sources.add_stream(&path.to_string_lossy(), File::open(path)),
            }
        }
        if may_repeat {
            let mut seen = std::collections::HashSet::new();
            let real = |source: &Source| source.path()?.canonicalize().ok();
            sources
                .found
                .retain(|source| real(source).is_none_or(|path| seen.insert(path)));
        }
        for rendering in &input.renderings {
            match rendering.run() {
                Ok(output) => sources
                    .found
                    .push(Source::rendered(&rendering.name(), output)),
                Err(error) => sources.problems.push(Problem::new(error)),
            }
        }
        sources
    }

    fn add_stream(&mut self, name: &str, stream: io::Result<impl io::Read>) {
        let mut bytes = Vec::new();
        match stream
            .map_err(ReadError::from)
            .and_then(|stream| text::read_bounded(stream, &mut bytes))
        {
            Err(error) => self.problems.push(Problem::new(format!("{name}: {error}"))),
            Ok(()) if text::is_blank(text::decode(&bytes).as_bytes()) => {
                self.problems.push(Problem::new(format!(
                    "{name} is empty; did the command that feeds it fail?"
                )));
            }
            Ok(()) => self.found.push(Source::memory(name, bytes)),
        }
    }
}

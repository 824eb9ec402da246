//! What to read: files, folders, standard input and renderings.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use super::text::{self, ReadError};
use super::{Excludes, Rendering, Source, walk};
use crate::analysis::model::{Problem, SourceMap};

/// What the user asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Input {
    /// Files and folders; `-` is standard input.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) renderings: Vec<Rendering>,
    pub(crate) excludes: Excludes,
}

/// The sources that could be had, and why the others could not.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    pub(crate) found: Vec<Source>,
    pub(crate) problems: Vec<Problem>,
    pub(crate) renderings: Vec<SourceMap>,
}

impl Sources {
    pub(crate) fn gather(input: &Input) -> Self {
        let mut sources = Self::default();

        for path in &input.paths {
            if path.as_os_str() == "-" {
                sources.add_stream("<stdin>", Ok(io::stdin().lock()));
                continue;
            }
            match path.metadata() {
                Err(error) => sources
                    .problems
                    .push(Problem::new(format!("{}: {error}", path.display()))),
                Ok(found) if found.is_dir() => match walk::folder(path, &input.excludes) {
                    Ok(found) => {
                        sources.problems.extend(found.problems);
                        sources
                            .found
                            .extend(found.files.into_iter().map(Source::walked));
                    }
                    Err(error) => sources
                        .problems
                        .push(Problem::new(format!("{}: {error}", path.display()))),
                },
                Ok(_) if input.excludes.covers_file(path) => {}
                Ok(found) if found.is_file() => {
                    sources.found.push(Source::file(path.clone(), true))
                }
                Ok(_) => sources.add_stream(&path.to_string_lossy(), File::open(path)),
            }
        }
        if input.paths.len() > 1 {
            let mut seen = std::collections::HashSet::new();
            let real = |source: &Source| source.path()?.canonicalize().ok();
            sources
                .found
                .retain(|source| real(source).is_none_or(|path| seen.insert(path)));
        }
        for rendering in &input.renderings {
            match rendering.run() {
                Ok(output) => {
                    sources.renderings.push(rendering.source_map(&output));
                    sources
                        .found
                        .push(Source::rendered(&rendering.name(), output));
                }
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

//! The file that takes what an operator prints. It outlives the sandbox.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::{Error, failed_to};

/// How much of its end is ever read.
const MOST_BYTES: u64 = 256 << 10;
const LONGEST_LINE: usize = 400;

pub(crate) struct Log {
    path: PathBuf,
    file: File,
}

/// A point in a log.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark(u64);

impl Log {
    /// With no name, a new file in the temporary folder, which only the user can read.
    pub(crate) fn create(named: Option<&Path>) -> Result<Self, Error> {
        let (file, path) = match named {
            Some(path) => {
                let file =
                    File::create(path).map_err(failed_to(format!("write {}", path.display())))?;
                (file, path.to_owned())
            }
            None => {
                let made = tempfile::Builder::new()
                    .prefix("scalecheck-operator-")
                    .suffix(".log")
                    .tempfile();
                made.and_then(|file| Ok(file.keep()?))
                    .map_err(failed_to("make a file for the operator's log"))?
            }
        };
        Ok(Self { path, file })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn writer(&self) -> Result<File, Error> {
        self.file
            .try_clone()
            .map_err(failed_to("open the operator's log"))
    }

    pub(crate) fn end(&self) -> Mark {
        Mark(self.file.metadata().map_or(0, |file| file.len()))
    }

    /// The lines that are not blank, without their colours. A log that cannot be read has none.
    pub(crate) fn since(&self, Mark(start): Mark) -> Vec<String> {
        let Mark(end) = self.end();
        let start = start.max(end.saturating_sub(MOST_BYTES));
        let mut bytes = Vec::new();
        let _: io::Result<_> = File::open(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(start))?;
            file.take(end.saturating_sub(start)).read_to_end(&mut bytes)
        });
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        Vec::from_iter(lines.map(|line| line.trim_end().replace('\t', "  ")))
    }

    /// A line, cut to what a message can hold. Its end is kept: errors wrap their causes.
    pub(crate) fn excerpt(line: &str) -> String {
        match line.char_indices().nth_back(LONGEST_LINE) {
            Some((start, _)) => format!("...{}", line.get(start..).unwrap_or_default()),
            None => line.to_owned(),
        }
    }
}

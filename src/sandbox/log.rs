//! The file that takes what an operator prints. It outlives the sandbox.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::{Error, failed_to};
use crate::analysis::model::Secrets;
use crate::os;

/// How much of its end is ever read.
const MOST_BYTES: u64 = 256 << 10;
const LONGEST_LINE: usize = 400;

pub(crate) struct Log {
    path: PathBuf,
    file: File,
    secrets: Secrets,
}

/// A point in a log.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mark(u64);

impl Log {
    /// With no name, a file in the temporary folder. Only the user can read one that is new.
    /// `secrets` are masked in what is read back.
    pub(crate) fn create(named: Option<&Path>, secrets: Secrets) -> Result<Self, Error> {
        let (file, path) = match named {
            Some(path) => {
                let file = os::with_mode(&mut File::options(), 0o600)
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .open(path)
                    .map_err(failed_to(format!("write {}", path.display())))?;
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
        Ok(Self {
            path,
            file,
            secrets,
        })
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
    pub(crate) fn since(&self, start: Mark) -> Vec<String> {
        self.between(start, self.end())
    }

    pub(crate) fn between(&self, Mark(start): Mark, Mark(end): Mark) -> Vec<String> {
        let start = start.max(end.saturating_sub(MOST_BYTES));
        let mut bytes = Vec::new();
        let _: io::Result<_> = File::open(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(start))?;
            file.take(end.saturating_sub(start)).read_to_end(&mut bytes)
        });
        let text = anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string();
        let text = self.secrets.mask(&text);
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        Vec::from_iter(lines.map(|line| line.trim_end().replace('\t', "  ")))
    }

    /// For what the operator says elsewhere.
    pub(crate) fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// A line, cut to what a message can hold. Its end is kept: errors wrap their causes.
    pub(crate) fn excerpt(line: &str) -> String {
        match line.char_indices().nth_back(LONGEST_LINE) {
            Some((start, _)) => format!("...{}", line.get(start..).unwrap_or_default()),
            None => line.to_owned(),
        }
    }
}

//! Keeps texts that must be read again, since a pipe can be read only once.

use std::io::{self, Read, Seek, Write};

use tempfile::SpooledTempFile;

/// More than this goes into a temporary file, which has no name and is gone when the run ends.
const IN_MEMORY: usize = 32 << 20;

/// Texts in the order of their coming, each with a value that stays in memory.
pub(super) struct Spool<T> {
    texts: SpooledTempFile,
    entries: Vec<(T, usize)>,
}

impl<T> Default for Spool<T> {
    fn default() -> Self {
        Self {
            texts: SpooledTempFile::new(IN_MEMORY),
            entries: Vec::new(),
        }
    }
}

impl<T> Spool<T> {
    pub(super) fn push(&mut self, value: T, text: &str) -> io::Result<()> {
        self.entries.push((value, text.len()));
        self.texts.write_all(text.as_bytes())
    }

    pub(super) fn read_back(mut self) -> io::Result<impl Iterator<Item = io::Result<(T, String)>>> {
        self.texts.rewind()?;
        Ok(self.entries.into_iter().map(move |(value, length)| {
            let mut bytes = vec![0; length];
            self.texts.read_exact(&mut bytes)?;
            Ok((value, String::from_utf8(bytes).map_err(io::Error::other)?))
        }))
    }
}

//! A file's text, and writing it back with everything else about the file as it was.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::io::{Seek, SeekFrom};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::os;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FileError {
    #[error("it is not valid {0}")]
    Encoding(&'static str),
    #[error("it is read-only")]
    ReadOnly,
    #[error("it has changed since it was read")]
    Changed,
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{source}; its old content is kept in {}", backup.display())]
    Interrupted {
        source: io::Error,
        backup: std::path::PathBuf,
    },
}

pub(crate) struct Original {
    bytes: Vec<u8>,
    encoding: &'static Encoding,
    /// The byte order mark that it starts with, or nothing.
    mark: &'static str,
    pub(crate) text: String,
}

impl Original {
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, FileError> {
        let (text, encoding, is_malformed) = UTF_8.decode(bytes);
        if is_malformed {
            return Err(FileError::Encoding(encoding.name()));
        }
        // Only a mark makes it UTF-16, or longer than its text.
        let is_marked = encoding != UTF_8 || bytes.len() > text.len();
        Ok(Self {
            text: text.into_owned(),
            bytes: bytes.to_vec(),
            encoding,
            mark: if is_marked { "\u{feff}" } else { "" },
        })
    }

    pub(crate) fn encode(&self, text: &str) -> Vec<u8> {
        let text = [self.mark, text].concat();
        // encoding_rs writes no UTF-16.
        if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            text.into_bytes()
        }
    }

    /// What a patch must put before the first line, in order to apply.
    pub(crate) fn mark_in_a_patch(&self) -> &'static str {
        if self.encoding == UTF_8 {
            self.mark
        } else {
            ""
        }
    }

    /// Replaces the file, or what a symbolic link leads to, in one step.
    pub(crate) fn replace(&self, path: &Path, text: &str) -> Result<(), FileError> {
        let path = path.canonicalize()?;
        let metadata = path.metadata()?;
        if metadata.permissions().readonly() {
            return Err(FileError::ReadOnly);
        }
        // A rename needs only the folder's permission, and would get round the file's own.
        let mut in_place = OpenOptions::new().write(true).open(&path)?;
        let mut beside = tempfile::Builder::new()
            .prefix(".scalecheck-")
            .tempfile_in(path.parent().unwrap_or(&path))?;
        let (new, linked) = (self.encode(text), os::has_hard_links(&metadata));
        beside.write_all(if linked { &self.bytes } else { &new })?;
        os::keep_owner(beside.as_file(), &metadata);
        beside.as_file().set_permissions(metadata.permissions())?;
        beside.as_file().sync_all()?;
        if fs::read(&path)? != self.bytes {
            return Err(FileError::Changed);
        }
        if !linked {
            // Windows does not replace a file that is open.
            drop(in_place);
            return beside
                .persist(&path)
                .map(drop)
                .map_err(|failure| failure.error.into());
        }
        // A rename would part the file from its other names, so it is overwritten, with the old
        // content safe beside it until that is done.
        let Err(source) = overwrite(&mut in_place, self.bytes.len(), &new) else {
            return Ok(());
        };
        let undone =
            in_place
                .set_len(self.bytes.len() as u64)
                .and_then(|()| match fs::read(&path)? {
                    now if now == self.bytes => Ok(()),
                    _ => overwrite(&mut in_place, self.bytes.len(), &self.bytes),
                });
        Err(match undone {
            Ok(()) => source.into(),
            Err(_) => FileError::Interrupted {
                source,
                backup: beside.keep().map_err(|failure| failure.error)?.1,
            },
        })
    }
}

/// What goes beyond the old end is written first, so that a full disk shows before a byte is lost.
fn overwrite(file: &mut fs::File, old_length: usize, new: &[u8]) -> io::Result<()> {
    let (head, tail) = new.split_at(old_length.min(new.len()));
    if !tail.is_empty() {
        file.set_len(new.len() as u64)?;
        file.seek(SeekFrom::Start(old_length as u64))?;
        file.write_all(tail)?;
        file.sync_all()?;
    }
    file.rewind()?;
    file.write_all(head)?;
    file.set_len(new.len() as u64)?;
    file.sync_all()
}

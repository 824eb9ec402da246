//! Bytes to UTF-8, and a stream to its documents.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;

use encoding_rs::UTF_8;
use memchr::memmem;

use super::Limit;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error(transparent)]
    Limit(Limit),
}

/// Reads to the end, within the size limit.
pub(crate) fn read_bounded(reader: impl Read, into: &mut Vec<u8>) -> Result<(), ReadError> {
    reader.take(Limit::BYTES as u64 + 1).read_to_end(into)?;
    if into.len() > Limit::BYTES {
        Err(ReadError::Limit(Limit::Bytes))
    } else {
        Ok(())
    }
}

/// UTF-8, or what a byte order mark says. As in kubectl, bad bytes become replacement characters.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    UTF_8.decode(bytes).0
}

pub(crate) fn count_lines(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

/// Cuts a stream before each `---` line, as kubectl does, so that one bad document spoils no other.
pub(crate) fn documents(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> + '_ {
    let is_marker = |&newline: &usize| {
        let (before, after) = bytes.split_at(newline);
        let line_before = before
            .rsplit(|&byte| byte == b'\n')
            .next()
            .unwrap_or_default();
        // A directive belongs to the document after it.
        after.get(4).is_none_or(u8::is_ascii_whitespace) && !line_before.starts_with(b"%")
    };
    let ends = memmem::find_iter(bytes, b"\n---")
        .filter(is_marker)
        .map(|newline| newline + 1)
        .chain([bytes.len()]);
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
}

/// Whether there is nothing but white space, comments and document markers.
pub(crate) fn is_blank(bytes: &[u8]) -> bool {
    let mut lines = bytes
        .split(|byte| b"\r\n".contains(byte))
        .map(<[u8]>::trim_ascii);
    lines.all(|line| matches!(line, [] | [b'#', ..] | b"---" | b"..."))
}

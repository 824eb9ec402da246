//! Bytes to UTF-8, and a stream to its documents.

use std::borrow::Cow;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::LazyLock;

use encoding_rs::UTF_8;
use memchr::memmem;

use super::{Limit, appended};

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

/// Cuts a stream into its documents. Where saved objects were appended, each is one.
pub(crate) fn documents(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> + '_ {
    cut(bytes, appended::looks_saved)
}

/// The same for what the user calls a dump, whether or not it looks like one.
pub(super) fn saved_documents(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> + '_ {
    cut(bytes, |_| true)
}

fn cut(bytes: &[u8], is_saved: fn(&[u8]) -> bool) -> impl Iterator<Item = Range<usize>> + '_ {
    let of = |range: &Range<usize>| bytes.get(range.clone()).unwrap_or_default();
    let after = |start| move |it: Range<usize>| start + it.start..start + it.end;
    let parts = appended::outside_logs(bytes).into_iter();
    let pieces = parts.flat_map(move |part| between_dashes(of(&part)).map(after(part.start)));
    let objects = pieces.flat_map(move |piece| {
        let several = is_saved(of(&piece)).then(|| appended::objects(of(&piece)));
        let whole = several.is_none().then(|| piece.clone());
        several
            .into_iter()
            .flatten()
            .map(after(piece.start))
            .chain(whole)
    });
    objects.filter(|it| !it.is_empty())
}

/// Cuts before each `---` line, as kubectl does, so that one bad document spoils no other.
/// What a parser would trip over is left between the pieces: a `---#` line, and the byte order mark
/// of a file that was joined on.
fn between_dashes(bytes: &[u8]) -> impl Iterator<Item = Range<usize>> + '_ {
    static DASHES: LazyLock<memmem::Finder<'_>> = LazyLock::new(|| memmem::Finder::new("---"));
    let gaps = DASHES.find_iter(bytes).filter_map(|at| gap_at(bytes, at));
    let gaps = gaps.chain(std::iter::once(bytes.len()..bytes.len()));
    let pieces = gaps.scan(0, |start, gap| {
        Some(std::mem::replace(start, gap.end)..gap.start)
    });
    pieces.filter(|piece| !piece.is_empty())
}

/// What lies between two documents, if the dashes at `at` part them.
fn gap_at(bytes: &[u8], at: usize) -> Option<Range<usize>> {
    const MARK: &[u8] = "\u{feff}".as_bytes();
    let (before, from_dashes) = bytes.split_at_checked(at)?;
    let before = before.strip_suffix(MARK).unwrap_or(before);
    let above = if before.is_empty() {
        before
    } else {
        before.strip_suffix(b"\n")?
    };
    // A directive belongs to the document after it.
    if above
        .rsplit(|&byte| byte == b'\n')
        .next()?
        .starts_with(b"%")
    {
        return None;
    }
    let line = from_dashes.split_inclusive(|&byte| byte == b'\n').next()?;
    let is_mark_next = from_dashes.get(line.len()..)?.starts_with(MARK);
    let length = match line.get(3) {
        Some(next) if *next != b'#' && !next.is_ascii_whitespace() => return None,
        _ if is_mark_next && is_blank(line.get(3..)?) => line.len() + MARK.len(),
        Some(b'#') => 3,
        _ => 0,
    };
    Some(before.len()..at + length)
}

/// The documents of a text, each with the number of lines before it.
pub(crate) fn numbered(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, usize)> + '_ {
    documents(bytes).scan((0, 0), |(position, lines), piece| {
        *lines += count_lines(bytes.get(*position..piece.start)?);
        *position = piece.start;
        Some((piece, *lines))
    })
}

/// Whether there is nothing but white space, comments and document markers.
pub(crate) fn is_blank(bytes: &[u8]) -> bool {
    let mut lines = bytes
        .split(|byte| b"\r\n".contains(byte))
        .map(<[u8]>::trim_ascii);
    lines.all(|line| matches!(line, [] | [b'#', ..] | b"---" | b"..."))
}

//! Finds the items of a list whose end has yet to be read, without parsing them.

use std::ops::Range;

use serde::de::IgnoredAny;

use crate::files::text::is_blank;

/// The items that are known to be whole, because another has begun after them.
#[derive(Default)]
pub(super) struct Members {
    pub(super) items: Vec<Range<usize>>,
    /// All of them with their commas. Without these bytes the text is the same list, only shorter.
    pub(super) bytes: Range<usize>,
    pub(super) is_json: bool,
}

/// What can be taken from the start of a document.
#[derive(Default)]
pub(super) struct Finished {
    /// The JSON values before the last, where several follow each other.
    pub(super) values: Vec<Range<usize>>,
    pub(super) members: Members,
}

pub(super) fn finished(text: &str) -> Finished {
    match lines(text).next() {
        Some((at, line)) if line.trim_ascii_start().starts_with(['{', '[']) => {
            Json { text, at }.finished()
        }
        _ => Finished {
            members: of_yaml(text).unwrap_or_default(),
            ..Finished::default()
        },
    }
}

/// The lines that have content, each with where it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]);
    let all = ends.scan(0, |next, end| {
        let start = std::mem::replace(next, end + 1);
        Some((start, text.get(start..end)?))
    });
    all.filter(|(_, line)| {
        let may_be_blank = matches!(
            line.trim_ascii_start().as_bytes(),
            [] | [b'#', ..] | [b'-', b'-', ..]
        );
        !may_be_blank || !is_blank(line.as_bytes())
    })
}

fn indentation(line: &str) -> usize {
    line.bytes().take_while(|&byte| byte == b' ').count()
}

fn starts_an_item(line: &str) -> bool {
    let content = line.trim_start_matches(' ').as_bytes();
    matches!(content, [b'-'] | [b'-', b' ' | b'\t' | b'\r', ..])
}

/// The block sequence that is the whole document, or that stands under its key `items`. Each item
/// starts with the line of its dash.
fn of_yaml(text: &str) -> Option<Members> {
    let mut lines = lines(text).peekable();
    if !starts_an_item(lines.peek()?.1) {
        lines.find(|(_, line)| {
            line.strip_prefix("items:")
                .is_some_and(|rest| is_blank(rest.as_bytes()))
        })?;
    }
    let (first, line) = lines.next().filter(|(_, line)| starts_an_item(line))?;
    let indent = indentation(line);
    let starts = lines
        .filter(|(_, line)| indentation(line) <= indent)
        .take_while(|(_, line)| indentation(line) == indent && starts_an_item(line));
    let mut last = first;
    let items = Vec::from_iter(starts.map(|(start, _)| std::mem::replace(&mut last, start)..start));
    Some(Members {
        items,
        bytes: first..last,
        is_json: false,
    })
}

/// Steps through the outer levels of JSON. serde_json passes over each value.
struct Json<'t> {
    text: &'t str,
    at: usize,
}

impl Json<'_> {
    fn finished(mut self) -> Finished {
        let mut values = Vec::new();
        loop {
            let start = self.at;
            let members = self.members().unwrap_or_default();
            // Looking for the end of a list that is still open would read all of it again.
            if members.items.is_empty() || self.peek() == Some(b']') {
                self.at = start;
                if let Some(value) = self.value()
                    && matches!(self.peek(), Some(b'{' | b'['))
                {
                    values.push(value);
                    continue;
                }
            }
            return Finished { values, members };
        }
    }

    /// Those of the array that is the next value, or that stands under its key `items`.
    fn members(&mut self) -> Option<Members> {
        if self.takes(b'{') {
            while self.key()? != "\"items\"" {
                self.value()?;
                self.takes(b',').then_some(())?;
            }
        }
        self.takes(b'[').then_some(())?;
        let mut members = Members {
            items: Vec::new(),
            bytes: self.at..self.at,
            is_json: true,
        };
        while let Some(item) = self.value()
            && self.takes(b',')
        {
            members.items.push(item);
            members.bytes.end = self.at;
        }
        Some(members)
    }

    fn key(&mut self) -> Option<&str> {
        let key = self.value()?;
        self.takes(b':').then(|| self.text.get(key))?
    }

    fn value(&mut self) -> Option<Range<usize>> {
        self.peek()?;
        let (start, rest) = (self.at, self.text.get(self.at..)?);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        self.at += values.byte_offset();
        Some(start..self.at)
    }

    /// The next byte that is no white space.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.text.get(self.at..)?.trim_ascii_start();
        self.at = self.text.len() - rest.len();
        rest.bytes().next()
    }

    fn takes(&mut self, wanted: u8) -> bool {
        let is_next = self.peek() == Some(wanted);
        self.at += usize::from(is_next);
        is_next
    }
}

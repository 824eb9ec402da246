//! The terminal: results go to standard output, progress and complaints to standard error.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::analysis::model::masked;
use crate::cluster::Progress;
use crate::sandbox::DownloadProgress;

/// Standard output could not take the result.
#[derive(Debug, thiserror::Error)]
#[error("cannot write to standard output: {0}")]
pub(crate) struct OutputError(#[from] io::Error);

/// Prints a result as it is. A reader that has gone, as `head` does, is no failure.
pub(crate) fn print(text: impl AsRef<[u8]>) -> Result<(), OutputError> {
    print_with(|out| out.write_all(text.as_ref()))
}

pub(crate) fn print_with(
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), OutputError> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// A patch must keep every byte; a terminal must not act on any.
pub(crate) fn print_patch(patch: &str) -> Result<(), OutputError> {
    if io::stdout().is_terminal() {
        print(String::from_iter(
            patch.lines().map(|line| format!("{}\n", plain(line))),
        ))
    } else {
        print(patch)
    }
}

/// Whether results may be coloured: on a terminal, and not under `NO_COLOR`.
pub(crate) fn colour() -> bool {
    // On Windows this also asks the console to read escapes, which an old one cannot.
    anstream::AutoStream::auto(io::stdout()).current_choice() == anstream::ColorChoice::AlwaysAnsi
}

/// The width to wrap results to: `COLUMNS`, else the terminal's. A file or a pipe has none.
pub(crate) fn width() -> Option<usize> {
    const NARROWEST: usize = 40;
    let told = std::env::var("COLUMNS")
        .ok()
        .and_then(|columns| columns.parse().ok());
    let measured = || Some(terminal_size::terminal_size_of(io::stdout())?.0.0.into());
    let is_known = |width: &usize| *width > 0;
    told.filter(is_known)
        .or_else(measured)
        .filter(is_known)
        .map(|width| width.max(NARROWEST))
}

/// Writes one line of progress or advice to standard error.
pub(crate) fn say(line: impl Display) {
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(io::stderr(), "{}", plain(&masked(&line.to_string())));
}

pub(crate) fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

pub(crate) fn complain(message: impl Display) {
    say(format_args!("error: {message}"));
}

/// A line of progress on standard error, drawn only when that is a terminal, and wiped when dropped.
pub(crate) struct Spinner(ProgressBar);

pub(crate) fn spinner() -> Spinner {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(std::time::Duration::from_millis(120));
    Spinner(spinner)
}

impl Spinner {
    pub(crate) fn is_hidden(&self) -> bool {
        self.0.is_hidden()
    }
}

impl Progress for Spinner {
    fn status(&self, line: &str) {
        self.0.set_message(plain(line).into_owned());
    }

    fn warn(&self, message: &str) {
        self.0.suspend(|| warn(message));
    }
}

/// Names a download, and draws its bar on a terminal until the result is dropped.
pub(crate) fn download(file: &str) -> DownloadProgress {
    say(format_args!("downloading {file}"));
    let style = ProgressStyle::with_template("{bar:40} {bytes} of {total_bytes}, {eta} left");
    let bar =
        ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    Box::new(move |done, total| {
        total.into_iter().for_each(|total| bar.set_length(total));
        bar.set_position(done);
    })
}

/// Spells out every character that could move the cursor, start a line or reorder text.
pub(crate) fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return Cow::Borrowed(text);
    }
    let mut spelt = String::with_capacity(text.len());
    for character in text.chars() {
        if is_active(character) {
            spelt.extend(character.escape_default());
        } else {
            spelt.push(character);
        }
    }
    Cow::Owned(spelt)
}

pub(crate) fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// Words for a shell, each quoted as it needs.
pub(crate) fn shell_line<'w>(words: impl IntoIterator<Item = &'w str>) -> String {
    Vec::from_iter(words.into_iter().map(shell_word)).join(" ")
}

/// Quotes one word of a command that the user may paste into a shell.
pub(crate) fn shell_word(word: &str) -> String {
    let word = plain(word);
    let is_bare = |c: char| c.is_ascii_alphanumeric() || "-_./=:,@+".contains(c);
    if !word.is_empty() && word.chars().all(is_bare) {
        return word.into_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_are_spelt_out() {
        assert_eq!(plain("a\u{1b}[2J\n\u{202e}é"), r"a\u{1b}[2J\n\u{202e}é");
    }

    #[test]
    fn a_shell_reads_a_quoted_word_back_whole() {
        for word in ["", "a b", "it's $(rm x) `y` \"z\"", "shards.example.com/a"] {
            assert_eq!(shlex::split(&shell_word(word)), Some(vec![word.to_owned()]));
        }
    }
}

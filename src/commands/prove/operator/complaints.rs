//! The errors and panics in an operator's log, as the usual loggers write them.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

const MOST_SHOWN: usize = 5;
const LONGEST: usize = 320;
/// How far below a panic its stack is searched.
const LONGEST_STACK: usize = 60;

struct Pattern(LazyLock<Option<Regex>>);

macro_rules! pattern {
    ($text:expr) => {
        Pattern(LazyLock::new(|| Regex::new($text).ok()))
    };
}

/// As klog, zap, logrus, slog, Python's logging, tracing and Java's loggers mark one.
static ERROR: Pattern = pattern!(
    r#"^[EF]\d{4} |\b(ERROR|FATAL|CRITICAL|SEVERE)\b|(?i:^error\b|\b(level|severity)"?\s*[=:]\s*"?(error|fatal|critical|d?panic)\b)"#
);
static PANIC: Pattern =
    pattern!(r"\bpanic: |Observed a panic|panicked at|^Traceback \(most recent");
/// A time and a level, and the place of the call in klog's form.
static HEADER: Pattern = pattern!(
    r#"^([IWEF]\d{4} [\d:.]+ +\d+ \S+\] +|(time=)?["\[]?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(Z|[+-][\d:]+)?["\]]?\s*)?((level=)?(?i:error|fatal):?\s+)?"#
);
/// What differs between two occurrences of one message: generated names, ids and numbers.
static VARYING: Pattern = pattern!(r"-[b-df-hj-np-tv-xz2-9]{5,10}\b|\b(0x)?[0-9a-f]{4,}\b|\d+");
static MESSAGE_FIELD: Pattern = pattern!(r#"^(?:"?msg"?=)?"((?:[^"\\]|\\.)*)""#);
static ERROR_FIELD: Pattern = pattern!(r#" "?err(?:or)?"?="((?:[^"\\]|\\.)*)""#);
static GO_FRAME: Pattern = pattern!(r"\S+\.go:\d+");

impl Pattern {
    fn matches(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|it| it.is_match(text))
    }

    fn replace(&self, text: &str, with: &str) -> String {
        match &*self.0 {
            Some(pattern) => pattern.replace_all(text, with).into_owned(),
            None => text.to_owned(),
        }
    }
}

pub(super) struct Complaint {
    /// As it was printed.
    pub(super) line: String,
    pub(super) gist: String,
    pub(super) is_panic: bool,
}

pub(super) fn in_log(lines: &[String]) -> Vec<Complaint> {
    let mut found: Vec<Complaint> = Vec::new();
    let mut rest = lines;
    let mut follows_one = false;
    while let [line, below @ ..] = rest {
        rest = below;
        let is_panic = PANIC.matches(line) && !line.starts_with(' ');
        let is_one = is_panic || ERROR.matches(line);
        match (found.last_mut(), exception(line, below)) {
            (Some(last), Some(raised)) if follows_one => {
                last.gist += &format!(" {raised}");
                last.line += &format!(" {raised}");
            }
            (_, raised) if is_one => {
                let gist = raised.unwrap_or_else(|| gist(line));
                let place = is_panic.then(|| where_it_panicked(line, below)).flatten();
                found.push(Complaint {
                    line: line.clone(),
                    gist: cut(gist) + &place.unwrap_or_default(),
                    is_panic,
                });
            }
            _ => {}
        }
        follows_one = is_one;
    }
    found
}

/// What a Python traceback ends in.
fn exception(line: &str, below: &[String]) -> Option<String> {
    let stack = line.starts_with("Traceback (").then_some(below)?;
    stack.iter().find(|it| !it.starts_with(' ')).cloned()
}

/// The first frame in the operator's own code. Rust gives that first, and its message below.
fn where_it_panicked(line: &str, below: &[String]) -> Option<String> {
    if line.contains("panicked at") {
        return below.first().map(|message| format!(" {message}"));
    }
    let frames = below
        .iter()
        .take(LONGEST_STACK)
        .filter(|it| it.starts_with(' '));
    let inline = line.split("\\n\\t").skip(1);
    let pattern = GO_FRAME.0.as_ref()?;
    let mut frames = (inline.chain(frames.map(String::as_str))).filter_map(|it| pattern.find(it));
    let of_libraries = ["/runtime/", "/vendor/", "/pkg/mod/"];
    let own = frames.find(|frame| !of_libraries.iter().any(|it| frame.as_str().contains(it)))?;
    Some(format!(" (at {})", own.as_str().rsplit('/').next()?))
}

/// A line without its time and level, and of its fields in JSON only the message and the error.
pub(super) fn gist(line: &str) -> String {
    let mut starts = line.match_indices("{\"").map(|(at, _)| line.split_at(at));
    let fields = starts.find_map(|(head, tail)| Some((head, serde_json::from_str(tail).ok()?)));
    let (head, fields): (&str, Value) = fields.unwrap_or((line, Value::Null));
    let head = HEADER.replace(head, "");
    // klog and logfmt put them among fields that say which object it is about.
    let quoted = |pattern: &Pattern| {
        Some(
            pattern
                .0
                .as_ref()?
                .captures(&head)?
                .get(1)?
                .as_str()
                .to_owned(),
        )
    };
    let head = match (quoted(&MESSAGE_FIELD), quoted(&ERROR_FIELD)) {
        (Some(message), Some(error)) => format!("{message}: {error}"),
        _ => head,
    };
    let keys = ["msg", "message", "error", "err", "panic"];
    let said = keys.into_iter().filter_map(|key| fields[key].as_str());
    let parts = std::iter::once(head.trim())
        .chain(said)
        .filter(|it| !it.is_empty());
    let joined = Vec::from_iter(parts).join(": ").replace("\\\"", "\"");
    Vec::from_iter(joined.split_whitespace()).join(" ")
}

fn cut(text: String) -> String {
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", text.split_at(end).0),
        None => text,
    }
}

/// The same for two occurrences of one message.
pub(super) fn key(text: &str) -> String {
    VARYING.replace(text, "0")
}

/// Each different one once, in order, and no more than fit under a step.
pub(super) fn each_once(texts: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen: Vec<(String, String, usize)> = Vec::new();
    for text in texts {
        let key = key(&text);
        match seen.iter_mut().find(|it| it.0 == key) {
            Some((_, _, times)) => *times += 1,
            None => seen.push((key, text, 1)),
        }
    }
    let more = seen.len().saturating_sub(MOST_SHOWN);
    let shown = seen
        .into_iter()
        .take(MOST_SHOWN)
        .map(|(_, text, times)| match times {
            1 => text,
            _ => format!("{text} ({times} times)"),
        });
    shown
        .chain((more > 0).then(|| format!("and {more} more")))
        .collect()
}

/// What follows each place where a text has a name, or a longer one that starts with it.
fn after_each<'t>(text: &'t str, name: &'t str) -> impl Iterator<Item = &'t str> {
    text.match_indices(name).filter_map(move |(at, _)| {
        let (before, after) = (text.split_at(at).0, text.split_at(at + name.len()).1);
        (!before.ends_with(is_of_a_name)).then_some(after)
    })
}

fn is_of_a_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '-'
}

pub(super) fn mentions(text: &str, name: &str) -> bool {
    after_each(text, name).any(|after| !after.starts_with(is_of_a_name))
}

/// A child's name is often its owner's, a dash and more.
pub(super) fn mentions_a_child_of(text: &str, name: &str) -> bool {
    after_each(text, name).any(|after| after.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(log: &str) -> Vec<String> {
        let lines = Vec::from_iter(log.lines().map(|it| it.replace('\t', "  ")));
        each_once(in_log(&lines).into_iter().map(|it| it.gist))
    }

    #[test]
    fn each_logger_gives_its_message_and_its_error() {
        for line in [
            "2026-01-02T03:04:05Z\tERROR\tReconciler error\t{\"name\": \"a\", \"error\": \"no image\"}",
            r#"{"level":"error","ts":1.5,"msg":"Reconciler error","name":"a","error":"no image"}"#,
            r#"{"error":"no image","message":"Reconciler error","severity":"error"}"#,
            r#"E0102 03:04:05.678901    7 controller.go:329] "Reconciler error" err="no image" name="a""#,
            r#"E0102 03:04:05.678901    7 controller.go:329] "Reconciler error" name="a" err="no image""#,
            r#"E0102 03:04:05.678901    7 a.go:3]  "msg"="Reconciler error" "error"="no image" "name"="a""#,
            r#"time="2026-01-02T03:04:05Z" level=error msg="Reconciler error" error="no image""#,
            "2026-01-02T03:04:05.6Z ERROR Reconciler error: no image",
        ] {
            assert_eq!(shown(line), ["Reconciler error: no image"], "{line}");
        }
        assert_eq!(
            shown("INFO no error so far\n{\"level\":\"info\",\"error\":\"\"}"),
            [""; 0]
        );
    }

    #[test]
    fn a_panic_is_shown_once_with_its_first_frame_in_the_operator() {
        let panic = |address: &str| {
            format!(
                "panic: nil pointer at {address}\ngoroutine 7 [running]:\npanic({{0x1}})\n\t/go/src/runtime/panic.go:770 +0x1\nmain.sync()\n\t/src/widget.go:42 +0x2\n"
            )
        };
        assert_eq!(
            shown(&(panic("0xc000a1") + &panic("0xc0ffee"))),
            ["panic: nil pointer at 0xc000a1 (at widget.go:42) (2 times)"]
        );
        assert_eq!(
            shown("thread 'main' panicked at src/main.rs:3:5:\nno image"),
            ["thread 'main' panicked at src/main.rs:3:5: no image"]
        );
    }

    #[test]
    fn a_traceback_adds_its_exception_to_the_error_above_it() {
        let traceback =
            "Traceback (most recent call last):\n  File \"a.py\", line 3\nKeyError: 'image'";
        assert_eq!(shown(traceback), ["KeyError: 'image'"]);
        assert_eq!(
            shown(&format!("ERROR Handler 'a' failed.\n{traceback}")),
            ["Handler 'a' failed. KeyError: 'image'"]
        );
    }

    #[test]
    fn messages_that_differ_only_in_generated_names_and_numbers_are_one() {
        assert_eq!(
            key("pod web-649hz-wjgrx: try 1"),
            key("pod web-649hz-t4bxw: try 12")
        );
        assert_ne!(key("pod web-main failed"), key("pod web-worker failed"));
    }

    #[test]
    fn a_name_is_mentioned_only_as_a_whole_word() {
        assert!(mentions("team/web: failed", "web") && mentions_a_child_of("pod web-0", "web"));
        for text in ["webhook failed", "twin-web", "web-0"] {
            assert!(!mentions(text, "web"), "{text}");
        }
    }
}

//! Running the binary, and reading what it printed.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

pub trait Run {
    /// Runs with these further arguments, split as a shell would.
    fn run(&mut self, arguments: &str) -> Ran {
        self.feed(arguments, "")
    }

    fn feed(&mut self, arguments: &str, input: impl AsRef<[u8]>) -> Ran;
}

impl Run for Command {
    fn feed(&mut self, arguments: &str, input: impl AsRef<[u8]>) -> Ran {
        let piped = self
            .args(shlex::split(arguments).unwrap())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = piped.spawn().unwrap();
        // A command may end without reading its input.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran {
            code: output.status.code().expect("it was killed"),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(
            self.out.contains(words),
            "no {words:?} in\n{}{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn complains(self, words: &str) -> Self {
        assert!(
            self.err.contains(words),
            "no {words:?} in the standard error of\n{}{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|error| panic!("{error}\n{}{}", self.out, self.err))
    }

    #[track_caller]
    pub fn list(&self, key: &str) -> Vec<Value> {
        self.json()[key].as_array().unwrap().clone()
    }

    /// Each row as "VERSION VERDICT".
    #[track_caller]
    pub fn verdicts(&self) -> Vec<String> {
        self.list("types")
            .iter()
            .map(|row| format!("{} {}", text(&row["version"]), text(&row["verdict"])))
            .collect()
    }

    #[track_caller]
    pub fn findings(&self, rule: &str) -> Vec<Value> {
        self.list("findings")
            .into_iter()
            .filter(|finding| finding["rule"] == rule)
            .collect()
    }

    /// The findings above a note, as "SEVERITY RULE".
    #[track_caller]
    pub fn alarms(&self) -> Vec<String> {
        let loud = self
            .list("findings")
            .into_iter()
            .filter(|finding| finding["severity"] != "note");
        loud.map(|finding| format!("{} {}", text(&finding["severity"]), text(&finding["rule"])))
            .collect()
    }
}

/// `check -o json` on documents given through standard input.
pub fn check(documents: &[Value], flags: &str) -> Ran {
    super::scalecheck().feed(
        &format!("check - -o json {flags}"),
        super::docs::stream(documents),
    )
}

pub fn project_file(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

/// A temporary folder to run the binary in.
pub struct Tree(tempfile::TempDir);

impl Tree {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn scalecheck(&self) -> Command {
        let mut command = super::scalecheck();
        command.current_dir(self.0.path());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.scalecheck().run(arguments)
    }
}

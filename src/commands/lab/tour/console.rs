//! Runs the tour's commands, prints them with their answers, and holds each to its claim.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;

use super::Error;
use crate::cluster::wait::{self, Look};
use crate::output::terminal;
use crate::sandbox::{Sandbox, WAIT_DEADLINE, failed_to};

/// Where the text goes: to standard output, and to a file if one was asked for.
pub(crate) struct Transcript(Option<(PathBuf, File)>);

impl Transcript {
    pub(crate) fn new(file: Option<PathBuf>) -> Result<Self, Error> {
        let open = |path: PathBuf| match File::create(&path) {
            Ok(file) => Ok((path, file)),
            Err(cause) => Err(failed_to(format!("write {}", path.display()))(cause)),
        };
        Ok(Self(file.map(open).transpose()?))
    }

    fn write(&mut self, text: &str) -> Result<(), Error> {
        let clean = |line: &str| terminal::plain(line.replace('\t', "  ").trim_end()).into_owned();
        let text = String::from_iter(text.lines().map(|line| clean(line) + "\n"));
        if let Some((path, file)) = &mut self.0 {
            let written = file.write_all(text.as_bytes());
            written.map_err(failed_to(format!("write {}", path.display())))?;
        }
        Ok(terminal::print(text)?)
    }
}

/// A command, and what it has to show.
#[derive(Default)]
pub(super) struct Command {
    words: Vec<String>,
    input: &'static str,
    output: Option<&'static str>,
    exit: i32,
    phrases: Vec<String>,
    patience: Duration,
}

/// A command of `kubectl` or `scalecheck`, split at spaces.
pub(super) fn command(line: &str) -> Command {
    Command {
        words: line.split_whitespace().map(str::to_owned).collect(),
        ..Command::default()
    }
}

impl Command {
    /// Adds a word that has spaces in it.
    pub(super) fn word(mut self, word: &str) -> Self {
        self.words.push(word.to_owned());
        self
    }

    pub(super) fn reading(self, input: &'static str) -> Self {
        Self { input, ..self }
    }

    pub(super) fn saved_to(mut self, file: &'static str) -> Self {
        self.output = Some(file);
        self
    }

    pub(super) fn exits(self, exit: i32) -> Self {
        Self { exit, ..self }
    }

    /// Its answer must hold these whole words, with any white space between them.
    pub(super) fn shows(mut self, phrase: &str) -> Self {
        self.phrases.push(phrase.to_owned());
        self
    }

    /// For a read of something that a controller or a cache has yet to catch up with: it is
    /// repeated until its claim holds, and printed once.
    pub(super) fn soon(mut self) -> Self {
        self.patience = WAIT_DEADLINE;
        self
    }

    fn line(&self) -> String {
        let mut line =
            Vec::from_iter(self.words.iter().map(|it| terminal::shell_word(it))).join(" ");
        if let Some(file) = self.output {
            line += &format!(" > {file}");
        }
        match self.input {
            "" => line,
            input => format!("{line} <<EOF\n{input}EOF"),
        }
    }

    /// The part of the claim that an answer does not bear out.
    fn unmet(&self, answer: &Answer) -> Option<String> {
        if answer.exit != Some(self.exit) {
            return Some(format!("exit code {}", self.exit));
        }
        let words = Vec::from_iter(answer.text.split_whitespace()).join(" ");
        let is_missing = |phrase: &&String| !format!(" {words} ").contains(&format!(" {phrase} "));
        Some(format!("{:?}", self.phrases.iter().find(is_missing)?))
    }
}

struct Answer {
    exit: Option<i32>,
    text: String,
}

pub(super) struct Console {
    transcript: Transcript,
    kubectl: PathBuf,
    kubeconfig: PathBuf,
    /// Commands run here, so that none reads the user's settings or leaves a file behind.
    folder: PathBuf,
    chapters: usize,
}

impl Console {
    pub(super) fn new(transcript: Transcript, kubectl: PathBuf, sandbox: &Sandbox) -> Self {
        Self {
            transcript,
            kubectl,
            kubeconfig: sandbox.kubeconfig().to_owned(),
            folder: sandbox.folder().to_owned(),
            chapters: 0,
        }
    }

    pub(super) fn chapter(&mut self, title: &str) -> Result<(), Error> {
        self.chapters += 1;
        let gap = if self.chapters == 1 { "" } else { "\n" };
        self.transcript
            .write(&format!("{gap}## {}. {title}\n\n", self.chapters))
    }

    pub(super) fn tell(&mut self, prose: &str) -> Result<(), Error> {
        let lines = prose.lines().map(|line| format!("# {}\n", line.trim()));
        self.transcript.write(&String::from_iter(lines))
    }

    /// Prints a `lab` command that the tour has carried out in its own process.
    pub(super) fn echo(&mut self, arguments: &str, answer: &str) -> Result<(), Error> {
        let text = format!("$ scalecheck lab {arguments}\n{answer}\n\n");
        self.transcript.write(&text)
    }

    pub(super) async fn run(&mut self, command: Command) -> Result<(), Error> {
        self.transcript.write(&format!("$ {}", command.line()))?;
        let look = async || match self.execute(&command).await? {
            answer if command.unmet(&answer).is_none() => Ok::<_, Error>(Look::Met(answer)),
            answer => Ok(Look::NotYet(answer)),
        };
        let (Look::Met(answer) | Look::NotYet(answer)) =
            wait::until(command.patience, look).await?;
        self.transcript.write(answer.text.trim_end())?;
        if let Some(exit @ 1..) = answer.exit {
            self.transcript.write(&format!("(exit code {exit})"))?;
        }
        self.transcript.write("\n")?;
        match command.unmet(&answer) {
            Some(claim) => Err(Error::NotShown {
                chapter: self.chapters,
                command: command.line(),
                claim,
            }),
            None => Ok(()),
        }
    }

    async fn execute(&self, command: &Command) -> Result<Answer, Error> {
        let run = async {
            let program = match command.words.first().map(String::as_str) {
                Some("kubectl") => self.kubectl.clone(),
                _ => std::env::current_exe()?,
            };
            let output = match command.output {
                Some(file) => File::create(self.folder.join(file))?.into(),
                None => Stdio::piped(),
            };
            let mut child = tokio::process::Command::new(program)
                .args(command.words.iter().skip(1))
                .current_dir(&self.folder)
                .env_clear()
                .env("HOME", &self.folder)
                .env("KUBECONFIG", &self.kubeconfig)
                .stdin(Stdio::piped())
                .stdout(output)
                .stderr(Stdio::piped())
                .kill_on_drop(true)
                .spawn()?;
            if let Some(mut input) = child.stdin.take() {
                // A command that ends without reading says why in its answer.
                let _ = input.write_all(command.input.as_bytes()).await;
            }
            tokio::time::timeout(WAIT_DEADLINE, child.wait_with_output()).await?
        };
        let output = run
            .await
            .map_err(failed_to(format!("run {}", command.line())))?;
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok(Answer {
            exit: output.status.code(),
            text,
        })
    }
}

//! Runs helm or kustomize, with pipes for what it is given and what it prints.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use crate::analysis::model::Secrets;
use crate::files::Limit;
use crate::files::text::{self, ReadError};
use crate::os::{self, Watchdog};

#[derive(Clone, Copy)]
pub(super) enum Program {
    Helm,
    Kustomize,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Cause {
    #[error("{0} is not on PATH")]
    NotInstalled(&'static str),
    #[error("{program} failed: {complaint}")]
    Failed {
        program: &'static str,
        complaint: String,
        blame: Blame,
    },
    #[error("it had not ended after {} s, and was stopped", .0.as_secs())]
    TimedOut(Duration),
    #[error("its rendering is {}", Limit::Bytes)]
    TooLarge,
    #[error("it needs the network, for {0}")]
    Remote(String),
    #[error("{0}")]
    Io(#[from] io::Error),
}

/// What a failed rendering is due to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Blame {
    /// The program or the machine.
    Tool,
    /// The chart or kustomization: it does not parse, or is past a limit.
    Input,
    /// What a repository need not have: a required value, a generated file, a remote base.
    Elsewhere,
}

impl Cause {
    /// That of a chart which lacks values.
    pub(super) fn of_helm(complaint: String) -> Self {
        Self::Failed {
            program: "helm",
            complaint,
            blame: Blame::Elsewhere,
        }
    }

    pub(super) fn blame(&self) -> Blame {
        match self {
            Self::NotInstalled(_) | Self::Io(_) => Blame::Tool,
            Self::TimedOut(_) | Self::TooLarge => Blame::Input,
            Self::Remote(_) => Blame::Elsewhere,
            Self::Failed { blame, .. } => *blame,
        }
    }

    pub(super) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Failed { complaint: a, .. }, Self::Failed { complaint: b, .. })
            | (Self::Remote(a), Self::Remote(b)) => a == b,
            (Self::Io(a), Self::Io(b)) => a.kind() == b.kind(),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl From<ReadError> for Cause {
    fn from(error: ReadError) -> Self {
        match error {
            ReadError::Io(error) => error.into(),
            ReadError::Limit(_) => Self::TooLarge,
        }
    }
}

/// One run of a program.
pub(super) struct Job<'a> {
    pub(super) flags: &'a [OsString],
    pub(super) input: &'a Path,
    pub(super) stdin: &'a str,
    /// With none it may take its time, and ask the user at the terminal.
    pub(super) patience: Option<Duration>,
    /// What its complaint must not repeat.
    pub(super) secrets: &'a dyn Fn() -> Secrets,
}

impl Program {
    pub(super) fn run(self, job: &Job<'_>) -> Result<Vec<u8>, Cause> {
        let (candidates, names): (&[_], _) = match self {
            Self::Helm => (&[("helm", "template")], "helm"),
            Self::Kustomize => (
                &[("kustomize", "build"), ("kubectl", "kustomize")],
                "kustomize or kubectl",
            ),
        };
        for &(program, verb) in candidates {
            let mut command = Command::new(program);
            command.arg(verb).args(job.flags).arg("--").arg(job.input);
            let output = match output_of(&mut command, job.stdin, job.patience) {
                Err(Cause::Io(error)) if error.kind() == io::ErrorKind::NotFound => continue,
                output => output?,
            };
            return match output.status.success() {
                true => Ok(output.stdout),
                false => Err(failure(program, &output, &(job.secrets)())),
            };
        }
        Err(Cause::NotInstalled(names))
    }
}

fn output_of(
    command: &mut Command,
    stdin: &str,
    patience: Option<Duration>,
) -> Result<Output, Cause> {
    unless_interrupted()?;
    if patience.is_some() {
        os::in_its_own_group(command);
    }
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    wait(&mut child, stdin.to_owned(), patience).inspect_err(|_| {
        os::kill_with_its_group(&mut child);
        // The first failure is the one to report.
        let _ = child.wait();
    })
}

fn unless_interrupted() -> io::Result<()> {
    match os::is_interrupted() {
        true => Err(io::ErrorKind::Interrupted.into()),
        false => Ok(()),
    }
}

fn wait(child: &mut Child, stdin: String, patience: Option<Duration>) -> Result<Output, Cause> {
    let _watchdog = Watchdog::killing(child)?;
    if let Some(mut pipe) = child.stdin.take().filter(|_| !stdin.is_empty()) {
        // A program that ends without reading it says why.
        thread::Builder::new().spawn(move || pipe.write_all(stdin.as_bytes()))?;
    }
    let (out, err) = (read(child.stdout.take())?, read(child.stderr.take())?);
    let (start, mut stdout, mut stderr) = (Instant::now(), None, None);
    loop {
        for (pipe, bytes) in [(&out, &mut stdout), (&err, &mut stderr)] {
            match pipe.try_recv() {
                Ok(read) => *bytes = Some(read?),
                Err(TryRecvError::Empty | TryRecvError::Disconnected) => {}
            }
        }
        // A daemon that it has started may hold standard error open, which matters only on failure.
        if let Some(status) = child.try_wait()?
            && (status.success() || stderr.is_some())
            && let Some(stdout) = stdout.take()
        {
            let stderr = stderr.unwrap_or_default();
            return Ok(Output {
                status,
                stdout,
                stderr,
            });
        }
        unless_interrupted()?;
        if let Some(patience) = patience.filter(|&most| start.elapsed() > most) {
            return Err(Cause::TimedOut(patience));
        }
        thread::sleep(Duration::from_millis(2));
    }
}

/// Reads a pipe to its end, on a thread that nothing has to wait for.
fn read(
    pipe: Option<impl Read + Send + 'static>,
) -> io::Result<Receiver<Result<Vec<u8>, ReadError>>> {
    let (pipe, (sender, receiver)) = (pipe.ok_or(io::ErrorKind::BrokenPipe)?, mpsc::channel());
    thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        sender.send(text::read_bounded(pipe, &mut bytes).map(|()| bytes))
    })?;
    Ok(receiver)
}

/// The programs give one exit code for every cause, so the cause is told from their error text.
fn blame(error: &str) -> Blame {
    const OF_THE_TOOL: [&str; 7] = [
        "unknown flag",
        "unknown command",
        "no space left on device",
        "disk quota exceeded",
        "too many open files",
        "cannot allocate memory",
        "permission denied",
    ];
    const OF_PARSING: [&str; 12] = [
        "parse error",
        "unable to parse",
        "error unmarshaling JSON",
        "missing metadata.name",
        "missing kind",
        "error converting YAML",
        "yaml: line ",
        "cannot load Chart.yaml",
        "cannot load values.yaml",
        "validation: chart.metadata",
        "MalformedYAMLError",
        "invalid Kustomization",
    ];
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
    match error {
        // These are the chart's own words, from `required` or `fail`.
        _ if error.starts_with("execution error at") => Blame::Elsewhere,
        _ if says(&OF_THE_TOOL) => Blame::Tool,
        _ if says(&OF_PARSING) => Blame::Input,
        _ => Blame::Elsewhere,
    }
}

/// Its complaint is on one line, and without the warnings before the error.
fn failure(program: &'static str, output: &Output, secrets: &Secrets) -> Cause {
    const MOST_WORDS: usize = 80;
    let said = text::decode(&output.stderr);
    let error = ["Error: ", "error: "]
        .iter()
        .filter_map(|start| Some(said.split_once(start)?.1))
        .max_by_key(|error| error.len())
        .filter(|_| output.status.code() == Some(1));
    let (words, blame) = match error {
        Some(error) => {
            let end = error.find("Use --debug flag").unwrap_or(error.len());
            (error.split_at(end).0.to_owned(), blame(error))
        }
        // It has crashed or was killed, or it is a shim that found no program.
        None => (format!("({}) {said}", output.status), Blame::Tool),
    };
    Cause::Failed {
        program,
        complaint: Vec::from_iter(secrets.mask(&words).split_whitespace().take(MOST_WORDS))
            .join(" "),
        blame,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_given_up_on() {
        let patience = Some(Duration::from_millis(20));
        let waited = output_of(Command::new("sleep").arg("600"), "", patience);
        assert!(matches!(waited, Err(Cause::TimedOut(_))));
    }
}

//! Runs helm or kustomize.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Seek};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use crate::files::Limit;
use crate::files::text::{self, ReadError};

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

impl Program {
    pub(super) fn run(
        self,
        flags: &[OsString],
        input: &Path,
        patience: Option<Duration>,
    ) -> Result<Vec<u8>, Cause> {
        let (candidates, names): (&[_], _) = match self {
            Self::Helm => (&[("helm", "template")], "helm"),
            Self::Kustomize => (
                &[("kustomize", "build"), ("kubectl", "kustomize")],
                "kustomize or kubectl",
            ),
        };
        // Not pipes, which a child of the program could hold open for ever.
        let (out, err) = (tempfile::tempfile()?, tempfile::tempfile()?);
        for &(program, verb) in candidates {
            let mut command = Command::new(program);
            command.arg(verb).args(flags).arg("--").arg(input);
            command
                .stdin(Stdio::null())
                .stdout(out.try_clone()?)
                .stderr(err.try_clone()?);
            let mut child = match command.spawn() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                child => child?,
            };
            let status = wait(&mut child, &out, patience).inspect_err(|_| {
                // It may have ended just now.
                let _ = child.kill().and_then(|()| child.wait());
            })?;
            return match status.success() {
                true => written(out),
                false => Err(Cause::Failed {
                    program,
                    complaint: complaint(&written(err)?),
                }),
            };
        }
        Err(Cause::NotInstalled(names))
    }
}

fn wait(child: &mut Child, out: &File, patience: Option<Duration>) -> Result<ExitStatus, Cause> {
    let start = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if let Some(patience) = patience.filter(|&most| start.elapsed() > most) {
            return Err(Cause::TimedOut(patience));
        }
        if out.metadata()?.len() > Limit::BYTES as u64 {
            return Err(Cause::TooLarge);
        }
        std::thread::sleep(Duration::from_millis(4));
    }
}

fn written(mut file: File) -> Result<Vec<u8>, Cause> {
    let mut bytes = Vec::new();
    file.rewind()?;
    match text::read_bounded(file, &mut bytes) {
        Ok(()) => Ok(bytes),
        Err(ReadError::Io(error)) => Err(error.into()),
        Err(ReadError::Limit(_)) => Err(Cause::TooLarge),
    }
}

/// On one line, and without the warnings before the error.
fn complaint(said: &[u8]) -> String {
    const MOST_WORDS: usize = 80;
    let said = text::decode(said);
    let error = said
        .find("Error: ")
        .and_then(|at| said.get(at + "Error: ".len()..))
        .unwrap_or(&said);
    let error = error.split("Use --debug flag").next().unwrap_or(error);
    Vec::from_iter(error.split_whitespace().take(MOST_WORDS)).join(" ")
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_hangs_is_given_up_on() {
        let mut child = Command::new("sleep").arg("600").spawn().unwrap();
        let waited = wait(
            &mut child,
            &tempfile::tempfile().unwrap(),
            Some(Duration::from_millis(20)),
        );
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(matches!(waited, Err(Cause::TimedOut(_))));
    }
}

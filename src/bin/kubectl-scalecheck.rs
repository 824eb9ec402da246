//! The name that makes `kubectl scalecheck` work. It runs the `scalecheck` beside it, so that a
//! build links the program only once.

use std::env;
use std::io::{self, Write};
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    run().unwrap_or_else(|error| {
        // There is nowhere left to report a failure of standard error.
        let _ = writeln!(
            io::stderr(),
            "error: cannot run scalecheck, which must be in the same folder as kubectl-scalecheck: {error}"
        );
        ExitCode::from(2)
    })
}

fn run() -> io::Result<ExitCode> {
    // Package managers put a link on PATH, and the programs elsewhere.
    let own = env::current_exe()?.canonicalize()?;
    let name = format!("scalecheck{}", env::consts::EXE_SUFFIX);
    hand_over(Command::new(own.with_file_name(name)).args(env::args_os().skip(1)))
}

#[cfg(unix)]
fn hand_over(command: &mut Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn hand_over(command: &mut Command) -> io::Result<ExitCode> {
    let code = command.status()?.code();
    Ok(code
        .and_then(|code| u8::try_from(code).ok())
        .unwrap_or(2)
        .into())
}

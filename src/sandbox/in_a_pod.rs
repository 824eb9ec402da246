//! Gives a command the file from which a program in a pod learns its namespace.
//!
//! controller-runtime cannot elect a leader without it. It is mounted for that command alone, in
//! place of `/var/run`, which takes Linux's user namespaces.

use std::process::Stdio;

use tokio::process::Command;

const SCRIPT: &str = r#"folder=/var/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs tmpfs /var/run && mkdir -p $folder && printf %s "$1" > $folder/namespace &&
exec /bin/sh -c "$0""#;

/// `line` is for the shell.
pub(super) fn command(line: &str, namespace: &str) -> Command {
    let mut command = Command::new("unshare");
    command.args(["--user", "--map-root-user", "--mount", "/bin/sh", "-c"]);
    command.args([SCRIPT, line, namespace]);
    command
}

pub(crate) async fn can_mimic_a_pod() -> bool {
    let mut trial = command("true", "default");
    let ended = trial.stdin(Stdio::null()).stderr(Stdio::null()).status();
    ended.await.is_ok_and(|status| status.success())
}

//! Gives a command the files of a pod: the one with its namespace, and its certificate.
//!
//! controller-runtime cannot elect a leader without the first. They are mounted for that command
//! alone, the first in place of `/var/run`, which takes Linux's user namespaces.

use std::path::Path;
use std::process::Stdio;

use tokio::process::Command;

/// An operator may well do without the certificate, so only the first mount has to work.
const SCRIPT: &str = r#"folder=/var/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs tmpfs /var/run && mkdir -p $folder && printf %s "$1" > $folder/namespace || exit
[ -n "$3" ] && mkdir -p "$3" && mount --bind "$2" "$3"
exec /bin/sh -c "$0""#;

#[derive(Clone, Copy)]
pub(crate) struct InAPod<'a> {
    pub(crate) namespace: &'a str,
    /// Where the webhooks' certificate is to be found.
    pub(crate) certificate_at: Option<&'a Path>,
}

impl InAPod<'_> {
    /// `line` is for the shell, and `certificate` is the folder that holds it.
    pub(super) fn command(self, line: &str, certificate: &Path) -> Command {
        let mut command = Command::new("unshare");
        command.args(["--user", "--map-root-user", "--mount", "/bin/sh", "-c"]);
        command.args([SCRIPT, line, self.namespace]);
        command.arg(certificate).args(self.certificate_at);
        command
    }

    pub(crate) async fn is_possible() -> bool {
        let pod = InAPod {
            namespace: "default",
            certificate_at: None,
        };
        let mut trial = pod.command("true", Path::new(""));
        let ended = trial.stdin(Stdio::null()).stderr(Stdio::null()).status();
        ended.await.is_ok_and(|status| status.success())
    }
}

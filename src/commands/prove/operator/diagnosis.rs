//! The usual reasons for which an operator does not come up outside a cluster, known by its words.

use regex::Regex;

/// What the operator says, what that means, and what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(super) enum Diagnosis {
    #[error(
        "Leader election needs a pod. Add the flag that switches it off to the command, usually --leader-elect=false"
    )]
    LeaderElection,
    #[error(
        "It looks for a cluster only as a pod does. Give it the flag for a kubeconfig, usually --kubeconfig \"$KUBECONFIG\""
    )]
    InClusterOnly,
    #[error(
        "It does not find its certificate. Point its flag for that folder, such as --webhook-cert-path or --cert-dir, at \"$TMPDIR/k8s-webhook-server/serving-certs\""
    )]
    Certificate,
    /// It says nothing of this.
    #[error(
        "It wrote its certificate into the Secret {secret}, and may be waiting for that at {mount_path}. Here it is in \"$TMPDIR/k8s-webhook-server/serving-certs\": point its flag for that folder there, such as --cert-dir, or make a link to it in the command"
    )]
    OwnCertificate { secret: String, mount_path: String },
    #[error(
        "It cannot listen on one of its ports, which is in use or needs root. Give it another; if that is its webhooks' port, set --webhook-port to the same"
    )]
    Port,
    #[error("It needs the CRD of {0}. Add that to the input, or install it with --setup")]
    MissingCrd(String),
    #[error("It needs the variable {0}. Set that in the command, or under [prove.env]")]
    MissingVariable(String),
}

impl Diagnosis {
    /// The last line that shows one decides.
    pub(super) fn of(lines: &[String]) -> Option<Self> {
        lines.iter().rev().find_map(|line| Self::of_line(line))
    }

    fn of_line(line: &str) -> Option<Self> {
        let lower = line.to_lowercase();
        let has = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        if has(&["leader election namespace", "leaderelectionnamespace"])
            && has(&["unable", "not running"])
        {
            return Some(Self::LeaderElection);
        }
        // Many clients try that first, and say so.
        if has(&[
            "unable to load in-cluster configuration",
            "service host/port is not set",
        ]) && !has(&["falling back", "trying"])
        {
            return Some(Self::InClusterOnly);
        }
        if has(&[".crt", ".pem", ".key"]) && has(&["no such file"]) && !has(&["/serviceaccount/"]) {
            return Some(Self::Certificate);
        }
        if has(&["address already in use", "bind: permission denied"]) {
            return Some(Self::Port);
        }
        if let Some(kind) = word_after(
            line,
            &["no matches for kind", "resource mapping not found for kind"],
        ) {
            let version = word_after(line, &["in version"]).map(|it| format!(" ({it})"));
            return Some(Self::MissingCrd(
                kind.to_owned() + &version.unwrap_or_default(),
            ));
        }
        let group = word_after(line, &["no matches for", "complete list of server APIs:"]);
        let group = group.filter(|it| it.contains('/') && !it.contains("metrics"));
        let resource = word_after(line, &["could not find the requested resource (get"]);
        if let Some(missing) = group.or(resource) {
            return Some(Self::MissingCrd(missing.to_owned()));
        }
        let is_variable = |word: &&str| {
            word.contains('_')
                && word
                    .chars()
                    .all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_')
        };
        let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
        let variable = words
            .find(is_variable)
            .filter(|_| has(&["must be set", "is required", "keyerror"]));
        variable.map(|name| Self::MissingVariable(name.to_owned()))
    }
}

/// The port on which a log says that webhooks are served.
pub(super) fn webhook_port(lines: &[String]) -> Option<u64> {
    let pattern = Regex::new(r#"(?i)\bport"?\s*[=: ]\s*"?(\d{2,5})\b"#).ok()?;
    let mut of_webhooks = lines
        .iter()
        .filter(|line| line.to_lowercase().contains("webhook server"));
    of_webhooks.find_map(|line| pattern.captures(line)?.get(1)?.as_str().parse().ok())
}

fn word_after<'l>(line: &'l str, signs: &[&str]) -> Option<&'l str> {
    let (_, rest) = signs.iter().find_map(|sign| line.split_once(sign))?;
    let mut words = rest.split(|c: char| !c.is_alphanumeric() && !"./-".contains(c));
    words.find(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::Diagnosis::*;
    use super::*;

    #[test]
    fn the_port_of_the_webhooks_is_read_from_the_line_that_announces_it() {
        let lines = [
            "Serving metrics port=8080",
            r#"Serving webhook server {"host": "", "port": 9876}"#,
        ];
        assert_eq!(webhook_port(&lines.map(str::to_owned)), Some(9876));
    }

    #[test]
    fn the_usual_failures_are_known_by_their_words() {
        for (line, known) in [
            (
                "unable to find leader election namespace: not running in-cluster, please specify LeaderElectionNamespace",
                Some(LeaderElection),
            ),
            (
                "open /etc/certs/tls.crt: no such file or directory",
                Some(Certificate),
            ),
            ("listen tcp :9443: bind: address already in use", Some(Port)),
            (
                r#"{"error": "no matches for kind \"Route\" in version \"route.example.com/v1\""}"#,
                Some(MissingCrd("Route (route.example.com/v1)".into())),
            ),
            (
                "the server could not find the requested resource (get routes.example.com)",
                Some(MissingCrd("routes.example.com".into())),
            ),
            (
                "ERROR RELATED_IMAGE must be set",
                Some(MissingVariable("RELATED_IMAGE".into())),
            ),
            (
                "unable to load in-cluster configuration, falling back to a kubeconfig",
                None,
            ),
            ("attempting to acquire leader lease", None),
        ] {
            assert_eq!(Diagnosis::of(&[line.to_owned()]), known, "{line}");
        }
    }
}

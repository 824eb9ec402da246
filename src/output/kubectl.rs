//! `kubectl` commands for the user to paste. Each reaches the cluster that was read, as whoever read it.

use super::terminal::{shell_line, shell_word};
use crate::cluster::{Route, TokenSource};

/// `words` come before the connection flags, and `rest` after them.
pub(crate) fn command(route: &Route, words: &[&str], rest: &[&str]) -> String {
    let files = route
        .kubeconfigs
        .iter()
        .map(|files| format!("KUBECONFIG={} ", shell_word(files)));
    let flags: Vec<String> = route
        .flags
        .iter()
        .map(|(flag, value)| format!("--{flag}={value}"))
        .collect();
    let line = shell_line(
        words
            .iter()
            .copied()
            .chain(flags.iter().map(String::as_str)),
    );
    // An empty token would mean the kubeconfig's own user, so the shell is told to insist on one.
    let token = match &route.token {
        None => String::new(),
        Some(TokenSource::Flag) => r#" --token="${TOKEN:?}""#.to_owned(),
        Some(TokenSource::File(path)) => format!(r#" --token="$(cat {})""#, shell_word(path)),
    };
    let rest = String::from_iter(rest.iter().map(|word| format!(" {}", shell_word(word))));
    format!("{}kubectl {line}{token}{rest}", String::from_iter(files))
}

//! Types `docs/lab.md` into a shell.

use std::path::Path;
use std::process::Command;

use super::Lab;
use crate::support::plane::{tool, wait_for};

/// Each `$` line of the page's console blocks, with the answer that the page shows.
fn exchanges(page: &str) -> Vec<(&str, &str)> {
    let blocks = page.split("```console").skip(1);
    let blocks = blocks.map(|block| block.split("```").next().unwrap());
    blocks
        .flat_map(|block| block.split("\n$ ").skip(1))
        .map(|exchange| exchange.split_once('\n').unwrap_or((exchange, "")))
        .collect()
}

/// Whether `answer` is what the page shows, where `...` stands for anything.
fn matches(shown: &str, answer: &str) -> bool {
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let pieces: Vec<_> = shown
        .split("...")
        .map(|piece| regex::escape(&squeeze(piece)))
        .collect();
    let pattern = regex::Regex::new(&format!("^{}$", pieces.join(".*"))).unwrap();
    pattern.is_match(&squeeze(answer))
}

#[test]
fn the_tutorial_can_be_typed_along_with() {
    let lab = Lab::new();
    let (scalecheck, kubectl) = (Path::new(env!("CARGO_BIN_EXE_scalecheck")), tool("kubectl"));
    let path = std::env::join_paths([scalecheck, &kubectl].map(|it| it.parent().unwrap())).unwrap();
    let type_in = |line: &str| {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("exec 2>&1; {line}")]);
        shell.env("PATH", &path).env("SCALECHECK_LAB", lab.folder());
        shell
            .env("KUBECONFIG", lab.kubeconfig())
            .env("KUBERC", "off");
        shell.env("KUBECACHEDIR", lab.parent.path().join("cache"));
        shell
            .env_remove("KUBEBUILDER_ASSETS")
            .env_remove("KUBERNETES_SERVICE_HOST");
        String::from_utf8(shell.env("NO_COLOR", "1").output().unwrap().stdout).unwrap()
    };

    let exchanges = exchanges(include_str!("../../../docs/lab.md"));
    let ((start, _), rest) = exchanges.split_first().unwrap();
    let pointed_at = type_in(&format!("unset KUBECONFIG; {start}; echo \"$KUBECONFIG\""));
    assert_eq!(
        pointed_at.lines().last().map(Path::new),
        Some(&*lab.kubeconfig())
    );

    assert!(rest.len() > 20);
    for (line, shown) in rest {
        // A reader looks again while a controller catches up, and does not write again.
        let is_read = line.starts_with("kubectl get") || line.starts_with("scalecheck scan");
        let mut last = String::new();
        wait_for(line, || {
            let answer = type_in(line);
            let is_shown = matches(shown, &answer);
            assert!(is_shown || is_read, "$ {line}\n{answer}");
            if last != answer {
                println!("$ {line}\n{answer}");
                last = answer;
            }
            is_shown.then_some(())
        });
    }
}

//! The command in a Makefile's `run` target.

use std::collections::HashMap;

const RUNNERS: [[&str; 2]; 3] = [["go", "run"], ["cargo", "run"], ["kopf", "run"]];
/// Words that may lead an operator to another cluster than the sandbox.
const OF_A_CLUSTER: [&str; 4] = ["kubeconfig", "kubernetes_", "-context", "-master"];
/// Variables can name each other in a ring.
const DEEPEST: usize = 8;

/// Without what the target does first, which generates code and may write to the user's cluster.
pub(super) fn run_command(makefile: &str) -> Option<String> {
    let joined = makefile.replace("\r\n", "\n").replace("\\\n", " ");
    let variables = variables(&joined);
    let is_run = |line: &str| {
        let (targets, rest) = line.split_once(':').unwrap_or_default();
        targets.split_whitespace().any(|it| it == "run")
            && !line.starts_with(['\t', '#'])
            && !rest.contains('=')
    };
    let below = joined
        .lines()
        .skip_while(|line| !is_run(line.split('#').next().unwrap_or(line)))
        .skip(1);
    let recipe = below.take_while(|line| line.starts_with(['\t', '#']) || line.trim().is_empty());
    let lines = recipe.filter_map(|line| line.strip_prefix('\t'));
    let lines = lines.filter_map(|line| {
        expanded(
            line.trim_start_matches(['@', '-', '+', ' ']),
            &variables,
            DEEPEST,
        )
    });
    lines.filter_map(|line| starting_command(&line)).last()
}

/// The one of a line's commands that starts a program of the repository.
fn starting_command(line: &str) -> Option<String> {
    let parts = Vec::from_iter(line.split("&&").flat_map(|it| it.split(';')));
    let words = Vec::from_iter(parts.last()?.split_whitespace());
    let start = words
        .windows(2)
        .position(|pair| RUNNERS.iter().any(|it| it == pair))?;
    let (_, command) = words.split_at(start);
    let is_local = |word: &&&str| word.starts_with('.') || word.ends_with(".go");
    let package = command
        .iter()
        .find(is_local)
        .filter(|_| command.first() == Some(&"go"));
    let moves = parts.iter().any(|it| it.trim_start().starts_with("cd "));
    if moves || command.first() == Some(&"go") && package.is_none() || line.starts_with('#') {
        return None;
    }
    let leads_to_a_cluster = |word: &&str| {
        word.starts_with("HOME=")
            || OF_A_CLUSTER
                .iter()
                .any(|it| word.to_lowercase().contains(it))
    };
    match words.iter().any(leads_to_a_cluster) {
        true => package.map(|it| format!("go run {it}")),
        false => Some(words.join(" ")),
    }
}

fn variables(makefile: &str) -> HashMap<&str, &str> {
    let mut variables = HashMap::new();
    for line in makefile.lines().filter(|line| !line.starts_with('\t')) {
        let line = line.split('#').next().unwrap_or(line);
        if let Some((name, value)) = line.trim_start_matches("export ").split_once('=') {
            let name = name.trim_end_matches(['?', ':']).trim();
            variables.entry(name).or_insert(value.trim());
        }
    }
    variables
}

/// `None` if it takes make to work it out.
fn expanded(text: &str, variables: &HashMap<&str, &str>, depth: usize) -> Option<String> {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        done += before;
        if let Some(after) = after.strip_prefix('$') {
            (done, rest) = (done + "$", after);
            continue;
        }
        let (name, after) = after.strip_prefix(['(', '{'])?.split_once([')', '}'])?;
        done += &match (name, variables.get(name)) {
            (_, Some(value)) => expanded(value, variables, depth.checked_sub(1)?)?,
            ("CURDIR" | "PWD", None) => ".".to_owned(),
            ("HOME" | "KUBECONFIG", None) => format!("${name}"),
            _ if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => String::new(),
            _ => return None,
        };
        rest = after;
        if done.len() > 1 << 16 {
            return None;
        }
    }
    Some(done + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_run_target_gives_its_variables_and_flags_and_nothing_that_leads_to_a_cluster() {
        for (makefile, command) in [
            (
                "run: manifests install ## Run it\n\tgo run ./cmd/main.go\n",
                Some("go run ./cmd/main.go"),
            ),
            (
                "run:\r\n\tAPP_HOME=/a \\\r\nB=2 \\\r\ngo run ./main.go\r\n",
                Some("APP_HOME=/a B=2 go run ./main.go"),
            ),
            (
                "GO ?= go\nX := ./cmd/x # it\nrun:\n\t@$(GO) run ${X} -v $(ARGS)\n",
                Some("go run ./cmd/x -v"),
            ),
            (
                "run:\n\tkubectl apply -f crd && kopf run a.py\n",
                Some("kopf run a.py"),
            ),
            (
                "run:\n\tKUBECONFIG=kind.yaml go run . -v\n",
                Some("go run ."),
            ),
            (
                "run:\n\tgo run . --kubeconfig /etc/prod\n",
                Some("go run ."),
            ),
            ("run:\n\tcargo run -- --context prod\n", None),
            ("run:\n\tgo run $(shell ls)\n", None),
            ("run:\n\tgo run example.com/tool@v1\n", None),
            ("A = $(A)\nrun:\n\tgo run . $(A)\n", None),
            (
                "dry-run:\n\tgo run ./cli\nrun:\n\t./bin/manager\nother:\n\tgo run ./x\n",
                None,
            ),
        ] {
            assert_eq!(run_command(makefile).as_deref(), command, "{makefile}");
        }
    }
}

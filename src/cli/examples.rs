//! The examples that end every `--help`.

use clap::Command;

/// What it does, and the words after `scalecheck`.
type Example = (&'static str, &'static str);

fn of(command: &str) -> &'static [Example] {
    match command {
        "scalecheck" => &[
            ("Why does this HPA not scale?", "why hpa/web -n shop"),
            ("Will what this repository defines scale?", "check"),
            ("What in this cluster does not scale?", "scan -A"),
        ],
        "scalecheck check" => &[
            ("Judge every manifest under this folder", "check"),
            (
                "Judge a chart as it is installed",
                "check --helm charts/web --values prod.yaml",
            ),
            (
                "Fail unless every CRD can have an HPA",
                "check config/crd --for hpa",
            ),
        ],
        "scalecheck scan" => &[
            ("Judge the whole cluster", "scan -A"),
            ("Judge one type in one namespace", "scan shards -n shop"),
            (
                "Save a report of two clusters",
                "scan -A --context eu --context us -o json",
            ),
        ],
        "scalecheck why" => &[
            ("Why does this HPA not scale?", "why hpa/web -n shop"),
            (
                "Can this pool be drained, and at what cost?",
                "why nodes -l pool=general",
            ),
            (
                "Will every autoscaler take three times the load?",
                "why -A --load 3x",
            ),
        ],
        "scalecheck prove" => &[
            (
                "Try the CRDs on a throwaway control plane",
                "prove config/crd",
            ),
            (
                "Run your operator there too; after `init`, `prove` alone does this",
                "prove config/crd config/samples --operator 'go run ./cmd'",
            ),
            (
                "Scale a real object on your cluster, and put it back",
                "prove --object shards/web -n shop",
            ),
        ],
        "scalecheck scale" => &[
            (
                "Scale, and fail if nothing was scaled",
                "scale shards/web --replicas 3",
            ),
            (
                "Also wait until the operator has followed",
                "scale shards/web --replicas 3 --timeout 2m",
            ),
        ],
        "scalecheck fix" => &[
            ("Show the fixes as a diff", "fix config/crd"),
            ("Apply them", "fix config/crd --write"),
        ],
        "scalecheck diff" => &[
            ("What does this upgrade change?", "diff v1/crds v2/crds"),
            (
                "Compare a saved report with this folder",
                "diff before.json . -o markdown",
            ),
        ],
        "scalecheck init" => &[
            ("Set up this repository", "init"),
            ("Set up another", "init ../my-operator"),
        ],
        "scalecheck lab" => &[
            ("Take the guided tour", "lab run"),
            ("Leave a cluster running, to try things by hand", "lab up"),
            ("Remove it", "lab down"),
        ],
        "scalecheck lab up" => &[
            ("Start the lab, with its examples", "lab up"),
            (
                "Start it with a copy of a saved cluster",
                "lab up --from dump.yaml",
            ),
            (
                "Start an empty one, of an older release",
                "lab up --empty --kubernetes-version 1.31",
            ),
        ],
        "scalecheck lab load" => &[
            ("Make the HPAs want six pods", "lab load 480m"),
            ("Make them want one", "lab load 80m"),
            ("Triple the load that the lab started with", "lab load 3x"),
        ],
        "scalecheck lab controller" => &[
            (
                "Stop the operator, to see what an HPA does without it",
                "lab controller off",
            ),
            ("Start it again", "lab controller on"),
        ],
        "scalecheck lab run" => &[
            ("Take the tour", "lab run"),
            ("Keep its transcript", "lab run --save tour.txt"),
        ],
        "scalecheck lab down" => &[
            ("Remove the lab", "lab down"),
            (
                "Remove one that was started with --dir",
                "lab down --dir my-lab",
            ),
        ],
        "scalecheck watch" => &[
            ("Watch the whole cluster, and log each change", "watch -A"),
            (
                "Serve the metrics on every interface",
                "watch -A --listen :9753",
            ),
        ],
        "scalecheck policy" => &[
            ("Print a policy that warns of broken CRDs", "policy"),
            (
                "Print one that refuses every CRD that an HPA cannot use",
                "policy --action deny --for hpa",
            ),
        ],
        "scalecheck role" => &[
            ("Print the role for reading", "role"),
            (
                "Add the rights that --probe needs",
                "role --probe --name scalecheck-probe",
            ),
        ],
        "scalecheck rules" => &[
            ("List the rules", "rules"),
            (
                "Explain one, with a faulty and a fixed example",
                "rules selector-path-missing",
            ),
        ],
        "scalecheck completions" => &[
            (
                "For bash: source the output in ~/.bashrc",
                "completions bash",
            ),
            (
                "For zsh: save the output as _scalecheck in a folder of $fpath",
                "completions zsh",
            ),
        ],
        "scalecheck version" => &[
            ("Print the version", "version"),
            ("Print it as JSON", "version -o json"),
        ],
        _ => &[],
    }
}

/// `above` is the words that lead to this command.
pub(super) fn add(command: Command, above: &str) -> Command {
    let name = format!("{above}{}", command.get_name());
    let heading = *command.get_styles().get_header();
    let examples = of(&name)
        .iter()
        .map(|(task, words)| format!("\n  # {task}\n  scalecheck {words}"));
    let command = command.mut_subcommands(|below| add(below, &format!("{name} ")));
    match String::from_iter(examples) {
        none if none.is_empty() => command,
        examples => command.after_help(format!("{heading}Examples:{heading:#}{examples}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_help_ends_with_two_or_three_examples_that_parse() {
        let mut commands = vec![("scalecheck".to_owned(), crate::cli::command())];
        while let Some((name, mut command)) = commands.pop() {
            let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
            commands.extend(shown.map(|it| (format!("{name} {}", it.get_name()), it.clone())));
            let examples = of(&name);
            assert!((2..=3).contains(&examples.len()), "{name}");
            for help in [command.render_help(), command.render_long_help()] {
                assert!(
                    help.to_string()
                        .trim_end()
                        .ends_with(examples.last().unwrap().1)
                );
            }
            for (_, words) in examples {
                let line = format!("scalecheck {words}");
                assert!(line.starts_with(&name), "{line}");
                let parsed =
                    crate::cli::command().try_get_matches_from(shlex::split(&line).unwrap());
                assert!(parsed.is_ok(), "{line}: {parsed:?}");
            }
        }
    }
}

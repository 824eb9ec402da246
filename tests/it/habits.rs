//! What a user of kubectl types without thinking.

use crate::support::run::{Tree, project_file};

fn tree() -> Tree {
    Tree::new()
        .with(
            "crds/deep/broken.yaml",
            project_file("examples/broken.yaml"),
        )
        .with("nosel.yaml", project_file("examples/nosel.yaml"))
}

#[test]
fn a_habit_gives_what_the_plain_form_gives() {
    let tree = tree();
    for (habit, plain) in [
        ("version", "--version"),
        ("version --client", "--version"),
        ("completion zsh", "completions zsh"),
        ("check -f crds", "check crds"),
        (
            "check -Rf crds --filename=nosel.yaml",
            "check crds nosel.yaml",
        ),
        ("fix -f crds", "fix crds"),
        ("check -o wide", "check -v"),
        ("check -owide", "check -v"),
        ("diff crds . -o wide", "diff crds . -v"),
        ("why -R -f . hpa -o wide", "why -f . hpa -v"),
        ("-o json check crds", "check crds -o json"),
        ("--strict -v --for=hpa check", "check --strict -v --for=hpa"),
        // The namespace has the name of a command.
        ("-n scan check crds", "check crds -n scan"),
    ] {
        let (got, wanted) = (tree.run(habit), tree.run(plain));
        assert_ne!(wanted.out, "", "{plain}: {}", wanted.err);
        assert_eq!((got.out, got.code), (wanted.out, wanted.code), "{habit}");
    }
    tree.run("check --for pdb -o wide")
        .prints("note[selector-path-missing]");
    assert_eq!(
        tree.run("version -o json").json()["version"],
        env!("CARGO_PKG_VERSION")
    );
}

#[test]
fn a_habit_that_cannot_work_names_the_right_form() {
    let tree = tree();
    for (habit, advice) in [
        ("get hpa", "`scalecheck why hpa`"),
        ("describe hpa/web", "`scalecheck why TYPE/NAME`"),
        ("apply -f crds", "`scalecheck prove PATH`"),
        ("drain worker-1", "`scalecheck why node/NAME`"),
        ("nosel.yaml", "`scalecheck check PATH`"),
        ("hpa/web", "`scalecheck why TYPE/NAME`"),
        ("check -A", "`scalecheck scan`"),
        ("--context prod check", "`scalecheck scan`"),
        ("scan -f crds", "`scalecheck check PATH`"),
        ("why hpa -w", "`scalecheck watch`"),
        ("fix --dry-run=client", "without --write"),
        ("check -o yaml", "`-o json`"),
        ("check -o jsonpath={.findings}", "jq"),
        ("scan -v=6", "no log levels"),
        ("scan --v=6", "no log levels"),
        ("scan -v6", "no log levels"),
    ] {
        tree.run(habit).exits(2).complains(advice);
    }
    tree.run("-n shop scale shards -A")
        .exits(1)
        .complains("one namespace at a time");
}

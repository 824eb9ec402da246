//! Which ignore files count in a walk.

use crate::support::run::{Run, Tree, project_file};

fn finds_it(ignore_file: &str, patterns: &str, arguments: &str) -> bool {
    let tree = Tree::new()
        .with("repo/.git/HEAD", "")
        .with(
            "repo/dist/crds/a.yaml",
            project_file("examples/broken.yaml"),
        )
        .with(ignore_file, patterns);
    let ran = tree
        .scalecheck()
        .current_dir(tree.path("repo"))
        .run(arguments);
    assert_ne!(ran.code, 2, "{ran:?}");
    ran.code == 1
}

#[test]
fn none_above_the_repository_counts() {
    for file in [".gitignore", ".ignore"] {
        assert!(finds_it(file, "*\n", "check"));
        assert!(finds_it(file, "crds/\n", "check dist"));
    }
}

#[test]
fn a_folder_that_is_named_is_read() {
    for patterns in [
        "dist",
        "/dist/",
        "dist/*",
        "dist/**",
        "*.yaml",
        "dist/*\n!dist/.keep",
    ] {
        assert!(
            !finds_it("repo/.gitignore", patterns, "check"),
            "{patterns}"
        );
        for path in ["dist", "./dist/", "dist/crds", "dist/crds/a.yaml"] {
            assert!(
                finds_it("repo/.gitignore", patterns, &format!("check {path}")),
                "{patterns} {path}"
            );
        }
    }
    assert!(finds_it("repo/dist/.gitignore", "*", "check dist"));
}

#[test]
fn those_of_the_repository_hold_below_a_named_folder() {
    for file in [
        "repo/.gitignore",
        "repo/.git/info/exclude",
        "repo/dist/.ignore",
    ] {
        assert!(!finds_it(file, "crds/", "check dist"), "{file}");
    }
    assert!(finds_it("repo/.gitignore", "*.yaml\n!a.yaml", "check"));
}

//! `fix` on files, and what it fixes on a real server.

mod manifests;
mod on_the_server;
mod unneeded;

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::cluster::address;
use crate::support::docs::*;
use crate::support::plane::{Plane, wait_for};
use crate::support::run::{Run, Tree, project_file, text};

fn broken() -> String {
    project_file("examples/broken.yaml")
}

fn sound() -> String {
    broken().replace(".spec.replica\n", ".spec.replicas\n")
}

fn fixed(content: &str, flags: &str) -> (String, String) {
    let tree = Tree::new().with("a.yaml", content);
    let ran = tree.run(&format!("fix a.yaml --write {flags}"));
    assert_ne!(ran.code, 2, "{}", ran.err);
    (tree.read("a.yaml"), ran.err)
}

#[test]
fn without_write_it_prints_a_patch_that_applies() {
    let tree = Tree::new().with("crds/a.yaml", broken());
    let patch = tree.run("fix").exits(1).out;
    assert_eq!(tree.read("crds/a.yaml"), broken());
    Command::new("git")
        .current_dir(tree.path(""))
        .feed("apply", patch)
        .exits(0);
    assert_eq!(tree.read("crds/a.yaml"), sound());
    assert_eq!(tree.run("fix").exits(0).complains("nothing to fix").out, "");
}

#[test]
fn every_other_byte_stays() {
    let forms: [fn(String) -> Vec<u8>; 5] = [
        |yaml| yaml.replace('\n', " # why\r\n").into(),
        |yaml| format!("\u{feff}{}", yaml.trim_end()).into(),
        |yaml| {
            format!("\u{feff}{yaml}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |yaml| {
            yaml.replace("specReplicasPath: ", "\"specReplicasPath\":   '")
                .replace("\n        statusRep", "'\n        statusRep")
                .into()
        },
        |yaml| serde_json::to_vec_pretty(&parse(&yaml)[0]).unwrap(),
    ];
    for form in forms {
        let tree = Tree::new().with("a.yaml", form(broken()));
        tree.run("fix a.yaml --write").exits(0);
        assert_eq!(fs::read(tree.path("a.yaml")).unwrap(), form(sound()));
    }
}

#[test]
fn a_missing_selector_path_is_added_in_the_files_own_style() {
    let nosel = project_file("examples/nosel.yaml");
    let added = "        labelSelectorPath: .status.selector\n";
    let at = "        specReplicasPath";
    assert_eq!(
        fixed(&nosel, "").0,
        nosel.replace(at, &format!("{added}{at}"))
    );
    let commented = nosel.replace(at, &format!("        # the count\n{at}"));
    assert_eq!(
        fixed(&commented, "").0,
        commented.replace("    schema:", &format!("{added}    schema:"))
    );
    let json = crd("a").under(SCALE, "labelSelectorPath", Value::Null);
    assert_eq!(fixed(&format!("{json:#}"), "").0, format!("{:#}", crd("a")));
    assert_eq!(fixed(&json.to_string(), "").0, crd("a").to_string());
    assert_eq!(
        fixed(
            &project_file("examples/ok.yaml").replace(" .status.selector", ""),
            ""
        )
        .0,
        project_file("examples/ok.yaml")
    );
}

#[test]
fn several_candidates_are_listed_and_nothing_changes() {
    let two = stream(&[crd("a")
        .under(SCALE, "labelSelectorPath", Value::Null)
        .under(STATUS, "properties/podSELECTOR", of_type("string"))]);
    let (after, said) = fixed(&two, "--unsafe");
    assert_eq!(after, two);
    assert!(
        said.contains(".status.podSELECTOR, .status.selector"),
        "{said}"
    );
}

#[test]
fn mends_that_change_behaviour_need_unsafe() {
    let lacking = crd("a")
        .under(VERSION, "subresources/status", Value::Null)
        .under(STATUS, "properties/selector", Value::Null);
    let before = stream(&[lacking.under(SCALE, "labelSelectorPath", Value::Null)]);
    let (after, said) = fixed(&before, "");
    assert_eq!(
        (&after, said.matches("with --unsafe").count()),
        (&before, 2)
    );
    assert_eq!(parse(&fixed(&before, "--unsafe").0), [crd("a")]);
}

#[test]
fn a_wrong_type_gets_advice_and_no_edit() {
    let before = stream(&[crd("a").under(STATUS, "properties/selector", of_type("object"))]);
    let (after, said) = fixed(&before, "--unsafe");
    assert_eq!(after, before);
    assert!(
        said.contains("add a new string field") && said.contains("breaks stored objects"),
        "{said}"
    );
}

#[test]
fn an_edit_through_a_shared_anchor_is_only_shown() {
    let shared = broken().replace("  - name: v1\n", "  - &first\n    name: v1\n")
        + "  - {<<: *first, name: v2, storage: false}\n";
    let (after, said) = fixed(&shared, "");
    assert_eq!(after, shared);
    assert!(
        said.contains("anchor") && said.contains("set specReplicasPath to .spec.replicas"),
        "{said}"
    );
    let unused = |yaml: String| yaml.replace("      scale:", "      scale: &unused");
    assert_eq!(fixed(&unused(broken()), "").0, unused(sound()));
}

#[test]
fn a_generated_crd_gets_the_line_for_its_source() {
    let nosel = crd("a").under(SCALE, "labelSelectorPath", Value::Null);
    let said = fixed(
        &stream(&[nosel.clone().with(
            "/metadata/annotations/controller-gen.kubebuilder.io~1version",
            "v0.19.0",
        )]),
        "",
    )
    .1;
    assert!(said.contains("// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector"), "{said}");
    assert!(
        said.contains("obj.Status.Selector = labels.SelectorFromSet"),
        "{said}"
    );
    let derived = nosel.under(
        VERSION,
        "schema/openAPIV3Schema/description",
        "Auto-generated derived type for ShardSpec via `CustomResource`",
    );
    assert!(
        fixed(&stream(&[derived]), "")
            .1
            .contains(r#"label_selector_path = ".status.selector"))]"#)
    );
}

#[test]
fn a_write_keeps_the_mode_and_links() {
    let tree = Tree::new()
        .with("real/a.yaml", broken())
        .with("b.yaml", broken());
    fs::set_permissions(tree.path("real/a.yaml"), Permissions::from_mode(0o751)).unwrap();
    symlink("real/a.yaml", tree.path("link.yaml")).unwrap();
    fs::hard_link(tree.path("b.yaml"), tree.path("twin.txt")).unwrap();
    tree.run("fix link.yaml b.yaml --write").exits(0);
    assert_eq!(
        (tree.read("real/a.yaml"), tree.read("twin.txt")),
        (sound(), sound())
    );
    assert!(tree.path("link.yaml").is_symlink());
    assert_eq!(
        tree.path("real/a.yaml")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o751
    );
    assert_eq!(
        (
            fs::read_dir(tree.path("real")).unwrap().count(),
            fs::read_dir(tree.path("")).unwrap().count()
        ),
        (1, 4)
    );
}

#[test]
fn a_file_that_is_read_only_or_does_not_parse_is_left_untouched() {
    let damaged = broken() + "---\nnot: [closed\n";
    let tree = Tree::new()
        .with("locked.yaml", broken())
        .with("damaged.yaml", &damaged)
        .with("fine.yaml", broken());
    fs::set_permissions(tree.path("locked.yaml"), Permissions::from_mode(0o444)).unwrap();
    tree.run("fix --write")
        .exits(2)
        .complains("locked.yaml is left untouched: it is read-only")
        .complains("damaged.yaml is left untouched: line");
    assert_eq!(
        [
            tree.read("locked.yaml"),
            tree.read("damaged.yaml"),
            tree.read("fine.yaml")
        ],
        [broken(), damaged, sound()]
    );
}

#[test]
fn mended_cases_are_ok_on_the_real_server() {
    let plane = Plane::shared();
    for name in [
        "spec-path-typo",
        "status-path-typo",
        "selector-path-typo",
        "no-selector-path",
        "misspelt-key",
        "spec-path-under-status",
        "typo-in-open-schema",
        "typo-in-schemaless",
    ] {
        let id = format!("mended-{name}");
        let case = project_file(&format!("tests/fixtures/cases/{name}.yaml")).replace(name, &id);
        plane.install(&[parse(&fixed(&case, "").0).remove(0), shard(&id)]);
        let scale = format!("{}/scale", address(&shard(&id)));
        let reply = plane.merge(&scale, json!({"spec": {"replicas": 5}})).1;
        assert_eq!(
            (&reply["status"], &plane.stored(&shard(&id))["spec"]),
            (
                &json!({"replicas": 2, "selector": "app=a"}),
                &json!({"replicas": 5})
            ),
            "{name}"
        );
    }
}

#[test]
fn the_patch_that_scan_prints_mends_the_crd_and_scan_does_not_run_it() {
    let (plane, id) = (Plane::shared(), "patch-me");
    let misspelt = crd(id)
        .under(SCALE, "specReplicasPath", ".spec.podscount")
        .under(SPEC, "properties/pod'scount", of_type("integer"));
    plane.install(&[misspelt]);
    let scan = || {
        plane
            .scalecheck()
            .run(&format!("scan {} -o json", type_name(id)))
    };
    let command = text(&scan().exits(1).findings("path-pruned")[0]["command"]).to_owned();
    scan().exits(1);
    plane
        .kubectl()
        .run(command.strip_prefix("kubectl ").unwrap())
        .exits(0);
    wait_for("the fix to show", || {
        (scan().verdicts() == ["v1 ok"]).then_some(())
    });
}

#[test]
fn a_crd_that_the_configuration_names_fails_fix_as_it_fails_check() {
    let unscalable = stream(&[crd("a").with(SCALE, Value::Null)]);
    let tree = Tree::new().with("a.yaml", unscalable);
    tree.run("fix").exits(0);
    tree.write(
        ".scalecheck.toml",
        "[consumers]\n'shards.a.example.com' = ['hpa']\n",
    );
    tree.run("check").exits(1);
    tree.run("fix").exits(1).complains("target-not-scalable");
}

#[test]
fn a_field_that_may_be_something_elses_is_never_a_safe_fix() {
    let nosel = crd("a")
        .under(SCALE, "labelSelectorPath", Value::Null)
        .under(STATUS, "properties/selector", Value::Null);
    let countless = crd("a").under(SPEC, "properties/replicas", Value::Null);
    for doubtful in [
        nosel
            .clone()
            .under(STATUS, "properties/nodeSelector", of_type("string")),
        nosel
            .clone()
            .under(STATUS, "properties/canarySelector", of_type("string")),
        nosel.clone().under(
            STATUS,
            "properties/backup",
            object(json!({"selector": of_type("string")})),
        ),
        countless.clone().under(
            SPEC,
            "properties/backup",
            object(json!({"replicas": of_type("integer")})),
        ),
        countless
            .under(SCALE, "specReplicasPath", ".spec.nodes")
            .under(SPEC, "properties/modes", of_type("integer")),
        crd("a").under(SCALE, "specReplicasPath", ".spec.workers.replicas"),
    ] {
        let before = stream(&[doubtful]);
        assert_eq!(fixed(&before, "").0, before);
    }
    let pruned = nosel
        .clone()
        .under(SCALE, "labelSelectorPath", ".status.selector")
        .under(STATUS, "properties/nodeSelector", of_type("string"));
    assert!(!fixed(&stream(&[pruned]), "").1.contains("nodeSelector"));
    let nested = crd("a").under(
        SPEC,
        "properties/main",
        object(json!({"pool": object(json!({"size": of_type("integer")}))})),
    );
    assert!(
        fixed(
            &stream(&[nested.under(SCALE, "specReplicasPath", ".spec.pool.size")]),
            ""
        )
        .0
        .contains(".spec.main.pool.size")
    );
    let both = nosel
        .under(STATUS, "properties/nodeSelector", of_type("string"))
        .under(STATUS, "properties/hpaPodSelector", of_type("string"));
    assert!(
        fixed(&stream(&[both]), "")
            .0
            .contains("labelSelectorPath: .status.hpaPodSelector")
    );
}

#[test]
fn a_write_does_not_follow_a_link_out_of_what_was_given() {
    let tree = Tree::new()
        .with("shared/a.yaml", broken())
        .with("b.yaml", broken())
        .with("repo/own.yaml", broken());
    symlink("../shared", tree.path("repo/linked")).unwrap();
    symlink("../b.yaml", tree.path("repo/b.yaml")).unwrap();
    tree.run("fix repo --write")
        .exits(2)
        .complains("repo/linked/a.yaml is left untouched");
    assert_eq!(
        ["shared/a.yaml", "b.yaml", "repo/own.yaml"].map(|file| tree.read(file)),
        [broken(), broken(), sound()]
    );
    tree.run("fix repo/linked --write").exits(0);
    assert_eq!(tree.read("shared/a.yaml"), sound());
}

#[test]
fn a_failed_write_loses_nothing_and_says_truly_what_became_of_the_file() {
    let in_shell = |tree: &Tree, script: &str| {
        let mut shell = Command::new("sh");
        shell
            .args(["-c", script, env!("CARGO_BIN_EXE_scalecheck")])
            .current_dir(tree.path(""))
            .run("")
    };
    // The file may be no longer than it is, and its fix adds a byte.
    let full = format!("{}#{}\n", broken(), "-".repeat(2048 - 2 - broken().len()));
    let tree = Tree::new().with("a.yaml", &full);
    fs::hard_link(tree.path("a.yaml"), tree.path("twin")).unwrap();
    in_shell(&tree, "trap '' XFSZ; ulimit -f 4; exec \"$0\" fix --write")
        .exits(2)
        .complains("a.yaml is left untouched");
    assert_eq!(
        (
            tree.read("twin"),
            fs::read_dir(tree.path("")).unwrap().count()
        ),
        (full, 2)
    );

    let ran = in_shell(&tree, "exec \"$0\" fix --write >/dev/full")
        .exits(2)
        .complains("1 fix written");
    assert!(!ran.err.contains("untouched") && tree.read("twin").starts_with(&sound()));
}

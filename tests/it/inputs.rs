//! Files as people save and keep them.

use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::plane::path_with;
use crate::support::run::{Ran, Run, Tree, check, project_file, text};

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(bytes_of)
        .collect()
}

fn gist(ran: &Ran) -> (i32, Vec<String>, Vec<String>) {
    let mut alarms = ran.alarms();
    alarms.sort();
    (ran.code, ran.verdicts(), alarms)
}

#[test]
fn every_form_of_a_file_gives_the_clean_files_result() {
    let documents = [
        crd("a").under(SCALE, "labelSelectorPath", ".status.selectr"),
        shard("a").with("/spec", json!({})),
        hpa("a"),
    ];
    let clean = stream(&documents);
    let each = |form: fn(&Value) -> String| documents.iter().map(form).collect::<String>();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": documents});
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("crlf.yaml", clean.replace('\n', "\r\n").into()),
        ("cr.yaml", format!("# first\n{clean}").replace('\n', "\r").into()),
("bom.yaml", format!("\u{feff}{clean}").into()),
        ("le.yaml", utf16(&clean.replace('\n', "\r\n"), u16::to_le_bytes)),
        ("be.yaml", utf16(&clean, u16::to_be_bytes)),
        ("latin1.yaml", [b"# caf\xe9\n", clean.as_bytes()].concat()),
        ("empty.yaml", clean.replace("---\n", "---\n# nothing\n---\n--- # again\n").into()),
        ("ended.yaml", format!("%YAML 1.1\n{clean}...\n").into()),
        ("flow.yaml", each(|document| format!("--- {}\n", document.to_string().replace("\":", "\": ").replace('"', ""))).into()),
        ("quoted.yaml", clean.replace("kind:", "'kind':").replace("scale:", "\"scale\" :").into()),
        ("indented.yaml", clean.replace('\n', "\n    ").replace("    ---", "---").into()),
        ("stream.json", each(|document| format!("{document:#}\n")).into()),
        ("lines.json", each(|document| document.to_string()).into()),
        ("array.json", json!(documents).to_string().into()),
        ("list.json", format!("{list:#}").replace("  ", "\t").into()),
        ("dump.YML", stream(&[list]).into()),
        ("template.yaml", stream(&[json!({"apiVersion": "template.openshift.io/v1", "kind": "Template", "objects": documents})]).into()),
    ];
    let expected = gist(&check(&documents, ""));
    assert_eq!(
        expected.2,
        [
            "error path-pruned",
            "error target-needs-selector",
            "warning replicas-unset"
        ]
    );
    for (name, bytes) in forms {
        let tree = Tree::new().with(name, &bytes);
        for ran in [
            tree.run("check -o json"),
            tree.run(&format!("check {name} -o json")),
            tree.scalecheck().feed("check - -o json", &bytes),
        ] {
            assert_eq!(gist(&ran), expected, "{name}: {}", ran.err);
        }
    }
}

#[test]
fn anchors_merges_and_old_booleans_read_as_in_kubernetes() {
    let yaml = project_file("examples/ok.yaml").replace(
        "  - name: v1\n    served: true",
        "  - &first\n    name: v1\n    served: yes",
    );
    let yaml = yaml
        + "  - <<: *first\n    name: v2\n    storage: no\n  - <<: *first\n    name: v3\n    served: Off\n";
    assert_eq!(
        Tree::new()
            .with("a.yaml", yaml)
            .run("check -o json")
            .verdicts(),
        ["v2 ok", "v1 ok"]
    );
}

#[test]
fn a_legacy_crd_prunes_only_when_it_asks_to() {
    let modern = crd("a").under(SCALE, "specReplicasPath", ".spec.size");
    let legacy = modern
        .clone()
        .with("/apiVersion", "apiextensions.k8s.io/v1beta1")
        .with("/spec/versions", Value::Null)
        .with("/spec/version", "v1");
    let legacy = legacy
        .with(
            "/spec/subresources",
            modern["spec"]["versions"][0]["subresources"].clone(),
        )
        .with(
            "/spec/validation",
            modern["spec"]["versions"][0]["schema"].clone(),
        );
    assert_eq!(
        check(std::slice::from_ref(&legacy), "").verdicts(),
        ["v1 ok"]
    );
    assert_eq!(
        check(&[legacy.with("/spec/preserveUnknownFields", false)], "").verdicts(),
        ["v1 broken"]
    );
}

#[test]
fn templates_and_fragments_are_unknown_and_never_fail() {
    let broken = project_file("examples/broken.yaml");
    for (name, content) in [
        ("wrapped", format!("{{{{- if .Values.crds }}}}\n{broken}{{{{- end }}}}\n")),
        ("included", broken.replace("        required: [spec]", "        {{- include \"schema\" . | nindent 8 }}")),
        ("inline", broken.replace("group: broken.example.com", "group: {{ .Values.group }}")),
        ("quoted", broken.replace(".spec.replica\n", "\"{{ .Values.path }}\"\n")),
        ("partial", broken.split("    schema:").next().unwrap().to_owned()),
        ("operations", "- op: add\n  path: /spec/versions/0/subresources/scale\n  value: {specReplicasPath: .spec.a}\n".to_owned()),
    ] {
        let ran = Tree::new().with("a.yaml", content).run("check -o json --fail-on note").exits(0);
        let rows = ran.list("types");
        assert_eq!((rows.len(), text(&rows[0]["verdict"])), (1, "unknown"), "{name}");
        assert!(text(&rows[0]["reason"]).contains("scalecheck check"), "{name}");
    }
}

#[test]
fn a_template_with_no_crd_is_skipped_with_a_note() {
    let tree = Tree::new().with("hpa.yaml", "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata:\n  name: {{ .Release.Name }}\n");
    tree.run("check")
        .exits(0)
        .prints("not checked: hpa.yaml: a template of no chart")
        .prints("0 files checked, 1 skipped");
}

#[test]
fn braces_in_a_description_do_not_excuse_a_syntax_error() {
    let yaml = project_file("examples/ok.yaml").replace(
        "        required: [spec]",
        "        description: takes {{ .Name }}",
    ) + "   bad: [\n";
    Tree::new()
        .with("a.yaml", yaml)
        .run("check")
        .exits(2)
        .complains("not valid YAML");
}

#[test]
fn a_walk_honours_ignores_and_survives_links() {
    let broken = project_file("examples/broken.yaml");
    let tree = Tree::new()
        .with(".deploy/ok.yaml", project_file("examples/ok.yaml"))
        .with(".gitignore", "built/\n");
    let tree = tree
        .with("built/a.yaml", &broken)
        .with("vendor/x/a.yaml", &broken)
        .with("a.txt", &broken)
        .with("ci.yaml", "on: [push\n");
    symlink(".", tree.path("loop")).unwrap();
    symlink(".deploy", tree.path("again")).unwrap();
    symlink("nowhere", tree.path("dangling.yaml")).unwrap();
    for exclude in ["vendor", "vendor/", "./vendor/**", "a.yaml"] {
        let ran = tree
            .run(&format!("check --exclude '{exclude}' -o json"))
            .exits(0);
        assert_eq!(ran.list("types")[0]["location"]["file"], ".deploy/ok.yaml");
        let files = &ran.json()["summary"]["files"];
        assert_eq!([&files["checked"], &files["skipped"]], [1, 1]);
    }
    tree.run(&format!(
        "check {} --exclude vendor/x",
        tree.path("").display()
    ))
    .exits(0);
    tree.run("check").exits(1);
    tree.run("check built").exits(1);
}

#[test]
fn input_past_a_limit_is_refused_within_a_gibibyte() {
    let laughs: String = (1..12)
        .map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)))
        .collect();
    let tree = Tree::new()
        .with("deep.yaml", "[".repeat(1_000_000))
        .with("laughs.yaml", format!("a0: &a0 1\n{laughs}"))
        .with("wide.yaml", "- 1\n".repeat(4_100_000))
        .with("many.yaml", "---\na: 1\n".repeat(510_000))
        .with("huge.yaml", "");
    std::fs::File::options()
        .write(true)
        .open(tree.path("huge.yaml"))
        .unwrap()
        .set_len(4 << 30)
        .unwrap();
    for (file, limit) in [
        ("deep", "200 levels"),
        ("laughs", "aliases expand"),
        ("wide", "4000000 nodes"),
        ("many", "500000 documents"),
        ("huge", "128 MiB"),
    ] {
        let mut capped = Command::new("sh");
        capped
            .args([
                "-c",
                "ulimit -d 1048576; exec \"$@\"",
                "sh",
                env!("CARGO_BIN_EXE_scalecheck"),
            ])
            .current_dir(tree.path(""));
        capped
            .run(&format!("check {file}.yaml"))
            .exits(2)
            .complains(limit);
    }
}

#[test]
fn helm_renders_a_chart_with_its_crds_and_values() {
    let hpa =
        stream(&[hpa("a").with("/spec/maxReplicas", "MAX")]).replace("MAX", "{{ .Values.max }}");
    let tree = Tree::new()
        .with(
            "chart/Chart.yaml",
            "apiVersion: v2\nname: a\nversion: 1.0.0\n",
        )
        .with("chart/values.yaml", "max: 4\n")
        .with("chart/templates/hpa.yaml", hpa)
        .with(
            "chart/crds/a.yaml",
            stream(&[crd("a").under(SPEC, "properties/replicas/maximum", 5)]),
        )
        .with("large.yaml", "max: 9\n");
    let programs = path_with(&["helm"]);
    let run = |flags: &str| {
        tree.scalecheck()
            .env("PATH", programs.path(""))
            .env("HOME", tree.path(""))
            .run(&format!("check -o json --helm {flags}"))
    };
    assert_eq!(run("chart").exits(0).verdicts(), ["v1 ok"]);
    assert_eq!(
        run("chart --values large.yaml").alarms(),
        ["error bounds-conflict"]
    );
    run("chart --values large.yaml --set max=5").exits(0);
    let shown = |format| {
        let mut command = tree.scalecheck();
        command
            .env("PATH", programs.path(""))
            .env("HOME", tree.path(""))
            .run(&format!(
                "check --helm ./chart --values large.yaml -o {format}"
            ))
    };
    shown("github").prints("::error file=chart/templates/hpa.yaml,line=8,");
    shown("sarif").prints("\"uri\": \"chart/templates/hpa.yaml\"");
    run("./nothing")
        .exits(2)
        .complains("helm could not render ./nothing");
    tree.scalecheck()
        .env("PATH", tree.path("chart"))
        .run("check --helm chart")
        .exits(2)
        .complains("helm is not on PATH");
}

#[test]
fn kustomize_or_kubectl_renders_an_overlay() {
    let patch = format!("- op: replace\n  path: {SCALE}/specReplicasPath\n  value: .spec.size\n");
    let tree = Tree::new()
        .with("base/kustomization.yaml", "resources: [crd.yaml]\n")
        .with("base/crd.yaml", stream(&[crd("a")]))
        .with("prod/kustomization.yaml", "resources: [../base]\npatches:\n- {path: patch.yaml, target: {name: shards.a.example.com}}\n")
        .with("prod/patch.yaml", patch);
    for program in ["kustomize", "kubectl"] {
        let programs = path_with(&[program]);
        let run = |folder| {
            tree.scalecheck()
                .env("PATH", programs.path(""))
                .run(&format!("check -o json -k {folder}"))
        };
        assert_eq!(
            (run("base").verdicts(), run("prod").verdicts()),
            (vec!["v1 ok".to_owned()], vec!["v1 broken".to_owned()])
        );
        tree.scalecheck()
            .env("PATH", programs.path(""))
            .run("check -o github -k prod")
            .prints("::error file=prod/kustomization.yaml,line=1,");
    }
    assert_eq!(
        tree.run("check -o json").exits(0).verdicts(),
        ["v1 ok", " unknown"]
    );
}

#[test]
fn an_absurdly_long_path_is_judged_like_any_other() {
    let crd = crd("a").under(
        SCALE,
        "specReplicasPath",
        format!(".spec{}", ".a".repeat(50_000)),
    );
    let tree = Tree::new().with("a.json", crd.to_string());
    assert_eq!(tree.run("check -o json").alarms(), ["error path-pruned"]);
    assert_eq!(tree.run("fix --unsafe").exits(1).out, "");
}

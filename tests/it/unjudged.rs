//! Nothing passes because it was passed over.

use serde_json::{Value, json};

use crate::support::docs::*;
use crate::support::run::{Run, Tree, check, project_file, text};
use crate::support::scalecheck;

fn broken() -> String {
    project_file("examples/broken.yaml")
}

#[test]
fn a_named_input_with_no_kubernetes_object_is_refused() {
    let status = json!({"apiVersion": "v1", "kind": "Status", "code": 404}).to_string();
    for content in [
        "404: Not Found",
        "<html>Gone</html>\n",
        "Some prose.\n",
        "",
        "# only this\n",
        "{}",
        &status,
    ] {
        let tree = Tree::new()
            .with("a.yaml", content)
            .with("ok.yaml", project_file("examples/ok.yaml"));
        for command in [
            "check a.yaml",
            "check ok.yaml a.yaml",
            "fix a.yaml",
            "prove a.yaml",
            "diff ok.yaml a.yaml",
        ] {
            tree.run(command)
                .exits(2)
                .complains("a.yaml holds no Kubernetes object");
        }
        tree.scalecheck().feed("check -", content).exits(2);
        tree.run("check").exits(0);
    }
}

#[test]
fn a_run_that_judged_nothing_says_so_and_fails_only_when_it_is_strict() {
    let empty_list = json!({"apiVersion": "v1", "kind": "List", "items": []});
    for document in [deployment("a", "web"), empty_list] {
        let tree = Tree::new().with("a.json", document.to_string());
        tree.run("check a.json")
            .exits(0)
            .prints("nothing was judged");
        tree.run("check --strict")
            .exits(2)
            .complains("nothing was judged");
        tree.write(".scalecheck.toml", "strict = true");
        tree.run("check").exits(2);
        tree.run("check --strict=false").exits(0);
    }
    check(&[crd("a")], "--strict").exits(0);
    check(
        &[hpa("a").with("/spec/scaleTargetRef", to_deployment("web"))],
        "--strict",
    )
    .exits(0);
    check(&[crd("b"), hpa("a")], "").exits(0);
    check(&[crd("b"), hpa("a")], "--strict")
        .exits(2)
        .complains("the target of HorizontalPodAutoscaler/a in a was not checked");
}

#[test]
fn only_a_failure_at_template_syntax_makes_a_template() {
    let annotated = |value: &str| {
        broken().replacen(
            "metadata:\n",
            &format!("metadata:\n  annotations:\n    a: {value}\n"),
            1,
        )
    };
    let outcome = |content: String| {
        let tree = Tree::new().with("a.yaml", content);
        let [found, named] =
            ["check -o json", "check a.yaml -o json"].map(|command| tree.run(command));
        assert_eq!((found.code, &found.out), (named.code, &named.out));
        (found.code, found.verdicts().concat())
    };
    for plain in [
        annotated("'one\n{% two %}'"),
        annotated("|\n      {{ .Values.a }}"),
        format!("#@ note\n{}", broken()),
    ] {
        assert_eq!(outcome(plain), (1, "v1 broken".to_owned()));
    }
    for malformed in [
        annotated("see {{ .Values.a }}\n     b: c"),
        broken() + "---\napiVersion: v1\nkind: ConfigMap\ndata: [\n",
    ] {
        assert_eq!(outcome(malformed).0, 2);
    }
    for template in [
        annotated("\"{{ .a | default \"b\" }}\""),
        format!("{{{{/*\nA comment: of two lines\n*/}}}}\n{}", broken()),
        format!("{{% if a %}}\n---\n{}---\n{{% endif %}}\n", broken()),
        broken().replace(" .spec.replica\n", " #@ data.values.path\n"),
    ] {
        assert_eq!(
            outcome(template.clone()),
            (0, "v1 unknown".to_owned()),
            "{template}"
        );
    }
}

#[test]
fn joined_files_are_judged_and_fixed_with_their_marks_in_place() {
    let first = stream(&[deployment("a", "web")]);
    for joint in [
        "\u{feff}---\n",
        "---\r\n\u{feff}",
        "---# next\n",
        "--- # next\n\u{feff}",
    ] {
        let content = format!("{first}{joint}{}", broken());
        let tree = Tree::new().with("a.yaml", &content);
        let line = content
            .lines()
            .position(|line| line.contains("specReplicasPath:"))
            .unwrap()
            + 1;
        assert_eq!(
            tree.run("check -o json").findings("path-pruned")[0]["location"]["line"],
            line
        );
        tree.run("fix --write").exits(0);
        assert_eq!(
            tree.read("a.yaml"),
            content.replace(".spec.replica\n", ".spec.replicas\n")
        );
    }
}

#[test]
fn a_named_file_is_judged_in_full_however_its_kinds_are_spelt() {
    let hidden = stream(&[hpa("a")]).replace(
        "kind: HorizontalPodAutoscaler",
        r#"kind: "\x48orizontalPodAutoscaler""#,
    );
    let tree = Tree::new().with(
        "a.yaml",
        hidden + &stream(&[crd("a").with(SCALE, Value::Null)]),
    );
    assert_eq!(
        tree.run("check a.yaml -o json").alarms(),
        ["error target-not-scalable"]
    );
}

#[test]
fn prove_does_not_pass_a_template() {
    let wrapped = format!(
        "{{{{- if .Values.crds }}}}\n{}{{{{- end }}}}\n",
        project_file("examples/ok.yaml")
    );
    Tree::new()
        .with("a.yaml", wrapped)
        .run("prove")
        .exits(2)
        .complains("cannot prove shards.ok.example.com: it is an unrendered template");
    scalecheck()
        .run("prove tests/fixtures/inputs/nothing-judged.yaml")
        .exits(2)
        .complains("nothing was proved");
}

#[test]
fn diff_names_the_copy_that_lost_its_scale() {
    let (sound, without) = (
        stream(&[crd("a")]),
        stream(&[crd("a").with(SCALE, Value::Null)]),
    );
    let diff = |old: [&str; 2], new: [&str; 2]| {
        let tree = Tree::new()
            .with("old/chart/a.yaml", old[0])
            .with("old/config/a.yaml", old[1]);
        tree.with("new/chart/a.yaml", new[0])
            .with("new/config/a.yaml", new[1])
            .run("diff old new -o json")
    };
    let lost = diff([&sound, &sound], [&sound, &without]);
    let hazard = &lost.list("hazards")[0];
    assert_eq!(
        [text(&hazard["hazard"]), text(&hazard["file"])],
        ["scale-removed", "new/config/a.yaml"]
    );
    assert_eq!(lost.list("types")[0]["after"], "noscale");
    assert!(
        diff([&sound, &without], [&sound, &without])
            .list("hazards")
            .is_empty()
    );
    assert!(
        diff([&sound, &sound], [&sound, ""])
            .list("hazards")
            .is_empty()
    );
}

#[test]
fn a_baseline_of_a_later_or_leaner_release_opens() {
    let tree = Tree::new().with("a.yaml", broken());
    let saved = tree.run("check a.yaml -o json").json();
    let known = saved["findings"][0]
        .clone()
        .with("/message", Value::Null)
        .with("/evidence", "hearsay");
    let later = saved
        .with(
            "/findings",
            json!([known, {"rule": "from-the-future", "severity": "fatal"}]),
        )
        .with(
            "/types",
            json!([{"verdict": "splendid", "consumers": {"hpa": "mostly"}}]),
        );
    tree.write("later.json", later.to_string());
    tree.run("check a.yaml --baseline later.json")
        .exits(0)
        .complains("warning: later.json has findings of the rule \"from-the-future\"");
    assert_eq!(
        tree.run("diff later.json a.yaml -o json")
            .exits(0)
            .list("notChecked")[0]["rule"],
        "from-the-future"
    );
}

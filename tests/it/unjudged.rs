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
    let on_web = [
        hpa("a").with("/spec/scaleTargetRef", to_deployment("web")),
        deployment("a", "web"),
    ];
    check(&on_web, "--strict").exits(0);
    check(&on_web[..1], "").exits(0);
    check(&on_web[..1], "--strict")
        .exits(2)
        .prints("its target is not in the input");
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

fn reference_to_a_part() -> Value {
    json!({"$ref": "parts.yaml#/definitions/Part"})
}

#[test]
fn a_crd_with_a_ref_on_a_scale_path_is_a_generators_source() {
    let (root, part) = (
        format!("{VERSION}/schema/openAPIV3Schema"),
        reference_to_a_part(),
    );
    let described = part
        .clone()
        .with("/description", "A part")
        .with("/type", "object");
    let deep = crd("a").under(SCALE, "specReplicasPath", ".spec.pools.main.size");
    for source in [
        crd("a").with(&root, part.clone()),
        crd("a").with(&root, described.clone()),
        crd("a").with(SPEC, part.clone()),
        crd("a").with(STATUS, described.clone()),
        crd("a").with(STATUS, json!({"allOf": [part], "description": "A part"})),
        crd("a").under(STATUS, "properties", part.clone()),
        crd("a").under(STATUS, "properties/selector/$ref", "#/definitions/Text"),
        deep.clone()
            .under(SPEC, "properties/pools", object(json!({"main": part}))),
        deep.under(
            SPEC,
            "properties/pools",
            json!({"type": "object", "additionalProperties": part}),
        ),
        // The storage version does not scale, and keeps what the other one writes.
        crd("a")
            .with(&root, described)
            .under(VERSION, "subresources", Value::Null)
            .with("/spec/versions/-", version("v2")),
    ] {
        for content in [stream(std::slice::from_ref(&source)), source.to_string()] {
            let tree = Tree::new().with("a.yaml", &content);
            let ran = tree.run("check --for hpa -o json").exits(0);
            assert_eq!(ran.list("findings"), [""; 0], "{content}");
            assert_eq!(ran.list("types")[0]["verdict"], "unknown", "{content}");
            tree.run("check --strict").exits(2);
            tree.run("fix --unsafe --write").exits(0).complains("$ref");
            assert_eq!(tree.read("a.yaml"), content);
        }
    }
}

#[test]
fn a_ref_hides_no_fault_away_from_the_scale_paths_or_in_a_finished_copy() {
    let pruned = crd("a").under(STATUS, "properties/replicas", Value::Null);
    for faulty in [
        pruned
            .clone()
            .under(STATUS, "properties/$ref", of_type("string")),
        pruned
            .clone()
            .under(SPEC, "properties/template", reference_to_a_part()),
        pruned.under(STATUS, "default", reference_to_a_part()),
    ] {
        assert_eq!(check(&[faulty], "").alarms(), ["error path-pruned"]);
    }
    let nosel = crd("a").under(SCALE, "labelSelectorPath", Value::Null);
    Tree::new()
        .with(
            "source.yaml",
            stream(&[nosel.clone().with(SPEC, reference_to_a_part())]),
        )
        .with("crd.yaml", stream(&[nosel]))
        .with("hpa.yaml", stream(&[hpa("a")]))
        .run("check")
        .exits(1)
        .prints("error[target-needs-selector]");
}

#[test]
fn of_very_many_with_no_target_the_rest_are_counted() {
    let many = crate::support::shapes::autoscalers(250, "apiVersion: apps/v1, kind: Deployment");
    let ran = scalecheck().feed("check - -o json", many);
    assert_eq!(ran.json()["summary"]["unjudgedConsumers"], 250);
    assert_eq!(ran.prints("each of 50 more").list("notChecked").len(), 201);
}

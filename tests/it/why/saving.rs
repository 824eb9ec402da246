//! Dumps as people save them.

use serde_json::{Value, json};

use super::dumps::{healthy, settled, why};
use crate::support::docs::*;
use crate::support::run::{Tree, text};

/// As `kubectl get -o yaml` prints it, with no `---`.
fn list(items: &[Value]) -> Value {
    json!({"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}})
}

fn yaml(document: &Value) -> String {
    serde_saphyr::to_string(document).unwrap()
}

fn revised(document: Value, revision: u32) -> Value {
    document.with("/metadata/resourceVersion", revision.to_string())
}

#[track_caller]
fn assert_clean(tree: &Tree, paths: &str) {
    let expected = why("hpa/a", &healthy()).exits(0).out;
    assert_eq!(
        tree.run(&format!("why hpa/a -f {paths}")).exits(0).out,
        expected
    );
}

#[test]
fn what_is_appended_to_a_file_is_read_with_the_rest() {
    let ways: [fn(&Value) -> String; 6] = [
        |it| yaml(&list(std::slice::from_ref(it))),
        yaml,
        |it| format!("{:#}\n", list(std::slice::from_ref(it))),
        |it| format!("{it}\n"),
        |it| format!("\u{feff}{}", yaml(it).replace('\n', "\r\n")),
        |it| {
            let pod = "container main of pod saved/a-0 ====\n";
            format!("{it:#}\n==== START logs for {pod}kind: [oops\n{{\n==== END logs for {pod}")
        },
    ];
    let documents = healthy().map(|it| revised(it, 1));
    for way in ways {
        let tree = Tree::new().with("dump.yaml", String::from_iter(documents.iter().map(way)));
        assert_clean(&tree, "dump.yaml");
    }
    let mixed = documents.iter().zip(ways).map(|(it, way)| way(it));
    assert_clean(
        &Tree::new().with("dump.yaml", String::from_iter(mixed)),
        "dump.yaml",
    );

    let tree = Tree::new().with(
        "dump.yaml",
        String::from_iter(documents.iter().map(ways[0])),
    );
    assert_eq!(tree.run("check -o json").verdicts(), ["v1 ok"]);
}

#[test]
fn no_ignore_file_and_no_name_of_a_folder_hides_a_part_of_a_dump() {
    let documents = healthy();
    let tree = Tree::new()
        .with(".git/HEAD", "")
        .with("go.mod", "")
        .with(".gitignore", "pods.yaml\n")
        .with("dump/.gitignore", "hpa*\n")
        .with("dump/testdata/.ignore", "*\n")
        .with("dump/testdata/shards.yaml", stream(&documents[..2]))
        .with("dump/pods.yaml", stream(&documents[2..4]))
        .with("dump/hpa.yaml", stream(&documents[4..]));
    assert_clean(&tree, "dump");
    assert_clean(&tree, ".");
}

#[test]
fn of_two_copies_the_newer_counts_whatever_its_file_is_called() {
    let old = revised(settled(2).with("/status/desiredReplicas", 7), 99);
    let new = stream(&healthy().map(|it| revised(it, 100)));
    for name in ["a.yaml", "z.yaml"] {
        let tree = Tree::new()
            .with("m.yaml", &new)
            .with(name, stream(std::slice::from_ref(&old)));
        assert_clean(&tree, ".");
        assert_clean(&tree, &format!("m.yaml -f {name}"));
    }
}

#[test]
fn lists_that_name_no_kind_are_told_by_their_fields() {
    let bare = |it: &Value| {
        revised(it.clone(), 1)
            .with("/kind", Value::Null)
            .with("/apiVersion", Value::Null)
    };
    let [crd, shard, first, second, hpa] = healthy();
    let shapes: [fn(Vec<Value>) -> Value; 2] =
        [|items| json!({"metadata": {}, "items": items}), Value::from];
    for shape in shapes {
        let tree = Tree::new()
            .with("definitions.json", shape(vec![bare(&crd)]).to_string())
            .with(
                "pods.json",
                shape(vec![bare(&first), bare(&second)]).to_string(),
            )
            .with("autoscalers.yaml", yaml(&shape(vec![bare(&hpa)])))
            .with("shards.yaml", yaml(&shard));
        assert_clean(&tree, ".");
    }
}

#[test]
fn a_file_that_is_no_dump_is_named_with_its_line_and_nothing_is_said_to_be_missing() {
    let dump = yaml(&settled(2));
    for (content, line) in [
        (format!("```yaml\n{dump}```\n"), 1),
        (
            format!("\nHello, it does not scale. See below.\n\n{dump}"),
            2,
        ),
        (format!("$ kubectl get hpa a -o yaml\n{dump}"), 1),
        (
            "\nNAME   REFERENCE   TARGETS\na      Shard/a     80%/80%\n".to_owned(),
            2,
        ),
        (
            "Name:       a\nNamespace:  saved\nReference:  Shard/a\n".to_owned(),
            1,
        ),
    ] {
        let tree = Tree::new().with("ticket.txt", &content);
        for subject in ["hpa/a", "shard/a", "hpa"] {
            let ran = tree.run(&format!("why {subject} -f ticket.txt")).exits(2);
            let said = ran.out + &ran.err;
            assert!(
                said.contains(&format!("ticket.txt:{line}")),
                "{content}\n{said}"
            );
            assert!(
                !said.contains("has no H") && !said.contains("was found"),
                "{said}"
            );
        }
    }
}

#[test]
fn a_printed_command_saves_to_a_file_that_is_not_there() {
    let alone = stream(&[settled(2)]);
    let tree = Tree::new()
        .with("saved.json", &alone)
        .with("old/saved-2.json", &alone);
    let saved_to = |paths: &str| {
        let commands = tree
            .run(&format!("why hpa/a -f {paths} -o json"))
            .list("saveWith");
        Vec::from_iter(
            commands
                .iter()
                .map(|it| text(it).rsplit(' ').next().unwrap().to_owned()),
        )
    };
    assert_eq!(saved_to("saved.json"), ["saved-2.json"]);
    assert_eq!(saved_to("old"), ["saved-3.json"]);
    tree.run("why hpa/b -f saved.json")
        .complains("--save saved-2.json");
}

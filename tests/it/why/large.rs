//! Dumps that are too large to parse whole.

use serde_json::{Value, json};

use super::dumps::{ID, healthy, saved, why};
use crate::support::docs::*;
use crate::support::run::{Run, Tree};

/// The documents of a cluster, with the CRD last, and between them this many MiB of other pods.
fn cluster(mebibytes: usize, filling: &Value) -> Vec<Value> {
    let other = saved(pod("other", 0)).with("/spec/filling", filling.clone());
    let count = (mebibytes << 20) / other.to_string().len();
    let others = (0..count).map(|n| other.clone().with("/metadata/name", format!("other-{n}")));
    let [crd, shard, first, second, hpa] = healthy();
    let all = [shard, first].into_iter().chain(others);
    all.chain([second, hpa, crd]).collect()
}

fn long_text() -> Value {
    "x".repeat(100_000).into()
}

fn as_json(items: &[Value]) -> String {
    let lines = Vec::from_iter(items.iter().map(Value::to_string)).join(",\n");
    format!("{{\"apiVersion\": \"v1\", \"items\": [\n{lines}\n], \"kind\": \"List\"}}\n")
}

fn as_yaml(items: &[Value]) -> String {
    let entries = |item: &Value| {
        let fields = item.as_object().unwrap().iter();
        Vec::from_iter(fields.map(|(key, value)| format!("{key}: {value}"))).join("\n  ")
    };
    let lines = String::from_iter(items.iter().map(|item| format!("- {}\n", entries(item))));
    format!("apiVersion: v1\nitems:\n{lines}kind: List\n")
}

/// The file `dump`, with zeros after this text. They take no room on disk.
fn grown_to_four_gibibytes(text: &str) -> Tree {
    let tree = Tree::new().with("dump", text);
    let file = std::fs::File::options().write(true).open(tree.path("dump"));
    file.unwrap().set_len(4 << 30).unwrap();
    tree
}

fn clean_answer() -> String {
    why("hpa/a", &healthy()).exits(0).out
}

#[test]
fn a_list_may_have_more_nodes_than_a_document() {
    let dump = as_json(&cluster(9, &json!(vec![0; 5000])));
    let tree = Tree::new().with("dump.json", dump);
    assert_eq!(
        tree.run("why hpa/a -f dump.json").exits(0).out,
        clean_answer()
    );
    tree.run("check dump.json")
        .exits(2)
        .complains("4000000 nodes");
}

#[test]
fn a_pipe_may_bring_more_bytes_than_a_document_has() {
    let list = as_json(&cluster(9, &long_text()));
    let log = "==== START logs for container a of pod a/b ====\n";
    let log = [log, &format!("{:1000}\n", "a line").repeat(130 << 10)].concat();
    let ran = Tree::new().scalecheck().feed("why hpa/a -f -", list + &log);
    assert_eq!(ran.exits(0).out, clean_answer());
}

#[test]
fn a_large_list_from_powershell_gives_the_clean_answer() {
    let dump = as_yaml(&cluster(9, &long_text())).replace('\n', "\r\n");
    let marked = format!("\u{feff}{dump}");
    let bytes = Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes));
    let ran = Tree::new().scalecheck().feed("why hpa/a -f -", bytes);
    assert_eq!(ran.exits(0).out, clean_answer());
}

#[test]
fn the_items_of_a_large_list_take_the_kind_that_follows_them() {
    let (mut pods, rest): (Vec<_>, Vec<_>) = cluster(9, &long_text())
        .into_iter()
        .partition(|it| it["kind"] == "Pod");
    for pod in &mut pods {
        *pod = pod
            .take()
            .with("/kind", Value::Null)
            .with("/apiVersion", Value::Null);
    }
    let dump = as_json(&pods).replace("\"List\"", "\"PodList\"") + &stream(&rest);
    let ran = Tree::new().scalecheck().feed("why hpa/a -f -", dump);
    assert_eq!(ran.exits(0).out, clean_answer());
}

#[test]
fn a_fault_in_a_large_list_is_named_with_its_line() {
    let items = cluster(9, &long_text());
    let (json, yaml) = (as_json(&items), as_yaml(&items));
    for dump in [
        json.replace("\"other-3\"", "@FAULT"),
        json.replace("\"List\"", "@FAULT"),
        yaml.replace("\"other-3\"", "@FAULT"),
        yaml.replace("kind: List", "kind: FAULT: List"),
    ] {
        let line = dump.lines().position(|it| it.contains("FAULT")).unwrap() + 1;
        // A file that is only found, and whose fault is in an object that was not asked about.
        Tree::new()
            .with("saved/dump.yaml", dump)
            .run(&format!("why hpa/a -n {ID} -f saved"))
            .exits(2)
            .complains(&format!("saved/dump.yaml:{line}:"))
            .complains("not valid");
    }
}

#[test]
fn a_fault_that_hides_the_next_item_is_named_although_the_rest_is_past_the_limit() {
    let items = cluster(1, &long_text());
    let (json, yaml) = (as_json(&items), as_yaml(&items));
    for dump in [
        json.replace("\"other-3\"", "@FAULT"),
        yaml.replacen(
            "\n- apiVersion: \"autoscaling",
            "\n@FAULT\n- apiVersion: \"autoscaling",
            1,
        ),
    ] {
        let line = dump.lines().position(|it| it.contains("FAULT")).unwrap() + 1;
        grown_to_four_gibibytes(&dump)
            .run("why hpa/a -f dump")
            .exits(2)
            .complains(&format!("dump:{line}:"))
            .complains("not valid");
    }
}

#[test]
fn a_large_list_that_was_cut_off_is_refused() {
    let mut dump = as_json(&cluster(9, &long_text()));
    dump.truncate(dump.len() - 200_000);
    Tree::new()
        .with("dump.json", dump)
        .run("why hpa/a -f dump.json")
        .exits(2)
        .complains("dump.json:");
}

#[test]
fn a_document_that_cannot_be_divided_is_refused_at_the_limit() {
    grown_to_four_gibibytes("")
        .run("why hpa/a -f dump")
        .exits(2)
        .complains("dump:1:1: what starts here is larger than the limit of 128 MiB");
}

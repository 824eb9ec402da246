use proptest::prelude::*;
use serde_json::{Value, json};

use super::load::load_with;
use super::{Source, Sources};
use crate::analysis::model::Report;
use crate::analysis::rules::{self, Settings};
use crate::output::{self, Format, Style};
use crate::seeded;

fn judge(sources: &Sources, thorough: bool) -> Report {
    rules::judge(
        &load_with(sources, &[], thorough).inventory,
        &Settings::default(),
    )
}

/// Every document of the cases, and some that only later rounds have a use for.
fn documents() -> Vec<Vec<Value>> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/cases");
    let mut files: Vec<_> = std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    let cases = files.iter().filter(|file| {
        file.extension()
            .is_some_and(|extension| extension == "yaml")
    });
    let with_extras = |file: &std::path::PathBuf| {
        let mut documents: Vec<Value> =
            serde_saphyr::from_multiple(&std::fs::read_to_string(file).unwrap()).unwrap();
        let mut copy = documents[0].clone();
        let group = copy["spec"]["group"].clone();
        if let Some(subresources) = copy.pointer_mut("/spec/versions/0/subresources") {
            *subresources = json!({"status": {}});
            documents.push(copy);
        }
        let rules = json!([{"apiGroups": [group], "resources": ["shards"], "verbs": ["patch"]}]);
        documents.push(json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "r"}, "rules": rules}));
        documents
    };
    cases.map(with_extras).collect()
}

fn spelt(document: &Value, style: u8) -> String {
    let yaml = serde_saphyr::to_string(document).unwrap();
    match style {
        0 => document.to_string(),
        1 => document
            .to_string()
            .replace("scale\"", "\\u0073c\\u0061le\"")
            .replace("Path\"", "\\u0050ath\""),
        2 => yaml.replace("kind: ", "\"kind\": "),
        3 => yaml.replace("kind: ", "kind: &k "),
        4 => yaml.replace("\nkind: ", "\nkind: # what it is\n  "),
        5 => format!("\n{yaml}").replace('\n', "\n  "),
        6 => serde_saphyr::to_string(
            &json!({"apiVersion": "v1", "kind": "List", "items": [document]}),
        )
        .unwrap(),
        7 => yaml.replace('\n', "\r\n"),
        _ => yaml,
    }
}

#[test]
fn finding_the_relevant_documents_first_never_changes_a_verdict_or_finding() {
    let cases = documents();
    let placement = prop::option::weighted(0.8, (0..3usize, 0..12u8));
    let strategy =
        prop::collection::vec((0..cases.len(), prop::collection::vec(placement, 12)), 1..3);
    proptest!(seeded(200), |(picks in strategy)| {
        let folder = tempfile::tempdir().unwrap();
        let mut files = [String::new(), String::new(), String::new()];
        for (case, placements) in picks {
            for (document, (file, style)) in cases[case].iter().zip(placements).filter_map(|(document, placed)| Some((document, placed?))) {
                files[file] += &format!("---\n{}\n", spelt(document, style));
            }
        }
        let found = files.iter().enumerate().map(|(number, text)| {
            let path = folder.path().join(format!("{number}.yaml"));
            std::fs::write(&path, text).unwrap();
            Source::file(path, false)
        });
        let sources = Sources { found: found.collect(), problems: Vec::new() };
        let (quick, thorough) = (judge(&sources, false), judge(&sources, true));
        prop_assert!(thorough.problems.is_empty(), "{:?}", thorough.problems);
        prop_assert_eq!(output::json(&quick), output::json(&thorough));
    });
}

#[test]
fn no_damage_to_a_manifest_makes_anything_panic() {
    const SPLINTERS: &[&str] = &[
        "\n",
        "\r",
        "\t",
        "  ",
        ": ",
        "- ",
        "---\n",
        "...\n",
        "&a ",
        "*a",
        "<<: ",
        "{",
        "}",
        "[",
        "]",
        "{{",
        "}}",
        "\"",
        "'",
        "|\n",
        "? ",
        "!!int ",
        "#",
        "é",
        "\u{feff}",
        "\u{0}",
        "\u{202e}",
        "\\u00",
        ".",
        "null",
        "-9223372036854775808",
        "1e400",
        "scale:",
        "kind: List\nitems:",
    ];
    let texts: Vec<String> = documents()
        .iter()
        .map(|case| {
            case.iter()
                .map(|document| format!("---\n{}", spelt(document, 9)))
                .collect()
        })
        .collect();
    let damage = (
        any::<prop::sample::Index>(),
        0..12usize,
        prop::sample::select(SPLINTERS),
    );
    proptest!(seeded(600), |(text in prop::sample::select(texts), damages in prop::collection::vec(damage, 1..5))| {
        let mut bytes = text.into_bytes();
        for (at, length, splinter) in damages {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + length), splinter.bytes());
        }
        let report = judge(&Sources { found: vec![Source::memory("damaged", bytes)], problems: Vec::new() }, false);
        let shown = output::render(&report, Format::Text, Style { verbose: true, ..Style::default() });
        prop_assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
        prop_assert!(report.problems.iter().all(|problem| problem.to_string().starts_with("damaged:")));
    });
}

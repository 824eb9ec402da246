use proptest::prelude::*;
use serde_json::{Value, json};

use super::yaml::{self, Cursor, Detail};
use super::{Source, Sources, load, objects_in};
use crate::analysis::decode::{self, TypeMeta, WantedFields};
use crate::analysis::model::{Inventory, Item, Load, Report};
use crate::analysis::report::{self, Settings};
use crate::analysis::{self, rules};
use crate::seeded;

pub(super) fn judge(inventory: Inventory) -> Report {
    let settings = Settings::default();
    let inventory = Inventory {
        files: None,
        ..inventory
    };
    report::judge(&inventory, &settings.expected).finish(&settings)
}

/// Parses each file whole and decodes all that is in it: no byte search, no cutting into
/// documents, no thinning, no lean tree and no rounds.
fn load_everything(sources: &Sources) -> Inventory {
    let each_object = |visit: &mut dyn FnMut(Cursor<'_>, TypeMeta)| {
        for source in &sources.found {
            let text = std::fs::read_to_string(source.path().unwrap()).unwrap();
            let placed = source.text(&text, 0);
            for document in yaml::parse(&text, Detail::Whole).unwrap() {
                for (node, of) in objects_in(document.root(&placed)) {
                    visit(node, of.unwrap());
                }
            }
        }
    };
    let mut inventory = Inventory::default();
    each_object(&mut |node, of| {
        if decode::is_definition(&of) {
            inventory.extend([Item::Crd(
                decode::crd(node, &of, node.origin()).unwrap().into(),
            )]);
        }
    });
    let fields = WantedFields::of(&inventory.crds);
    each_object(&mut |node, of| {
        if !decode::is_definition(&of) {
            inventory.extend([analysis::item(node, &of, &fields, node.origin()).unwrap()]);
        }
    });
    inventory
}

/// Every document of the cases, and some that only later rounds have a use for.
pub(crate) fn documents() -> Vec<Vec<Value>> {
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
        // What the shortcuts pass over, beside a field that is named like it.
        if let Some(fields) = documents[0]
            .pointer_mut("/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties")
        {
            let items = json!({"type": "object", "description": "scale: two\nlines"});
            fields["description"] =
                json!({"type": "array", "description": "Kind: Pod.", "items": items});
            fields["deep"] =
                json!({"type": "object", "properties": {"replica": {"type": "integer"}}});
        }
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

pub(crate) fn spelt(document: &Value, style: u8) -> String {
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
        let sources = Sources { found: found.collect(), ..Sources::default() };
        let (quick, thorough) = (judge(load(&sources, &[])), judge(load_everything(&sources)));

        prop_assert_eq!(json!(quick), json!(thorough));
    });
}

#[test]
fn each_rule_finds_its_example_with_only_what_it_says_it_needs() {
    let on_files = rules::all().filter(|rule| {
        rule.example.command.starts_with("check") && rule.example.files().next().is_none()
    });
    for rule in on_files {
        let found = vec![Source::memory("example", rule.example.faulty().into())];
        let mut inventory = load(
            &Sources {
                found,
                ..Sources::default()
            },
            &[],
        );
        for unneeded in Load::ALL
            .into_iter()
            .filter(|load| !rule.loads.contains(load))
        {
            match unneeded {
                Load::Pods => inventory.pods.clear(),
                Load::Events(topic) => inventory.events.retain(|it| !it.is_of(topic)),
                Load::Usage => inventory.usage.clear(),
                Load::ScaledJobs => inventory.scaled_jobs.clear(),
                // One that an autoscaler names is loaded as its target.
                Load::Workloads
                | Load::MetricsServers
                | Load::Authentications
                | Load::LimitRanges
                | Load::Quotas
                | Load::Claims
                | Load::Volumes
                | Load::Nodes
                | Load::Namespaces
                | Load::NodeAutoscaler
                | Load::NodePools => {
                    let targets =
                        Vec::from_iter(inventory.autoscalers.iter().map(|it| it.target_key()));
                    inventory.objects.retain(|it| {
                        Load::of(&it.meta.kind) != Some(unneeded)
                            || targets.contains(&it.meta.key())
                    });
                }
                Load::Roles => inventory.roles.clear(),
                Load::Admission | Load::Mutation => inventory
                    .admission_rules
                    .retain(|it| Load::of(&it.meta.kind) != Some(unneeded)),
                Load::Applications => inventory.applications.clear(),
            }
        }
        let findings = judge(inventory).findings;
        assert!(
            findings
                .iter()
                .any(|finding| finding.rule.as_str() == rule.id),
            "{}",
            rule.id
        );
    }
}

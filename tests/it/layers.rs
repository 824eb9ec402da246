//! Imports point down the list of layers, and `analysis/` does no I/O.

use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::support::run::project_file;

/// From the top down. A module is in the layer with the longest matching name. The folders for
/// things in Kubernetes are one layer, as an HPA knows its pods and a PDB its autoscaler.
const LAYERS: [&[&str]; 12] = [
    &["cli"],
    &["commands"],
    &["output"],
    &["sandbox"],
    &["cluster"],
    &["files"],
    &["os"],
    &["analysis::report"],
    &["analysis::answer"],
    &["analysis::rules"],
    &["analysis"],
    &["analysis::model"],
];

/// The only crates that `analysis/` may use.
const PURE_CRATES: [&str; 13] = [
    "chrono",
    "croner",
    "fastrand",
    "hashbrown",
    "jiff",
    "memchr",
    "proptest",
    "regex",
    "serde",
    "serde_json",
    "serde_saphyr",
    "strsim",
    "thiserror",
];
const IMPURE_STD: [&str; 8] = ["env", "fs", "io", "net", "os", "path", "process", "thread"];
/// Crates that one layer keeps to itself.
const OWNED_CRATES: [(&str, &str); 4] = [
    ("clap", "cli"),
    ("clap_complete", "cli"),
    ("kube", "cluster"),
    ("terminal_size", "output"),
];

type Segments = Vec<String>;

fn layer_of(module: &[String]) -> Option<usize> {
    let name = module.join("::") + "::";
    let layers = LAYERS.iter().enumerate();
    let named = layers.flat_map(|(index, layer)| layer.iter().map(move |module| (index, module)));
    let matching = named.filter(|(_, module)| name.starts_with(&format!("{module}::")));
    Some(matching.max_by_key(|(_, module)| module.len())?.0)
}

/// Every path in the tokens, be it in a `use`, an attribute or the body of a macro. `super` is
/// resolved against `module`, and `within` is what stands before the braces of a `use`.
fn paths(tokens: TokenStream, module: &[String], within: &[String], found: &mut Vec<Segments>) {
    let (mut path, mut joined) = (within.to_vec(), !within.is_empty());
    let mut words: Vec<String> = Vec::new();
    for token in tokens {
        match token {
            TokenTree::Punct(mark) if mark.as_char() == ':' => {
                joined |= mark.spacing() == proc_macro2::Spacing::Joint;
            }
            TokenTree::Group(group) if joined && group.delimiter() == Delimiter::Brace => {
                paths(group.stream(), module, &std::mem::take(&mut path), found);
                joined = false;
            }
            TokenTree::Ident(word) => {
                if !std::mem::take(&mut joined) {
                    found.push(std::mem::take(&mut path));
                }
                words.push(word.to_string());
                if word == "super" && path.is_empty() {
                    path = [&["crate".to_owned()], module].concat();
                }
                if word == "super" {
                    path.pop();
                } else if word != "self" {
                    path.push(word.to_string());
                }
            }
            other => {
                found.push(std::mem::replace(&mut path, within.to_vec()));
                joined = !within.is_empty();
                let TokenTree::Group(group) = other else {
                    continue;
                };
                match std::mem::take(&mut words).as_slice() {
                    [.., last] if last == "pub" => {}
                    [.., keyword, name]
                        if keyword == "mod" && group.delimiter() == Delimiter::Brace =>
                    {
                        paths(
                            group.stream(),
                            &[module, std::slice::from_ref(name)].concat(),
                            &[],
                            found,
                        );
                    }
                    _ => paths(group.stream(), module, &[], found),
                }
            }
        }
    }
    found.extend((path != within).then_some(path));
}

/// What the source of a module names and must not.
fn breaches(module: &str, source: &str) -> Vec<String> {
    let manifest: toml::Table = project_file("Cargo.toml").parse().unwrap();
    let crates = [
        &manifest["dependencies"],
        &manifest["target"]["cfg(unix)"]["dependencies"],
    ];
    let crates = crates
        .into_iter()
        .flat_map(|it| it.as_table().unwrap().keys());
    let crates: Vec<String> = crates.map(|name| name.replace('-', "_")).collect();

    let module: Segments = module.split("::").map(str::to_owned).collect();
    let own = layer_of(&module).unwrap_or_else(|| panic!("{module:?} is in no layer"));
    let is_pure = module[0] == "analysis";
    let is_breach = |path: &Segments| match path.as_slice() {
        [word] => word == "crate" || is_pure && word == "async",
        [first, rest @ ..] if first == "crate" => {
            rest != ["seeded"] && layer_of(rest).is_none_or(|other| other < own)
        }
        [first, second, ..] if first == "std" => is_pure && IMPURE_STD.contains(&second.as_str()),
        [first, ..] if crates.contains(first) => {
            is_pure && !PURE_CRATES.contains(&first.as_str())
                || OWNED_CRATES
                    .iter()
                    .any(|(name, owner)| name == first && *owner != module[0])
        }
        _ => false,
    };
    let mut found = Vec::new();
    paths(source.parse().unwrap(), &module, &[], &mut found);
    found.retain(is_breach);
    found.iter().map(|path| path.join("::")).collect()
}

#[test]
fn every_import_points_down_and_analysis_does_no_io() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut wrong, mut read) = (Vec::new(), 0);
    for entry in ignore::Walk::new(&root) {
        let path = entry.unwrap().into_path();
        let file = path.strip_prefix(&root).unwrap().to_str().unwrap();
        let Some(module) = file.strip_suffix(".rs") else {
            continue;
        };
        if matches!(module, "lib" | "main") || module.starts_with("bin/") {
            continue;
        }
        let module = module.trim_end_matches("/mod").replace('/', "::");
        let found = breaches(&module, &std::fs::read_to_string(&path).unwrap());
        wrong.extend(found.iter().map(|name| format!("src/{file} uses {name}")));
        read += 1;
    }
    assert!(read > LAYERS.len());
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn a_breach_is_found_however_it_is_written() {
    for (module, source, breach) in [
        (
            "analysis::rules::a",
            "use crate::files::fix;",
            "crate::files::fix",
        ),
        (
            "analysis::model::a",
            "use super::super::rules;",
            "crate::analysis::rules",
        ),
        (
            "analysis::model::a",
            "use crate::analysis::{model::X, rules::{all}};",
            "crate::analysis::rules::all",
        ),
        (
            "analysis::model::a",
            "#[derive(clap::ValueEnum)] enum A {}",
            "clap::ValueEnum",
        ),
        (
            "analysis::decode",
            "fn a() { tokio::spawn(b()); }",
            "tokio::spawn",
        ),
        (
            "analysis::decode",
            "use std::{fmt, fs::File};",
            "std::fs::File",
        ),
        ("analysis::decode", "async fn a() {}", "async"),
        ("analysis", "fn a(client: kube::Client) {}", "kube::Client"),
        (
            "sandbox::a",
            "fn a(client: kube::Client) {}",
            "kube::Client",
        ),
        (
            "files::a",
            "mod tests { use super::super::super::cluster; }",
            "crate::cluster",
        ),
        (
            "files::a",
            "fn a() { format!(\"{}\", crate::output::b()); }",
            "crate::output::b",
        ),
        ("files::a", "use crate::*;", "crate"),
    ] {
        assert_eq!(breaches(module, source), [breach], "{source}");
    }
    let downward = "use crate::analysis::{self, model::X}; pub(crate) mod tests { use super::*; }";
    assert_eq!(breaches("files", downward), [""; 0]);
}

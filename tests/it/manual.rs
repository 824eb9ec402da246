//! The manual says what the binary does.

mod reader;

use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::support::run::project_file;
use reader::{Reader, exchanges, matches};

#[test]
fn the_tutorial_can_be_typed_along_with() {
    let (mut reader, page) = (Reader::new(), exchanges("docs/lab.md"));
    let ((start, _), rest) = page.split_first().unwrap();
    let pointed_at = reader.type_in(&format!("unset KUBECONFIG; {start}; echo \"$KUBECONFIG\""));
    assert_eq!(
        pointed_at.lines().last().map(Path::new),
        Some(&*reader.lab.kubeconfig())
    );
    reader.follow(rest);
}

#[test]
fn the_operator_guide_can_be_followed() {
    Reader::new().follow(&exchanges("docs/guides/operator.md"));
}

#[test]
fn the_gitops_guide_can_be_followed() {
    Reader::new().follow(&exchanges("docs/guides/gitops.md"));
}

#[test]
fn the_guide_to_load_can_be_followed() {
    Reader::new().follow(&exchanges("docs/guides/load.md"));
}

#[test]
fn the_guide_to_upgrades_can_be_followed() {
    Reader::new().follow(&exchanges("docs/guides/upgrade.md"));
}

#[test]
fn the_on_call_guide_can_be_followed_and_gives_the_readme_its_why() {
    let answers = Reader::new().follow(&exchanges("docs/guides/on-call.md"));
    let (line, shown) = &exchanges("README.md")[0];
    assert_eq!(line, "scalecheck why hpa/web");
    assert!(answers.iter().any(|answer| matches(shown, answer)));
}

#[test]
fn the_readme_and_the_pages_on_files_show_what_is_printed() {
    let mut reader = Reader::new();
    reader.follow(&exchanges("README.md")[1..]);
    for page in [
        "files",
        "manifests",
        "reports",
        "configuration",
        "fix-and-diff",
        "prove",
    ] {
        reader.follow(&exchanges(&format!("docs/{page}.md")));
    }
    let readme = project_file("README.md");
    let first = readme
        .lines()
        .find_map(|it| it.strip_prefix("cargo run -q -- "));
    let answer = reader.type_in(&format!("scalecheck {}", first.unwrap()));
    assert!(answer.contains("1 ok, 1 nosel, 1 broken"), "{answer}");
}

#[test]
fn the_pages_on_clusters_show_what_is_printed_in_the_lab() {
    let mut reader = Reader::new();
    reader.lab.ok(&["up"]);
    for page in ["cluster", "why", "scale"] {
        reader.follow(&exchanges(&format!("docs/{page}.md")));
    }
}

fn pages() -> Vec<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = ["", "docs", "docs/guides"]
        .into_iter()
        .flat_map(|it| root.join(it).read_dir().unwrap());
    let files = files.map(|entry| entry.unwrap().path());
    files
        .filter(|it| it.extension().is_some_and(|it| it == "md"))
        .collect()
}

/// As GitHub makes them of the headings.
fn anchors(page: &Path) -> Vec<String> {
    let (mut anchors, mut words) = (Vec::new(), String::new());
    for event in Parser::new(&std::fs::read_to_string(page).unwrap()) {
        match event {
            Event::Start(Tag::Heading { .. }) => words.clear(),
            Event::Text(text) | Event::Code(text) => words += &text,
            Event::End(TagEnd::Heading(_)) => {
                let anchor = words.to_lowercase().replace(' ', "-");
                anchors.push(anchor.replace(|it: char| !it.is_alphanumeric() && it != '-', ""));
            }
            _ => {}
        }
    }
    anchors
}

#[test]
fn every_link_leads_somewhere() {
    let mut dead = Vec::new();
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url, .. }) = event else {
                continue;
            };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name(file)
            };
            if !target.exists()
                || !anchor.is_empty() && !anchors(&target).iter().any(|it| it == anchor)
            {
                dead.push(format!("{}: {dest_url}", page.display()));
            }
        }
    }
    assert!(dead.is_empty(), "{dead:#?}");
}

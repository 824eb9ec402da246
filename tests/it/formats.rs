//! Each output format, read back by a parser of that format, with names that try to be markup.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};
use serde_sarif::sarif::Sarif;

use crate::support::docs::*;
use crate::support::run::Run;
use crate::support::run::{Ran, Tree, text};

const NAME: &str = "<b>&\"[x](y)|`*_a_*`]]>%0A@you\u{1b}[31m\n::error::x";
const FILE: &str = "a b,c:%.yaml";

fn render(format: &str) -> Ran {
    let hostile =
        crd("a")
            .with("/metadata/name", NAME)
            .under(SCALE, "specReplicasPath", ".spec.<i>\u{7}");
    let partial = json!({"specReplicasPath": ".spec.a"});
    let tree = Tree::new().with(
        FILE,
        [hostile, crd("b"), partial]
            .map(|document| format!("---\n{document:#}\n"))
            .concat(),
    );
    tree.run(&format!("check . missing.yaml -o {format}"))
        .exits(2)
}

fn spelt_out() -> String {
    NAME.replace('\u{1b}', "\\u{1b}").replace('\n', "\\n")
}

#[test]
fn text_lets_no_control_character_through() {
    let ran = render("text").prints(&spelt_out());
    assert!(!ran.out.contains(|c: char| c.is_control() && c != '\n'));
}

#[test]
fn json_keeps_names_exactly() {
    assert_eq!(
        render("json").findings("path-pruned")[0]["subject"]["name"],
        NAME
    );
}

#[test]
fn sarif_parses_and_points_at_the_line() {
    let ran = render("sarif");
    let sarif: Sarif = serde_json::from_str(&ran.out).unwrap();
    // Whatever the parser does not know, it drops.
    assert_eq!(serde_json::to_value(&sarif).unwrap(), ran.json());
    let run = &ran.json()["runs"][0];
    let (result, line) = (
        &run["results"][0],
        render("json").findings("path-pruned")[0]["location"]["line"].clone(),
    );
    assert_eq!(
        run["tool"]["driver"]["rules"][result["ruleIndex"].as_u64().unwrap() as usize]["id"],
        "path-pruned"
    );
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        (
            text(&place["artifactLocation"]["uri"]),
            &place["region"]["startLine"]
        ),
        ("a%20b%2Cc%3A%25.yaml", &line)
    );
    assert!(text(&result["message"]["text"]).contains("[x\\](y)"));
    assert_eq!(
        run["invocations"][0]["executionSuccessful"],
        Value::Bool(false)
    );
}

#[test]
fn junit_parses_with_a_case_for_each_outcome() {
    let xml = render("junit").out;
    let document = roxmltree::Document::parse(&xml).unwrap();
    let all = |tag: &'static str| {
        document
            .descendants()
            .filter(move |node| node.has_tag_name(tag))
    };
    let suite = all("testsuite").next().unwrap();
    for (attribute, tag, count) in [
        ("tests", "testcase", 4),
        ("failures", "failure", 1),
        ("errors", "error", 1),
        ("skipped", "skipped", 1),
    ] {
        assert_eq!(
            (
                suite.attribute(attribute).unwrap().parse(),
                all(tag).count()
            ),
            (Ok(count), count),
            "{tag}"
        );
    }
    assert_eq!(
        all("failure")
            .next()
            .unwrap()
            .parent()
            .unwrap()
            .attribute("classname"),
        Some(&*spelt_out())
    );
}

#[test]
fn markdown_parses_to_a_table_in_which_names_stay_text() {
    let page = render("markdown").out;
    let events: Vec<Event> =
        Parser::new_ext(&page, Options::all() - Options::ENABLE_SMART_PUNCTUATION).collect();
    let is_markup = |event: &Event| {
        matches!(
            event,
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Emphasis)
        )
    };
    assert!(!events.iter().any(is_markup), "{page}");
    assert_eq!(
        events
            .iter()
            .filter(|event| matches!(event, Event::Start(Tag::TableRow)))
            .count(),
        3
    );
    let shown: String = events
        .iter()
        .filter_map(|event| {
            if let Event::Text(text) = event {
                Some(&**text)
            } else {
                None
            }
        })
        .collect();
    assert!(
        shown.replace('\u{200b}', "").contains(&spelt_out()),
        "{shown}"
    );
}

#[test]
fn github_commands_read_back_as_the_runner_reads_them() {
    let unescaped = |text: &str| {
        text.replace("%0D", "\r")
            .replace("%0A", "\n")
            .replace("%3A", ":")
            .replace("%2C", ",")
            .replace("%25", "%")
    };
    let out = render("github").out;
    let commands: Vec<_> = out
        .lines()
        .filter_map(|line| line.strip_prefix("::")?.split_once("::"))
        .collect();
    let kinds: Vec<_> = commands
        .iter()
        .map(|(head, _)| head.split(' ').next().unwrap())
        .collect();
    assert_eq!(
        (kinds, out.lines().count()),
        (vec!["error", "error", "notice"], 4)
    );
    let (head, message) = commands[0];
    let properties: Vec<_> = head["error ".len()..]
        .split(',')
        .map(|pair| pair.split_once('=').unwrap())
        .collect();
    assert_eq!(
        (unescaped(properties[0].1), properties[3]),
        (FILE.to_owned(), ("title", "path-pruned"))
    );
    assert!(unescaped(message).starts_with(&spelt_out()));
}

#[test]
fn text_fits_the_columns_that_it_is_given_and_loses_no_word() {
    let long = crd("a-group-with-a-name-as-long-as-real-ones").under(
        SCALE,
        "specReplicasPath",
        ".spec.replica",
    );
    let tree = Tree::new()
        .with(
            "a.yaml",
            stream(&[long, crd("a"), shard("a"), hpa("a"), hpa("b")]),
        )
        .with("b.yaml", stream(&[crd("a")]));
    for command in [
        "check -v",
        "diff b.yaml a.yaml",
        "rules",
        "rules path-pruned",
    ] {
        let (whole, narrow) = (
            tree.run(command).out,
            tree.scalecheck().env("COLUMNS", "80").run(command).out,
        );
        assert!(whole.lines().any(|line| line.len() > 80), "{whole}");
        assert!(narrow.lines().all(|line| line.len() <= 80), "{narrow}");
        let words = |text: &str| {
            text.split_whitespace()
                .map(str::to_owned)
                .collect::<std::collections::BTreeSet<_>>()
        };
        assert!(words(&whole).is_subset(&words(&narrow)), "{narrow}");
    }
}

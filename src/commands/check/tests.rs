use proptest::prelude::*;

use super::judge;
use crate::analysis::report::Settings;
use crate::files::tests::{documents, spelt};
use crate::files::{Source, Sources};
use crate::output::{self, Format, Style};
use crate::seeded;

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
        let mut sources = Sources::default();
        sources.found.push(Source::memory("damaged", bytes));
        let report = judge(&sources, &Settings::default());
        let mut shown = Vec::new();
        output::write(&mut shown, &report, Format::Text, Style { verbose: true, width: Some(80), ..Style::default() }).unwrap();
        let shown = String::from_utf8(shown).unwrap();
        prop_assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
        prop_assert!(report.problems.iter().all(|problem| problem.to_string().starts_with("damaged")));
    });
}

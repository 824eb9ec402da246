use proptest::prelude::*;

use super::*;
use crate::seeded;

#[test]
fn the_parser_agrees_with_every_measured_row() {
    let table = include_str!("../../../../tests/fixtures/cases/selectors.tsv");
    let rows: Vec<Vec<&str>> = table
        .lines()
        .skip(1)
        .map(|row| row.split('\t').collect())
        .collect();
    assert!(rows.len() > 70);
    for row in rows {
        let text: String = serde_json::from_str(row[0]).unwrap();
        assert_eq!(
            Selector::parse(&text).is_ok(),
            row[1] == "yes",
            "a pod list, {text:?}"
        );
        let outcome = match Selector::parse_for_scale(&text) {
            Ok(selector) if selector.is_empty() => "InvalidSelector",
            Ok(_) => "accepted",
            Err(_) => "FailedGetScale",
        };
        assert_eq!(outcome, row[2], "the HPA, {text:?}");
    }
}

#[test]
fn negations_match_an_object_without_the_label() {
    let labels = Labels::from([("app".into(), "web".into()), ("n".into(), "7".into())]);
    let matches = |text| Selector::parse(text).unwrap().matches(&labels);
    for text in [
        "",
        "app",
        "app=web",
        "app in (a,web)",
        "tier!=db",
        "tier notin (db)",
        "!tier",
        "n>6,n<8",
    ] {
        assert!(matches(text), "{text}");
    }
    for text in [
        "tier",
        "app=",
        "tier=",
        "app in ()",
        "app notin (web)",
        "!app",
        "app=web,app=db",
        "app>1",
    ] {
        assert!(!matches(text), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn whatever_parses_prints_as_something_that_selects_the_same(
        text in r"([ab1]{1,2}|in|notin|[ =!(),<>/.é\t]|\PC){0,10}",
        labels in prop::collection::btree_map("[ab1]", "[ab1]?", 0..3),
    ) {
        if let Ok(selector) = Selector::parse(&text) {
            let again = Selector::parse(&selector.to_string());
            // Kubernetes cannot read a list that ends in two gaps either.
            prop_assume!(!selector.to_string().contains(",,"));
            prop_assert_eq!(again.map(|again| again.matches(&labels)), Ok(selector.matches(&labels)));
        }
    }
}

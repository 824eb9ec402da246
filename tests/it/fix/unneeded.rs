//! A type is not offered what it has no use for.

use serde_json::{Value, json};

use super::fixed;
use crate::support::docs::*;
use crate::support::run::{Tree, check, text};

/// With a string field that could hold a selector, no path to it, and no `status: {}`.
fn bare(id: &str) -> Value {
    crd(id)
        .under(VERSION, "subresources/status", Value::Null)
        .under(SCALE, "labelSelectorPath", Value::Null)
}

fn with_one_count(crd: Value) -> Value {
    let one = json!({"type": "integer", "default": 1, "minimum": 1, "maximum": 1});
    crd.under(SPEC, "properties/replicas", one)
}

#[test]
fn a_type_that_scales_only_for_pdbs_is_offered_no_selector_and_no_status() {
    let fieldless = bare("a").under(STATUS, "properties/selector", Value::Null);
    let pruned = fieldless
        .clone()
        .under(SCALE, "labelSelectorPath", ".status.selector");
    for crd in [bare("a"), fieldless, pruned] {
        for (crd, flags) in [(with_one_count(crd.clone()), ""), (crd, "--for scale,pdb")] {
            let before = stream(std::slice::from_ref(&crd));
            let (after, said) = fixed(&before, &format!("--unsafe {flags}"));
            assert_eq!((after, said.trim()), (before, "nothing to fix"));
            let ran = check(&[crd], flags);
            assert_eq!(ran.alarms(), [""; 0]);
            let left = ran.list("findings").into_iter();
            let left = left.filter(|finding| text(&finding["help"]).starts_with("leave it"));
            assert_eq!(left.count(), 2, "{}", ran.out);
        }
    }
}

#[test]
fn its_neighbours_in_a_file_are_still_fixed() {
    let single = with_one_count(bare("a"));
    for flags in ["--unsafe", "--unsafe --for hpa"] {
        let (after, _) = fixed(&stream(&[single.clone(), bare("b")]), flags);
        assert_eq!(parse(&after), [single.clone(), crd("b")]);
    }
    let tree = Tree::new()
        .with("a.yaml", stream(&[bare("a"), bare("b")]))
        .with(
            ".scalecheck.toml",
            "for = ['vpa']\n[consumers]\n'shards.a.example.com' = ['pdb']\n",
        );
    tree.run("fix --unsafe --write").exits(0);
    assert_eq!(parse(&tree.read("a.yaml")), [bare("a"), crd("b")]);
}

#[test]
fn a_slip_in_a_path_is_still_corrected_and_one_in_status_is_not() {
    let misspelt = crd("a").under(SCALE, "labelSelectorPath", ".status.selectr");
    assert_eq!(
        parse(&fixed(&stream(&[misspelt]), "--for pdb").0),
        [crd("a")]
    );

    let stray = with_one_count(bare("a")).under(VERSION, "subresources/staus", json!({}));
    let before = stream(&[stray]);
    let (after, said) = fixed(&before, "--unsafe");
    assert!(after == before && said.contains("remove it"), "{said}");
}

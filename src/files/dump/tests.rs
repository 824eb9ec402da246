use std::sync::Arc;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::load;
use crate::analysis::model::{Inventory, Location, Meta};
use crate::files::tests::{documents, judge};
use crate::files::{Source, Sources};
use crate::seeded;

/// Larger than any text here, so that every document is parsed whole.
const WHOLE: usize = 1 << 30;

fn read(bytes: &[u8], window: usize) -> Inventory {
    let sources = Sources {
        found: vec![Source::memory("dump", bytes.to_vec()).in_dump()],
        ..Sources::default()
    };
    load(&sources, window).unwrap()
}

/// All that was decoded, with every line and column. Schemas are left out, since a CRD is read as
/// deep as any CRD of its document needs.
fn decoded(inventory: &Inventory) -> String {
    let mut inventory = inventory.clone();
    for version in inventory
        .crds
        .iter_mut()
        .flat_map(|crd| &mut Arc::make_mut(crd).versions)
    {
        version.schema = Default::default();
    }
    format!("{inventory:?}")
}

fn yaml(document: &Value) -> String {
    serde_saphyr::to_string(document).unwrap()
}

fn list(items: &[Value]) -> Value {
    json!({"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}})
}

/// Its note looks like the things at which a text is cut.
fn pod(number: usize) -> Value {
    let note = "é \"items\": [{}, ]}\n---\nitems:\n- kind: Pod\n# no comment\n\n";
    let metadata = json!({"annotations": {"note": note}, "name": format!("p{number}"), "resourceVersion": "1"});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": []}})
}

/// A list for each run of objects of one type, whose items do not name it.
fn typed_lists(items: &[Value], spell: fn(&Value) -> String) -> String {
    let runs =
        items.chunk_by(|a, b| (&a["apiVersion"], &a["kind"]) == (&b["apiVersion"], &b["kind"]));
    let typed = runs.map(|run| {
        let mut items = run.to_vec();
        for item in &mut items {
            let fields = item.as_object_mut().unwrap();
            fields.retain(|key, _| key != "kind" && key != "apiVersion");
        }
        let kind = format!("{}List", run[0]["kind"].as_str().unwrap());
        spell(&json!({"apiVersion": run[0]["apiVersion"], "items": items, "kind": kind}))
    });
    typed.collect()
}

const LOG: &str = "==== START logs for container a of pod a/b ====\n{\nkind: [oops\n---\n- 1\n\
    and no line end==== END logs for container a of pod a/b ====\n";

const WAYS: [fn(&[Value]) -> String; 14] = [
    |items| yaml(&list(items)),
    |items| format!("{:#}\n", list(items)),
    |items| format!("{}\n", list(items)),
    |items| format!("\u{feff}{}", yaml(&list(items))),
    |items| format!("{:#}\n{}", list(items), LOG.repeat(3)),
    |items| format!("---\n# saved\n{:#}\n{LOG}", json!(items)),
    |items| format!("---\n{}{LOG}", yaml(&json!(items))),
    |items| {
        let indented = yaml(&json!(items)).replace('\n', "\n  ");
        let commented = indented.replace("\n  - ", "\n# next\n\n  -\n    ");
        format!("kind: List\napiVersion: v1\nitems: # all\n  {commented}\n")
    },
    |items| String::from_iter(items.iter().map(|it| format!("---\n{}", yaml(it)))),
    |items| String::from_iter(items.iter().map(Value::to_string)) + "\n",
    |items| typed_lists(items, yaml),
    |items| typed_lists(items, |list| format!("{list:#}\n")),
    |items| typed_lists(items, Value::to_string) + "\n",
    |items| {
        typed_lists(items, |list| {
            let [version, kind, items] = ["apiVersion", "kind", "items"].map(|key| &list[key]);
            format!("{{\"kind\":{kind},\"apiVersion\":{version},\n\"items\":{items}}}\n")
        })
    },
];

fn encoded(text: &str, encoding: u8) -> Vec<u8> {
    let of_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    match encoding {
        0 => of_windows.into(),
        1 => Vec::from_iter(of_windows.encode_utf16().flat_map(u16::to_le_bytes)),
        _ => text.into(),
    }
}

#[test]
fn reading_a_part_at_a_time_gives_what_parsing_whole_documents_gives() {
    let cases = documents();
    let saved = (0..cases.len(), 0..6usize, 0..WAYS.len(), any::<bool>());
    let dumps = prop::collection::vec(saved, 1..4);
    let windows = prop_oneof![1..64usize, 64..4096usize];
    proptest!(seeded(200), |(dump in dumps, window in windows, encoding in 0..4u8)| {
        let (mut text, mut objects) = (String::new(), Vec::new());
        for (number, (case, pods, way, has_crd_last)) in dump.into_iter().enumerate() {
            let mut items = cases[case].clone();
            items.extend((0..pods).map(|it| pod(10 * number + it)));
            if has_crd_last {
                items.reverse();
            }
            text += &WAYS[way](&items);
            objects.extend(items);
        }
        let bytes = encoded(&text, encoding);
        let (streamed, whole) = (read(&bytes, window), read(&bytes, WHOLE));

        prop_assert_eq!(&whole.problems, &[], "{}", text);
        prop_assert_eq!(decoded(&streamed), decoded(&whole), "{}", text);
        prop_assert_eq!(json!(judge(streamed.clone())), json!(judge(whole)), "{}", text);
        let pods = objects.iter().filter(|it| it["metadata"]["annotations"]["note"].is_string());
        prop_assert!(streamed.pods.len() >= pods.count());
    });
}

fn place_of(meta: &Meta) -> &Location {
    meta.at.as_deref().unwrap()
}

#[test]
fn a_place_after_the_items_that_were_taken_is_that_in_the_file() {
    let pods = Vec::from_iter((0..40).map(pod));
    for way in WAYS {
        let text = way(&pods);
        let (inventory, lines) = (read(text.as_bytes(), 500), Vec::from_iter(text.lines()));
        assert_eq!(inventory.pods.len(), pods.len());
        for pod in &inventory.pods {
            let at = place_of(&pod.meta);
            let there = String::from_iter(lines[at.line - 1].chars().skip(at.column - 1));
            assert!(there.trim_start_matches('"').starts_with(&pod.meta.name));
        }
    }
}

#[test]
fn damage_anywhere_loses_no_more_in_silence_than_it_does_in_a_whole_document() {
    let pods = Vec::from_iter((0..6).map(pod));
    let damage = prop::sample::select(vec!["", "\"", "{", "]", "\n", "\n- ", ": ", ",", "\n---\n"]);
    let strategy = (0..WAYS.len(), 0.0..1.0, damage, any::<bool>(), 1..600usize);
    proptest!(seeded(400), |((way, share, damage, is_cut_off, window) in strategy)| {
        let text = WAYS[way](&pods);
        let (before, after) = text.split_at(text.floor_char_boundary((share * text.len() as f64) as usize));
        let text = [before, damage, if is_cut_off { "" } else { after }].concat();
        let (streamed, whole) = (read(text.as_bytes(), window), read(text.as_bytes(), WHOLE));

        let is_refused = !streamed.problems.is_empty();
        prop_assert!(is_refused || streamed.pods.len() >= whole.pods.len(), "{}", text);
        let is_only_cut_off = is_cut_off && damage.is_empty();
        prop_assert!(is_refused || !is_only_cut_off || whole.problems.is_empty(), "{}", text);
    });
}

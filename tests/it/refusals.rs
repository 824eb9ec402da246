//! What `check` says of spoilt HPAs and PDBs, and what `fix` makes of them, against a strict dry run.

mod spoil;

use serde_json::Value;

use crate::support::cluster::collection;
use crate::support::docs::{With, parse, stream};
use crate::support::plane::Plane;
use crate::support::random::{Random, cases};
use crate::support::run::{Tree, project_file, text};

const RULES: [&str; 2] = ["manifest-refused", "range-invalid"];

struct Case {
    file: String,
    document: Value,
    slips: i64,
}

fn spoilt() -> (Vec<Case>, Tree) {
    let sound = parse(&project_file("tests/fixtures/refusals/sound.yaml"));
    let (mut random, tree) = (Random::seeded(), Tree::new());
    let all = (0..cases(1000)).map(|number| {
        let mut document = random.one_of(&sound);
        document = document.with("/metadata/name", format!("case-{number}"));
        let slips = if random.one_in(4) { 2 } else { 1 };
        (0..slips).for_each(|_| spoil::spoil(&mut document, &mut random));
        let file = format!("{number}/a.yaml");
        tree.write(&file, stream(std::slice::from_ref(&document)));
        Case {
            file,
            document,
            slips,
        }
    });
    (all.collect(), tree)
}

/// The server's words, if it refuses what `kubectl create` would send.
fn refusal(plane: &Plane, document: &Value) -> Option<String> {
    let address = document.clone().with("/metadata/namespace", "default");
    let path = format!("{}?dryRun=All&fieldValidation=Strict", collection(&address));
    let (code, answer) = plane.request("POST", &path, "application/json", Some(document));
    assert!(matches!(code, 201 | 400 | 422), "{document}: {answer}");
    (code != 201).then(|| text(&answer["message"]).to_owned())
}

/// What a finding's effect quotes from the server.
fn quoted(finding: &Value) -> &str {
    let (_, words) = text(&finding["effect"])
        .split_once(": ")
        .unwrap_or_default();
    words.split(". A client").next().unwrap()
}

#[test]
fn a_manifest_is_an_error_exactly_when_the_server_refuses_it_and_in_its_words() {
    let (all, tree) = spoilt();
    for (release, plane) in [("1.30", Plane::oldest()), ("1.34", Plane::shared())] {
        let ran = tree.run(&format!("check -o json --kube-version {release}"));
        let mut findings = ran.list("findings");
        findings.retain(|it| RULES.contains(&text(&it["rule"])));
        let (mut refused, mut wrong) = (0, Vec::new());
        for case in &all {
            let own = findings.iter();
            let own = Vec::from_iter(own.filter(|it| it["location"]["file"] == *case.file));
            let by_server = refusal(plane, &case.document);
            let agrees = match &by_server {
                None => own.is_empty(),
                Some(words) => own
                    .iter()
                    .any(|it| it["severity"] == "error" && words.contains(quoted(it))),
            };
            refused += usize::from(by_server.is_some());
            if !agrees {
                let said = own
                    .iter()
                    .map(|it| [&it["severity"], &it["effect"]].map(text));
                let said = Vec::from_iter(said);
                wrong.push(format!("{}\n  {by_server:?}\n  {said:?}", case.document));
            }
        }
        assert!(wrong.is_empty(), "{release}:\n{}", wrong.join("\n"));
        let percent = refused * 100 / all.len();
        assert!((50..90).contains(&percent), "{percent}% were refused");
    }
}

#[test]
fn what_fix_makes_of_one_slip_is_accepted() {
    let (all, tree) = spoilt();
    let ran = tree
        .run("fix --write --unsafe --kube-version 1.34")
        .exits(1);
    let (mut changed, mut wrong) = (0, Vec::new());
    for case in all.iter().filter(|it| it.slips == 1) {
        let after = parse(&tree.read(&case.file)).remove(0);
        let before = parse(&stream(std::slice::from_ref(&case.document))).remove(0);
        if after != before {
            changed += 1;
            // A count that was in quotes may be out of range too, which only its author can mend.
            let is_told =
                |line: &str| line.starts_with(&case.file) && line.ends_with("[range-invalid]");
            let words = refusal(Plane::shared(), &after).filter(|_| !ran.err.lines().any(is_told));
            wrong.extend(words.map(|words| format!("{before}\n{after}\n  {words}")));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(changed * 10 >= all.len(), "only {changed} were changed");
}

//! `kubectl` commands for the user to paste. Each reaches the cluster that was read, as whoever read it.

use serde_json::{Value, json};

use super::terminal::{shell_line, shell_word};
use crate::analysis::model::{
    Action, ApiKind, Ask, Change, Fix, KeyStep, NewAmount, ObjectKey, Remedy, Safety, Verb,
};
use crate::cluster::{Route, TokenSource};

/// `words` come before the connection flags, and `rest` after them.
pub(crate) fn command(route: &Route, words: &[&str], rest: &[&str]) -> String {
    let files = route
        .kubeconfigs
        .iter()
        .map(|files| format!("KUBECONFIG={} ", shell_word(files)));
    let flags: Vec<String> = route
        .flags
        .iter()
        .map(|(flag, value)| format!("--{flag}={value}"))
        .collect();
    let line = shell_line(
        words
            .iter()
            .copied()
            .chain(flags.iter().map(String::as_str)),
    );
    // An empty token would mean the kubeconfig's own user, so the shell is told to insist on one.
    let token = match &route.token {
        None => String::new(),
        Some(TokenSource::Flag) => r#" --token="${TOKEN:?}""#.to_owned(),
        Some(TokenSource::File(path)) => format!(r#" --token="$(cat {})""#, shell_word(path)),
    };
    let context = match route.is_unknown {
        true => r#" --context="${CONTEXT:?}""#,
        false => "",
    };
    let rest = String::from_iter(rest.iter().map(|word| format!(" {}", shell_word(word))));
    format!(
        "{}kubectl {line}{context}{token}{rest}",
        String::from_iter(files)
    )
}

/// A verb on one object, such as `kubectl scale deployment/web`.
fn on_object(route: &Route, verb: &[&str], object: &ObjectKey, rest: &[&str]) -> String {
    // A kind in a dump can be any text, and must not pass for a flag.
    let type_name = object.kind.type_name();
    let named = format!("{}/{}", type_name.trim_start_matches('-'), object.name);
    let namespace = object
        .namespace
        .as_ref()
        .map(|it| format!("--namespace={it}"));
    let words = verb
        .iter()
        .copied()
        .chain([&*named])
        .chain(namespace.as_deref());
    command(route, &Vec::from_iter(words), rest)
}

/// The command of a remedy that has one.
pub(crate) fn carrying_out(remedy: &Remedy, route: &Route) -> Option<String> {
    match remedy {
        Remedy::Fix(fix) if fix.manifest.is_some() => None,
        Remedy::Fix(fix) => patch(fix, route),
        Remedy::Action(action) => Some(acting(action, route)),
        Remedy::ByHand(_) | Remedy::Command(_) => None,
    }
}

/// The same for saved objects, which do not say what cluster they are of.
pub(crate) fn for_any_context(remedy: &Remedy) -> Option<String> {
    carrying_out(remedy, &Route::unknown())
}

fn acting(Action { object, verb, .. }: &Action, route: &Route) -> String {
    let run = |verb: &[&str], rest: &[&str]| on_object(route, verb, object, rest);
    match verb {
        Verb::Scale(count) => run(&["scale"], &[&format!("--replicas={count}")]),
        Verb::Restart => run(&["rollout", "restart"], &[]),
        Verb::Describe => run(&["describe"], &[]),
        Verb::Logs { ended: None } => run(&["logs"], &["--all-containers", "--tail=50"]),
        Verb::Logs { ended: Some(name) } => {
            run(&["logs"], &[&format!("--container={name}"), "--previous"])
        }
        Verb::SetResources(amounts) => {
            let each = amounts
                .chunk_by(|a, b| a.container == b.container)
                .map(|of_one| {
                    let flags = resource_flags(of_one);
                    run(
                        &["set", "resources"],
                        &Vec::from_iter(flags.iter().map(String::as_str)),
                    )
                });
            Vec::from_iter(each).join(" && ")
        }
    }
}

/// For the amounts of one container.
fn resource_flags(amounts: &[NewAmount]) -> Vec<String> {
    let container = amounts
        .first()
        .map(|it| format!("--containers={}", it.container));
    let sides = [Ask::Request, Ask::Limit].into_iter().filter_map(|ask| {
        let asked = amounts.iter().filter(|it| it.ask == ask);
        let pairs = Vec::from_iter(asked.map(|it| format!("{}={}", it.resource, it.amount)));
        (!pairs.is_empty()).then(|| format!("--{}s={}", ask.word(), pairs.join(",")))
    });
    container.into_iter().chain(sides).collect()
}

fn patch(fix: &Fix, route: &Route) -> Option<String> {
    let (form, patch) = match fix.within {
        Some(_) => ("--type=json", json_patch(fix)?),
        None => ("--type=merge", merge_patch(fix)?),
    };
    let command = on_object(
        route,
        &["patch"],
        &fix.object,
        &[form, "-p", &patch.to_string()],
    );
    // The fix of a CRD reaches every object of its type.
    Some(
        match fix.safety != Safety::Safe && ApiKind::CRD.is(&fix.object.kind) {
            true => command + " # changes behaviour; see the help",
            false => command,
        },
    )
}

/// The new value of a field, or null. A server has dropped the key that a file would have renamed.
fn new_value(change: &Change) -> Option<&Value> {
    match change {
        Change::Set(value) | Change::Declare { schema: value, .. } => Some(value),
        Change::Remove => Some(&Value::Null),
        Change::Rename(_) => None,
    }
}

/// It fails, rather than patch the wrong item of a list, if that list has changed since.
fn json_patch(fix: &Fix) -> Option<Value> {
    let tests = fix.within.iter().map(|item| {
        Some(json!({"op": "test", "path": item.named_at.pointer(), "value": item.name}))
    });
    let edits = fix.edits.iter().map(|edit| {
        let path = edit.parent.key(&edit.key).pointer();
        Some(match new_value(&edit.change)? {
            Value::Null => json!({"op": "remove", "path": path}),
            // In a list, `add` would insert.
            value if edit.key.parse::<usize>().is_ok() => {
                json!({"op": "replace", "path": path, "value": value})
            }
            value => json!({"op": "add", "path": path, "value": value}),
        })
    });
    tests.chain(edits).collect()
}

/// It makes the parents of a field, where those are missing.
fn merge_patch(fix: &Fix) -> Option<Value> {
    let mut patch = json!({});
    for edit in &fix.edits {
        let parent = edit
            .parent
            .steps()
            .iter()
            .try_fold(&mut patch, |here, step| match step {
                KeyStep::Key(key) => Some(here.as_object_mut()?.entry(key).or_insert(json!({}))),
                KeyStep::Index(_) => None,
            })?;
        parent
            .as_object_mut()?
            .insert(edit.key.clone(), new_value(&edit.change)?.clone());
    }
    Some(patch)
}

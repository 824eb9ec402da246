//! The values that must not be saved, also where a controller has quoted one in a message.

use serde_json::Value;

use crate::analysis::decode::Node;
use crate::analysis::model::{Secrets, names_a_secret};

/// A shorter value is masked only under the name of a secret. It is likely a port, a switch or a word.
const SHORTEST: usize = 8;

/// The environment values and arguments of its containers, and the settings of its triggers.
pub(super) fn private_values(object: &Value) -> Vec<String> {
    let specs = [
        &["spec"][..],
        &["spec", "template", "spec"],
        &["spec", "jobTemplate", "spec", "template", "spec"],
    ];
    let specs = specs.into_iter().filter_map(|keys| object.at(keys));
    let containers =
        specs.flat_map(|spec| ["containers", "initContainers"].map(|key| spec.items_at(&[key])));
    let mut named: Vec<(&str, &str)> = Vec::new();
    for container in containers.flatten() {
        let variables = container.items_at(&["env"]).into_iter();
        named.extend(variables.filter_map(|it| it.text_at(&["name"]).zip(it.text_at(&["value"]))));
        let arguments = ["command", "args"]
            .into_iter()
            .flat_map(|key| container.items_at(&[key]));
        let mut previous = "";
        for argument in arguments.filter_map(Node::text) {
            named.push(argument.split_once('=').unwrap_or((previous, argument)));
            previous = argument;
        }
    }
    for trigger in object.items_at(&["spec", "triggers"]) {
        let settings = trigger.entries_at(&["metadata"]).into_iter();
        named.extend(settings.filter_map(|(key, value)| Some((key, value.text()?))));
    }
    let private = named
        .into_iter()
        .filter(|(name, value)| value.len() >= SHORTEST || names_a_secret(name));
    private.map(|(_, value)| value.to_owned()).collect()
}

pub(super) fn mask_messages(value: &mut Value, secrets: &Secrets) {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| mask_messages(item, secrets)),
        Value::Object(fields) => {
            for (key, field) in fields {
                match field {
                    Value::String(text) if key == "message" => {
                        *text = secrets.mask(text).into_owned()
                    }
                    other => mask_messages(other, secrets),
                }
            }
        }
        _ => {}
    }
}

//! `why -f`: the answer from saved objects, and the commands that save what they lack.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Error, Question, listable};
use crate::analysis::answer::{self, Explanation, Lacking};
use crate::analysis::context::Context;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{
    Discovery, Inventory, Meta, ObjectKey, Problem, Report, State, Subject, listed,
};
use crate::analysis::report::{self, Settings};
use crate::cluster::{self, Target};
use crate::files;
use crate::output::terminal::{self, shell_line};

fn load(question: &Question) -> (Inventory, Discovery) {
    let inventory = files::load_dump(&question.files);
    let mut discovery = answer::types_of_objects(&inventory);
    cluster::adopt(&mut discovery, &inventory.crds);
    (inventory, discovery)
}

/// No server has been asked.
fn of_dump(error: Error) -> Error {
    match error {
        Error::Name(cluster::NameError::NoSuchType { name, hint }) => {
            Error::NoSuchTypeInDump { name, hint }
        }
        other => other,
    }
}

pub(super) fn explain(
    question: &Question,
    type_name: &str,
    name: &str,
    settings: &Settings,
) -> Result<Explanation, Error> {
    let (mut inventory, discovery) = load(question);
    let resource = match cluster::resolve(&discovery, type_name, &terminal::spinner()) {
        Ok(resource) => resource,
        Err(error) => return Err(unread(&inventory).map_or(of_dump(error.into()), Error::Unread)),
    };
    let (unread, mut names) = (unread(&inventory), FreeNames::beside(&question.files));
    let wanted = question
        .cluster
        .namespace
        .as_ref()
        .filter(|_| resource.namespaced);
    let is_meant = |meta: &&Meta| {
        meta.kind == resource.kind
            && meta.name == name
            && wanted
                .zip(meta.namespace.as_ref())
                .is_none_or(|(wanted, own)| wanted == own)
    };
    let found = Vec::from_iter(inventory.metas().filter(is_meant).map(Meta::key));
    let mut subject = ObjectKey {
        kind: resource.kind.clone(),
        namespace: wanted.cloned(),
        name: name.to_owned(),
    };
    match found.as_slice() {
        [only] => subject.clone_from(only),
        [] if subject.kind.is_node()
            && inventory
                .pods
                .iter()
                .any(|pod| pod.node.as_deref() == Some(name)) => {}
        [] if !inventory.problems.is_empty() => {}
        [] if unread.is_some() => inventory.problems.extend(unread.clone()),
        [] => {
            let command = save_command(&subject, [resource.name()], &mut names);
            inventory.problems.push(Problem::new(format!(
                "the dump has no {}; save it with: {command}",
                subject.subject()
            )));
        }
        _ => {
            let namespaces = listed(
                found
                    .iter()
                    .map(|key| key.namespace.as_deref().unwrap_or("none")),
            );
            return Err(Error::Ambiguous {
                subject: subject.subject().short(),
                namespaces,
            });
        }
    }
    inventory.asked = Some(subject.clone());
    let definitions = definitions(&inventory);
    let cx = Context::new(&inventory, &definitions, &settings.expected);
    let mut explanation =
        answer::explain(&cx, &discovery, report::judge_in(&cx), settings, &subject);

    let Lacking {
        gaps,
        types,
        crds,
        target,
    } = Lacking::of(&cx, &discovery, &subject);
    // What seems to be missing may stand in what could not be read.
    if let Some(unread) = unread.filter(|_| explanation.standing.state == State::Unknown) {
        if explanation.problems.is_empty() {
            explanation.problems.push(unread);
        }
        return Ok(explanation);
    }
    explanation.not_checked.extend(gaps);
    let of_types = (!types.is_empty()).then(|| save_command(&subject, types, &mut names));
    let crds = Vec::from_iter(crds.iter().map(|crd| format!("crd/{crd}")));
    let of_crds = (!crds.is_empty()).then(|| {
        let words = ["kubectl", "get"]
            .into_iter()
            .chain(crds.iter().map(String::as_str));
        shell_line(words.chain(["-o", "yaml"])) + " > " + &names.next("more-crd")
    });
    explanation
        .save_with
        .extend(of_types.into_iter().chain(of_crds));
    if let Some(target) = target.filter(|_| explanation.standing.state == State::Unknown) {
        explanation
            .problems
            .push(Problem::new(format!("the dump has no {target}")));
    }
    Ok(explanation)
}

/// The first part of a dump that could not be read.
fn unread(inventory: &Inventory) -> Option<Problem> {
    let gap = inventory.not_checked.first();
    let gap = gap.map(|it| Problem::new(format!("{}: {}", it.what, it.reason)));
    inventory.problems.first().cloned().or(gap)
}

/// Names for new files in the working folder, so that a printed command writes over nothing.
struct FreeNames(Vec<OsString>);

impl FreeNames {
    /// The command may also be run where a file of the dump is.
    fn beside(given: &[PathBuf]) -> Self {
        let inside = given
            .iter()
            .flat_map(|it| it.read_dir().into_iter().flatten().flatten());
        let names = given
            .iter()
            .filter_map(|it| Some(it.file_name()?.to_owned()));
        Self(names.chain(inside.map(|it| it.file_name())).collect())
    }

    fn next(&mut self, stem: &str) -> String {
        let numbered = (2..u32::MAX).map(|number| format!("{stem}-{number}.yaml"));
        let is_free = |name: &String| {
            Path::new(name).symlink_metadata().is_err() && !self.0.iter().any(|it| it == &**name)
        };
        let name = std::iter::once(format!("{stem}.yaml"))
            .chain(numbered)
            .find(is_free);
        self.0.extend(name.iter().map(OsString::from));
        name.unwrap_or_default()
    }
}

fn save_command(
    subject: &ObjectKey,
    types: impl IntoIterator<Item = String>,
    names: &mut FreeNames,
) -> String {
    let place = match &subject.namespace {
        Some(namespace) => Some(format!("--namespace={namespace}")),
        None => subject
            .kind
            .is_node()
            .then(|| "--all-namespaces".to_owned()),
    };
    // A kind in a dump can be any text, and must not pass for a flag.
    let types = Vec::from_iter(types).join(",");
    let types = types.trim_start_matches('-');
    let words = ["kubectl", "get", types]
        .into_iter()
        .chain(place.as_deref());
    shell_line(words.chain(["-o", "yaml", "--show-managed-fields"])) + " > " + &names.next("more")
}

pub(super) fn rows(
    question: &Question,
    targets: &[Target],
    settings: &Settings,
) -> Result<Report, Error> {
    let (inventory, discovery) = load(question);
    let types = listable(&discovery, targets).map_err(of_dump)?;
    let namespace = question
        .cluster
        .namespace
        .as_ref()
        .filter(|_| !question.all_namespaces);
    let is_meant = |subject: &Subject| {
        types.iter().any(|it| it.kind.kind == subject.kind)
            && namespace.is_none_or(|it| subject.namespace.as_ref() == Some(it))
    };
    Ok(report::judge(&inventory, &settings.expected)
        .only_consumers(is_meant)
        .finish(settings))
}

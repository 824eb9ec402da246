//! `why`: explains one autoscaler, PDB, object or node, of a cluster or of a dump. With no name,
//! it gives the state of every consumer of a type.

use std::path::PathBuf;

use super::scan;
use crate::analysis::consumers;
use crate::analysis::context::{Context, definitions};
use crate::analysis::diagnose::{self, Explanation, Lacking};
use crate::analysis::model::{
    Discovery, Inventory, Meta, ObjectKey, Problem, Report, Resource, State, Subject, listed,
};
use crate::analysis::report::{self, Settings};
use crate::cluster::{self, ConnectError, ConnectOptions, NameError, Scan, ScanError, Target};
use crate::files::{self, Input, Sources};
use crate::output::terminal::{self, shell_line};

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Scan(#[from] ScanError),
    #[error("{0} is no autoscaler, PDB, node or scalable object")]
    NoChain(Subject),
    #[error("name one of {0}, as TYPE/NAME; only autoscalers and PDBs can be listed")]
    NotListable(String),
    #[error("the dump has {subject} in the namespaces {namespaces}; choose one with -n")]
    Ambiguous { subject: String, namespaces: String },
    #[error("-A lists; to explain one object, give its namespace with -n")]
    OneInAllNamespaces,
}

pub(crate) struct Question {
    /// They name the object or the types, as they would to kubectl.
    pub(crate) words: Vec<String>,
    /// With none, the cluster is asked.
    pub(crate) files: Vec<PathBuf>,
    pub(crate) cluster: ConnectOptions,
    pub(crate) all_namespaces: bool,
    pub(crate) probe: bool,
}

pub(crate) enum Answer {
    One(Box<Explanation>),
    Rows(Box<Report>),
}

pub(crate) async fn run(question: &Question, settings: &Settings) -> Result<Answer, Error> {
    let targets = cluster::targets(&question.words)?;
    match (targets.as_slice(), question.files.is_empty()) {
        ([Target { name: Some(_), .. }], _) if question.all_namespaces => {
            Err(Error::OneInAllNamespaces)
        }
        (
            [
                Target {
                    type_name,
                    name: Some(name),
                },
            ],
            is_live,
        ) => {
            let explanation = match is_live {
                true => of_cluster(question, type_name, name, settings).await?,
                false => of_dump(question, type_name, name, settings)?,
            };
            if explanation.is_empty() && explanation.problems.is_empty() {
                return Err(Error::NoChain(explanation.subject));
            }
            Ok(Answer::One(explanation.into()))
        }
        _ if targets.iter().any(|target| target.name.is_some()) => Err(NameError::Missing.into()),
        (_, true) => Ok(Answer::Rows(
            rows_of_cluster(question, targets, settings).await?.into(),
        )),
        (_, false) => Ok(Answer::Rows(
            rows_of_dump(question, &targets, settings)?.into(),
        )),
    }
}

async fn of_cluster(
    question: &Question,
    type_name: &str,
    name: &str,
    settings: &Settings,
) -> Result<Explanation, Error> {
    let connection = question.cluster.connect().await?;
    let inventory = cluster::inquire(
        &connection,
        type_name,
        name,
        question.probe,
        &terminal::spinner(),
    )
    .await?;
    let (subject, facts) = inventory
        .asked
        .as_ref()
        .zip(inventory.cluster.as_ref())
        .ok_or(NameError::Missing)?;
    let definitions = definitions(&inventory);
    let cx = Context::new(&inventory, &definitions, &settings.expected);
    let draft = scan::with_patches(report::judge_in(&cx), &connection);
    Ok(diagnose::explain(
        &cx,
        &facts.discovery,
        draft,
        settings,
        subject,
    ))
}

fn dump(question: &Question) -> (Inventory, Discovery) {
    let input = Input {
        paths: question.files.clone(),
        ..Input::default()
    };
    let inventory = files::load_dump(Sources::gather(&input));
    let mut discovery = diagnose::types_of_objects(&inventory);
    cluster::adopt(&mut discovery, &inventory.crds);
    (inventory, discovery)
}

fn of_dump(
    question: &Question,
    type_name: &str,
    name: &str,
    settings: &Settings,
) -> Result<Explanation, Error> {
    let (mut inventory, discovery) = dump(question);
    let resource = cluster::resolve(&discovery, type_name, &terminal::spinner())?;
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
        [] => {
            let command = save_command(&subject, [resource.name()]);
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
        diagnose::explain(&cx, &discovery, report::judge_in(&cx), settings, &subject);

    let Lacking {
        gaps,
        types,
        crds,
        target,
    } = Lacking::of(&cx, &discovery, &subject);
    explanation.not_checked.extend(gaps);
    explanation
        .save_with
        .extend((!types.is_empty()).then(|| save_command(&subject, types)));
    for crd in crds {
        explanation.save_with.push(
            shell_line(["kubectl", "get", &format!("crd/{crd}"), "-o", "yaml"])
                + " > more-crd.yaml",
        );
    }
    if let Some(target) = target.filter(|_| explanation.standing.state == State::Unknown) {
        explanation
            .problems
            .push(Problem::new(format!("the dump has no {target}")));
    }
    Ok(explanation)
}

fn save_command(subject: &ObjectKey, types: impl IntoIterator<Item = String>) -> String {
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
    shell_line(words.chain(["-o", "yaml", "--show-managed-fields"])) + " > more.yaml"
}

/// The consumers' kinds that the targets name; with none, all that there are.
fn listable(discovery: &Discovery, targets: &[Target]) -> Result<Vec<Resource>, Error> {
    if targets.is_empty() {
        return Ok(consumers::kinds()
            .filter_map(|kind| discovery.preferred(&kind.group_kind()).cloned())
            .collect());
    }
    let named = targets.iter().map(|target| {
        let resource = cluster::resolve(discovery, &target.type_name, &terminal::spinner())?;
        match consumers::has_kind(&resource.kind) {
            true => Ok(resource.clone()),
            false => Err(Error::NotListable(resource.name())),
        }
    });
    named.collect()
}

async fn rows_of_cluster(
    question: &Question,
    targets: Vec<Target>,
    settings: &Settings,
) -> Result<Report, Error> {
    let connection = question.cluster.connect().await?;
    let discovery = connection.discovery().await.map_err(ScanError::from)?;
    let types = listable(&discovery, &targets)?.into_iter();
    let scan = Scan {
        targets: types
            .map(|it| Target {
                type_name: it.name(),
                name: None,
            })
            .collect(),
        all_namespaces: question.all_namespaces,
        probe: question.probe,
        for_consumers: true,
        ..Scan::default()
    };
    let inventory = scan.run(&connection, &terminal::spinner()).await?;
    Ok(scan::judged(&inventory, &connection, settings).finish(settings))
}

fn rows_of_dump(
    question: &Question,
    targets: &[Target],
    settings: &Settings,
) -> Result<Report, Error> {
    let (inventory, discovery) = dump(question);
    let types = listable(&discovery, targets)?;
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

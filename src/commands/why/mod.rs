//! `why`: explains one autoscaler, PDB, object or node, of a cluster or of a dump. With no name,
//! it gives the state of every consumer of a type.

mod dump;

use std::path::PathBuf;

use super::scan;
use crate::analysis::answer::{self, Explanation};
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{Discovery, Problem, Report, Resource, Subject};
use crate::analysis::report::{self, Settings};
use crate::cluster::{self, ConnectError, ConnectOptions, NameError, Scan, ScanError, Target};
use crate::output::terminal;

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
    #[error("the dump has no type {name:?}{hint}")]
    NoSuchTypeInDump { name: String, hint: String },
    #[error("{0}")]
    Unread(Problem),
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

pub(crate) enum Reply {
    One(Box<Explanation>),
    Rows(Box<Report>),
}

pub(crate) async fn run(question: &Question, settings: &Settings) -> Result<Reply, Error> {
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
                false => dump::explain(question, type_name, name, settings)?,
            };
            if !explanation.is_found && explanation.problems.is_empty() {
                return Err(Error::NoChain(explanation.subject));
            }
            Ok(Reply::One(explanation.into()))
        }
        _ if targets.iter().any(|target| target.name.is_some()) => Err(NameError::Missing.into()),
        (_, true) => Ok(Reply::Rows(
            rows_of_cluster(question, targets, settings).await?.into(),
        )),
        (_, false) => Ok(Reply::Rows(
            dump::rows(question, &targets, settings)?.into(),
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
    Ok(answer::explain(
        &cx,
        &facts.discovery,
        draft,
        settings,
        subject,
    ))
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
    Ok(scan::judged(&inventory, &connection, &settings.expected).finish(settings))
}

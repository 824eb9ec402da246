//! `why`: explains one autoscaler, PDB, object or node, of a cluster or of a dump. With no name,
//! it gives the state of every consumer of a type.

mod dump;
mod save;

use std::path::PathBuf;

use super::scan;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{ApiKind, Discovery, Problem, Report, Resource, Subject};
use crate::analysis::report::{self, Explanation, Settings};
use crate::analysis::saved;
use crate::cluster::{
    self, ConnectError, ConnectOptions, NameError, Purpose, Read, Scan, ScanError, Target,
};
use crate::output::fix::kubectl_patch;
use crate::output::terminal;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Scan(#[from] ScanError),
    #[error(transparent)]
    Save(#[from] save::SaveError),
    #[error(transparent)]
    Record(#[from] saved::RecordError),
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
    #[error(
        "--load is for an HPA, a ScaledObject or a scalable object, and no load changes the count of a {0}"
    )]
    NoLoad(String),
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
    pub(crate) save: Option<PathBuf>,
}

pub(crate) enum Reply {
    One(Box<Explanation>),
    Rows(Box<Report>),
}

enum Asked {
    One {
        type_name: String,
        name: String,
    },
    /// The consumers of these types; with none, of all.
    Rows(Vec<Target>),
}

impl Asked {
    fn new(words: &[String], all_namespaces: bool) -> Result<Self, Error> {
        match cluster::targets(words)?.as_slice() {
            [Target { name: Some(_), .. }] if all_namespaces => Err(Error::OneInAllNamespaces),
            [
                Target {
                    type_name,
                    name: Some(name),
                },
            ] => Ok(Self::One {
                type_name: type_name.clone(),
                name: name.clone(),
            }),
            targets if targets.iter().any(|target| target.name.is_some()) => {
                Err(NameError::Missing.into())
            }
            types => Ok(Self::Rows(types.to_vec())),
        }
    }
}

impl Reply {
    fn one(explanation: Explanation) -> Result<Self, Error> {
        match explanation.is_found || !explanation.problems.is_empty() {
            true => Ok(Self::One(explanation.into())),
            false => Err(Error::NoChain(explanation.subject)),
        }
    }
}

pub(crate) async fn run(question: &Question, settings: &Settings) -> Result<Reply, Error> {
    let reply = answer(question, settings).await?;
    let has_no_count = |subject: &Subject| {
        let kinds = consumers::all()
            .filter(|it| !it.is_horizontal())
            .filter_map(|it| it.kind);
        kinds
            .chain([ApiKind::NODE])
            .any(|it| it.kind == subject.kind)
    };
    match &reply {
        Reply::One(it) if settings.expected.load.is_some() && has_no_count(&it.subject) => {
            Err(Error::NoLoad(it.subject.kind.clone()))
        }
        _ => Ok(reply),
    }
}

async fn answer(question: &Question, settings: &Settings) -> Result<Reply, Error> {
    let asked = Asked::new(&question.words, question.all_namespaces)?;
    if !question.files.is_empty() {
        return dump::run(question, settings);
    }
    question
        .save
        .as_deref()
        .map(save::check_is_free)
        .transpose()?;
    let connection = question.cluster.connect().await?;
    let (targets, purpose) = match asked {
        Asked::One { type_name, name } => (
            vec![Target {
                type_name,
                name: Some(name),
            }],
            Purpose::Answer,
        ),
        Asked::Rows(types) => {
            let discovery = connection.discovery().await.map_err(ScanError::from)?;
            let types = listable(&discovery, &types)?.into_iter();
            (
                types
                    .map(|it| Target {
                        type_name: it.name(),
                        name: None,
                    })
                    .collect(),
                Purpose::States,
            )
        }
    };
    let (all_namespaces, probe) = (question.all_namespaces, question.probe);
    let scan = Scan {
        targets,
        all_namespaces,
        probe,
        purpose,
        save: question.save.is_some(),
        ..Scan::default()
    };
    let Read {
        inventory, objects, ..
    } = scan.run(&connection, &terminal::spinner()).await?;
    if let Some(path) = &question.save {
        let namespace = (!all_namespaces).then(|| connection.namespace.clone());
        let asked = saved::Question {
            words: question.words.clone(),
            namespace,
            subject: inventory.asked.clone(),
        };
        save::write(path, &saved::list(&inventory, objects, asked))?;
        terminal::say(format_args!(
            "saved to {}; `why -f` gives this answer from it",
            path.display()
        ));
    }
    let Some(subject) = &inventory.asked else {
        return Ok(Reply::Rows(
            scan::judged(&inventory, &connection, &settings.expected)
                .finish(settings)
                .into(),
        ));
    };
    let definitions = definitions(&inventory);
    let cx = Context::new(&inventory, &definitions, &settings.expected);
    Reply::one(report::explain(&cx, subject, settings, |fix| {
        kubectl_patch(fix, &connection.route)
    }))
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

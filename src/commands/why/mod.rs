//! `why`: explains one autoscaler, PDB, object, pod or node, of a cluster or of a dump. With no name,
//! it gives the state of every consumer of a type, or of every node.

mod dump;
mod save;

use std::path::PathBuf;

use super::scan;
use crate::analysis::consumers;
use crate::analysis::context::Context;
use crate::analysis::lookup::definitions;
use crate::analysis::model::{
    ApiKind, Discovery, NodeSet, Problem, Report, Resource, Selector, Subject,
};
use crate::analysis::report::{self, Explanation, NodeReport, Settings};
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
    #[error("{0} is no autoscaler, PDB, node, pod or scalable object")]
    NoChain(Subject),
    #[error("name one of {0}, as TYPE/NAME; only autoscalers, PDBs and nodes can be listed")]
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
    #[error("-l chooses among nodes that are not named, as in: why nodes -l POOL-LABEL=NAME")]
    MisplacedSelector,
    #[error("nodes have a list of their own; ask `why nodes`")]
    NodesAmongOthers,
}

pub(crate) struct Question {
    /// They name the object or the types, as they would to kubectl.
    pub(crate) words: Vec<String>,
    /// With none, the cluster is asked.
    pub(crate) files: Vec<PathBuf>,
    pub(crate) cluster: ConnectOptions,
    pub(crate) all_namespaces: bool,
    pub(crate) selector: Option<Selector>,
    pub(crate) probe: bool,
    pub(crate) save: Option<PathBuf>,
}

pub(crate) enum Reply {
    One(Box<Explanation>),
    Rows(Box<Report>),
    Nodes(Box<NodeReport>),
}

enum Asked {
    One {
        type_name: String,
        name: String,
    },
    /// The consumers of these types; with none, of all.
    Rows(Vec<Target>),
    Nodes(NodeSet),
}

impl Asked {
    fn new(
        words: &[String],
        all_namespaces: bool,
        selector: Option<&Selector>,
    ) -> Result<Self, Error> {
        let of_nodes = Discovery {
            resources: vec![ApiKind::NODE.resource()],
            ..Discovery::default()
        };
        let targets = cluster::targets(words)?;
        let is_node =
            |it: &Target| cluster::resolve(&of_nodes, &it.type_name, &terminal::spinner()).is_ok();
        let are_nodes = !targets.is_empty() && targets.iter().all(is_node);
        let names = Vec::from_iter(targets.iter().filter_map(|it| it.name.clone()));
        match targets.as_slice() {
            _ if selector.is_some() && !(are_nodes && names.is_empty()) => {
                Err(Error::MisplacedSelector)
            }
            _ if are_nodes && names.len() != 1 => Ok(Self::Nodes(NodeSet {
                names,
                selector: selector.cloned().unwrap_or_default(),
            })),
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
            .chain([ApiKind::NODE, ApiKind::NODE_POOL, ApiKind::POD])
            .any(|it| it.kind == subject.kind)
    };
    match &reply {
        Reply::One(it) if settings.expected.load.is_some() && has_no_count(&it.subject) => {
            Err(Error::NoLoad(it.subject.kind.clone()))
        }
        Reply::Nodes(_) if settings.expected.load.is_some() => {
            Err(Error::NoLoad(ApiKind::NODE.kind.to_owned()))
        }
        _ => Ok(reply),
    }
}

async fn answer(question: &Question, settings: &Settings) -> Result<Reply, Error> {
    let asked = Asked::new(
        &question.words,
        question.all_namespaces,
        question.selector.as_ref(),
    )?;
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
        Asked::Nodes(NodeSet { names, .. }) => {
            let unnamed = names.is_empty().then_some(None);
            let target = |name| Target {
                type_name: ApiKind::NODE.plural.to_owned(),
                name,
            };
            let names = names.into_iter().map(Some).chain(unnamed);
            (names.map(target).collect(), Purpose::Answer)
        }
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
        selector: question.selector.clone(),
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
            selector: question.selector.as_ref().map(Selector::to_string),
        };
        save::write(path, &saved::list(&inventory, objects, asked))?;
        terminal::say(format_args!(
            "saved to {}; `why -f` gives this answer from it",
            path.display()
        ));
    }
    let command = |fix: &_| kubectl_patch(fix, &connection.route);
    let definitions = definitions(&inventory);
    let cx = || Context::new(&inventory, &definitions, &settings.expected);
    match (&inventory.asked, &inventory.asked_nodes) {
        (Some(subject), _) => Reply::one(report::explain(&cx(), subject, settings, command)),
        (None, Some(nodes)) => Ok(Reply::Nodes(
            report::survey(&cx(), nodes, settings, command).into(),
        )),
        (None, None) => {
            let draft = scan::judged(&inventory, &connection, &settings.expected);
            Ok(Reply::Rows(draft.finish(settings).into()))
        }
    }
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
            false if resource.kind.is_node() => Err(Error::NodesAmongOthers),
            false => Err(Error::NotListable(resource.name())),
        }
    });
    named.collect()
}

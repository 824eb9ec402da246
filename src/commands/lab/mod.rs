//! A cluster to learn on: a sandbox with the example CRDs, a metrics API and a controller.

mod controller;
mod copy;
pub(crate) mod daemon;
pub(crate) mod faults;
mod fixtures;
mod folder;
pub(crate) mod tour;

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::task::JoinSet;

use crate::analysis::model::{LoadFactor, Problem};
use crate::sandbox::{self, Binaries, CONTROLLERS, Kubelet, Metrics, Millicores, Sandbox};
use controller::Controller;

pub(crate) use copy::Copy;
pub(crate) use fixtures::STEADY_LOAD;
pub(crate) use folder::Folder;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Sandbox(#[from] sandbox::Error),
    #[error("a built-in example does not parse: {0}")]
    Example(String),
    #[error("there is no folder for the lab: set HOME, or name one with --dir")]
    NoFolder,
    #[error("{} holds other files, and no lab: name an empty or new folder with --dir", .0.display())]
    NotALab(PathBuf),
    #[error(
        "{} has format version {found}, and this scalecheck reads version {}: \
         run `lab down` with the scalecheck that made it",
        file.display(), folder::FORMAT_VERSION
    )]
    Format { file: PathBuf, found: u32 },
    #[error("{} is not a lab's record: {cause}", file.display())]
    Record {
        file: PathBuf,
        cause: serde_json::Error,
    },
    #[error("no lab is up in {}: start one with `scalecheck lab up`", .0.display())]
    NotUp(PathBuf),
    #[error("this lab has no examples, and so no Shard controller")]
    NoController,
    #[error("another lab is starting in {}", .0.display())]
    Taken(PathBuf),
    #[error("{0}")]
    Dump(Problem),
    #[error("the dump has no node, workload, quota, HPA or PDB to copy")]
    NothingToCopy,
    #[error("a lab is up already in {}: remove it with `scalecheck lab down`, or name another folder with --dir", .0.display())]
    UpAlready(PathBuf),
    /// An error of the lab's own process, as it worded it.
    #[error("{0}")]
    Daemon(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Switch {
    On,
    Off,
}

/// What a lab starts with, beside its node and its metrics API.
pub(crate) enum Contents {
    Examples,
    Empty,
    Copy(Box<Copy>),
}

/// What `lab load` is given.
#[derive(Clone, Copy)]
pub(crate) enum Load {
    Cpu(Millicores),
    /// Of the load that the lab started with.
    Times(LoadFactor),
}

impl FromStr for Load {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let load = text
            .parse()
            .map(Self::Cpu)
            .or(text.parse().map(Self::Times));
        load.map_err(|_| "write an amount of CPU, such as 480m or 1.5, or a multiple, such as 3x")
    }
}

/// It ends when dropped.
struct Lab {
    has_examples: bool,
    /// What the API server refused of a copy.
    refusals: Vec<String>,
    /// The Shard controllers, and the sender whose drop stops them.
    controllers: Option<(watch::Sender<()>, JoinSet<()>)>,
    _kubelet: Kubelet,
    metrics: Metrics,
    sandbox: Sandbox,
}

impl Lab {
    /// Returns once every example has its pods.
    async fn start(binaries: &Binaries, parent: &Path, contents: &Contents) -> Result<Self, Error> {
        let mut sandbox = Sandbox::start(binaries, parent).await?;
        let connection = sandbox.connection().clone();
        let metrics = Metrics::start(&connection).await?;
        metrics.set_load(STEADY_LOAD);
        let has_examples = matches!(contents, Contents::Examples);
        let (kubelet, refusals) = match contents {
            Contents::Copy(copy) => copy.install(&mut sandbox, &metrics).await?,
            Contents::Examples | Contents::Empty => {
                let kubelet = Kubelet::start(&connection).await?;
                if has_examples {
                    fixtures::install_definitions(&connection).await?;
                }
                if binaries.has_controller_manager().await? {
                    sandbox.start_controllers(&CONTROLLERS).await?;
                }
                (kubelet, Vec::new())
            }
        };
        let mut lab = Self {
            has_examples,
            refusals,
            controllers: None,
            _kubelet: kubelet,
            metrics,
            sandbox,
        };
        if has_examples {
            lab.switch_controller(Switch::On).await;
            fixtures::create_objects(&connection).await?;
        }
        Ok(lab)
    }

    /// Once it is off, it writes nothing more: the writes under way are waited for.
    async fn switch_controller(&mut self, switch: Switch) {
        if let Some((stop, running)) = self.controllers.take() {
            drop(stop);
            running.join_all().await;
        }
        if switch == Switch::On {
            let (connection, stop) = (self.sandbox.connection(), watch::Sender::new(()));
            let running = fixtures::EXAMPLES
                .map(|example| Controller::new(connection, &example.group()).run(stop.subscribe()));
            self.controllers = Some((stop, JoinSet::from_iter(running)));
        }
    }
}

/// What `lab load` answers.
pub(crate) fn load_set(load: Load) -> String {
    match load {
        Load::Cpu(cpu) => format!("the pods of each owner now share {cpu} of CPU"),
        Load::Times(factor) => format!("the load is now {factor} that of the start"),
    }
}

/// What `lab controller` answers.
pub(crate) fn controller_switched(switch: Switch) -> &'static str {
    match switch {
        Switch::On => "the Shard controller is on",
        Switch::Off => "the Shard controller is off",
    }
}

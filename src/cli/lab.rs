//! `scalecheck lab`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use super::exit::{CommandResult, Exit, block_on};
use super::flags::SandboxFlags;
use crate::commands::lab::daemon::{self, Order, Started};
use crate::commands::lab::tour::{self, Transcript};
use crate::commands::lab::{self, Contents, Folder, Load, Switch, faults};
use crate::output::terminal;
use crate::sandbox::{Binaries, Tool};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Leave a control plane running, with three example CRDs, their objects and HPAs, or with a copy of a dump
    Up(Setup),
    /// Set the CPU load that the pods of each Shard, or other owner, share, or multiply the load
    Load {
        /// An amount of CPU, such as 480m; the example HPAs want one pod for each 80m. Or a multiple
        /// of the load at the start, such as 3x
        load: Load,
        #[command(flatten)]
        place: Place,
    },
    /// Switch the Shard controller off, to write status by hand, or on again
    Controller {
        switch: Switch,
        #[command(flatten)]
        place: Place,
    },
    /// Take the guided tour of the faults, in a sandbox of its own
    Run {
        /// Also write the transcript to this file
        #[arg(long, value_name = "FILE")]
        save: Option<PathBuf>,
        #[command(flatten)]
        sandbox: SandboxFlags,
    },
    /// Stop the lab and remove its files
    Down {
        #[command(flatten)]
        place: Place,
    },
    /// Run the Shard controller against a sandbox, with the fault that each group is named for
    #[command(hide = true)]
    Operator { kubeconfig: PathBuf },
    #[command(hide = true)]
    Serve {
        #[command(flatten)]
        setup: Setup,
        /// The file in which `lab up` has put a copy
        #[arg(long)]
        copy: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct Setup {
    #[command(flatten)]
    place: Place,
    /// Leave the examples out: only the control plane, a stand-in kubelet and the metrics API
    #[arg(long)]
    empty: bool,
    /// Start with a copy of the nodes, workloads, quotas, HPAs and PDBs in this dump, and with the
    /// real scheduler; - is standard input (repeatable)
    #[arg(long, value_name = "PATH", conflicts_with = "empty")]
    from: Vec<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxFlags,
}

impl Setup {
    fn resolve(self) -> Result<(Folder, Binaries, Contents), lab::Error> {
        let contents = match self.empty {
            _ if !self.from.is_empty() => Contents::Copy(lab::Copy::read(&self.from)?.into()),
            true => Contents::Empty,
            false => Contents::Examples,
        };
        Ok((self.place.folder()?, self.sandbox.binaries(), contents))
    }
}

#[derive(clap::Args)]
struct Place {
    /// The lab's folder [default: scalecheck/lab in the user's state folder]
    #[arg(long, value_name = "DIR", env = "SCALECHECK_LAB")]
    dir: Option<PathBuf>,
}

impl Place {
    fn folder(self) -> Result<Folder, lab::Error> {
        Folder::new(self.dir)
    }
}

pub(super) fn run(args: Args) -> CommandResult {
    block_on(async {
        match args.command {
            Command::Up(setup) => return up(setup).await.inspect_err(|_| fail_the_eval()),
            Command::Load { load, place } => {
                let order = match load {
                    Load::Cpu(cpu) => Order::Load(cpu),
                    Load::Times(factor) => Order::Multiply(factor),
                };
                daemon::order(&place.folder()?, order).await?;
                terminal::print(format!("{}\n", lab::load_set(load)))?;
            }
            Command::Controller { switch, place } => {
                daemon::order(&place.folder()?, Order::Controller(switch)).await?;
                terminal::print(format!("{}\n", lab::controller_switched(switch)))?;
            }
            Command::Run { save, sandbox } => {
                match tour::run(&sandbox.binaries(), Transcript::new(save)?).await {
                    Err(unshown @ tour::Error::NotShown { .. }) => {
                        terminal::complain(unshown);
                        return Ok(Exit::Findings);
                    }
                    outcome => outcome?,
                }
            }
            Command::Down { place } => {
                let folder = place.folder()?;
                match daemon::down(&folder).await? {
                    true => terminal::say("the lab is gone"),
                    false => {
                        terminal::say(format_args!("no lab is up in {}", folder.path().display()))
                    }
                }
            }
            Command::Operator { kubeconfig } => faults::operate(&kubeconfig).await?,
            Command::Serve { setup, copy } => {
                let (folder, binaries, mut contents) = setup.resolve()?;
                if let Some(file) = copy {
                    contents = Contents::Copy(serde_json::from_slice(&std::fs::read(file)?)?);
                }
                daemon::serve(&folder, &binaries, &contents).await;
            }
        }
        Ok(Exit::Clean)
    })
}

/// For a `lab up` that has failed. `eval` of nothing would succeed, and leave kubectl on the user's
/// own cluster. kubectl cannot open this path, and tries no other.
pub(super) fn fail_the_eval() {
    if !std::io::stdout().is_terminal() {
        // The failure itself is reported next.
        let _ = terminal::print("export KUBECONFIG=/dev/null/the-lab-did-not-start\nfalse\n");
    }
}

/// Prints shell commands alone, so that `eval "$(scalecheck lab up)"` works.
async fn up(setup: Setup) -> CommandResult {
    let (folder, mut binaries, contents) = setup.resolve()?;
    let word = |path: &Path| terminal::shell_word(&path.to_string_lossy());
    let point_kubectl = format!("export KUBECONFIG={}\n", word(&folder.kubeconfig()));
    let is_read_by_a_shell = !std::io::stdout().is_terminal();
    // At once, so that kubectl leaves the user's own cluster even if this process is killed.
    if is_read_by_a_shell {
        terminal::print(&point_kubectl)?;
    }
    if matches!(contents, Contents::Copy(_)) {
        binaries = binaries.with_controllers().await?;
    }
    if !binaries.has_controller_manager().await? {
        terminal::warn(
            "these binaries have no kube-controller-manager, so the HPAs will do nothing",
        );
    }
    let kubectl = binaries.tool(Tool::Kubectl).await;
    match (daemon::up(&folder, &binaries, &contents).await?, &contents) {
        (Started::Now(refusals), Contents::Copy(copy)) => {
            terminal::say(format_args!(
                "The lab is up, with a copy of {}. `scalecheck lab load 3x` triples their load, and `scalecheck lab down` removes it.",
                copy.summary()
            ));
            copy.remarks.iter().for_each(terminal::say);
            refusals.iter().for_each(terminal::warn);
        }
        (Started::Now(_), _) => terminal::say(format_args!(
            "The lab is up, under a load of {}. `scalecheck lab down` removes it.",
            lab::STEADY_LOAD
        )),
        (Started::Earlier, _) => terminal::say("The lab is up already, and is left as it is."),
    }
    if !is_read_by_a_shell {
        terminal::say("These lines point kubectl at it:");
        terminal::print(point_kubectl)?;
    }
    match kubectl.as_deref().map(Path::parent) {
        // Last on the path, it stands in only where the user has no kubectl.
        Ok(Some(tools)) => terminal::print(format!("export PATH=\"$PATH\":{}\n", word(tools)))?,
        Ok(None) => {}
        Err(error) => terminal::warn(format_args!("use a kubectl of your own: {error}")),
    }
    Ok(Exit::Clean)
}

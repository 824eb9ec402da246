//! The hidden `sandbox` command. It is outside the compatibility promise.

use std::ffi::OsString;
use std::path::PathBuf;

use super::exit::{CommandResult, Exit, block_on};
use super::flags::SandboxFlags;
use crate::output::terminal;
use crate::sandbox::{self, Pin, Tool, supervisor};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Run a control plane until standard input closes
    Serve {
        /// Where to make its folder [default: the system's temporary folder]
        #[arg(long, value_name = "DIR")]
        under: Option<PathBuf>,
        /// Lead calls on an operator's webhook Service to this port
        #[arg(long, value_name = "PORT")]
        webhook_port: Option<u16>,
        #[command(flatten)]
        sandbox: SandboxFlags,
    },
    /// Print the path of a pinned program, downloading it if need be
    Tool {
        tool: Tool,
        #[command(flatten)]
        sandbox: SandboxFlags,
    },
    /// Print the path of a program of any archive, downloading it if need be
    Fetch {
        program: String,
        /// The file name of a conda-forge package, or the URL of a gzipped tar
        archive: String,
        /// SHA-256 or SHA-512
        checksum: String,
        #[command(flatten)]
        sandbox: SandboxFlags,
    },
    /// Become a program that is killed when its parent ends
    Exec {
        parent: u32,
        program: PathBuf,
        flags: Vec<OsString>,
    },
}

pub(super) fn run(args: Args) -> CommandResult {
    let print = |program: PathBuf| terminal::print(format!("{}\n", program.display()));
    match args.command {
        Command::Serve {
            under,
            webhook_port,
            sandbox,
        } => block_on(async {
            let parent = under.unwrap_or_else(std::env::temp_dir);
            supervisor::run(&sandbox.binaries(), &parent, webhook_port).await?;
            Ok(Exit::Clean)
        }),
        Command::Tool { tool, sandbox } => block_on(async {
            print(sandbox.binaries().tool(tool).await?)?;
            Ok(Exit::Clean)
        }),
        Command::Fetch {
            program,
            archive,
            checksum,
            sandbox,
        } => block_on(async {
            let pin = Pin::of(&program, &archive, &checksum);
            print(sandbox.binaries().program_of(pin, &program).await?)?;
            Ok(Exit::Clean)
        }),
        Command::Exec {
            parent,
            program,
            flags,
        } => Err(sandbox::exec_tied_to_parent(parent, &program, &flags).into()),
    }
}

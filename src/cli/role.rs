//! `scalecheck role`

use super::exit::{CommandResult, Exit, block_on};
use super::flags::OneCluster;
use crate::commands::role;
use crate::output::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The name of the ClusterRole
    #[arg(long, default_value = "scalecheck")]
    name: String,
    /// Add what `scan --probe` needs. A dry run takes the right to really scale
    #[arg(long)]
    probe: bool,
    #[command(flatten)]
    cluster: OneCluster,
}

pub(super) fn run(args: Args) -> CommandResult {
    block_on(async {
        let discovery = args.cluster.options().connect().await?.discovery().await?;
        terminal::print(role::read_role(&discovery, &args.name, args.probe))?;
        Ok(Exit::Clean)
    })
}

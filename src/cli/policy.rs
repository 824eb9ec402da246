//! `scalecheck policy`

use super::exit::{CommandResult, Exit};
use super::flags::Serving;
use crate::commands::policy::{Action, Exemption, Name, Policy};
use crate::output::terminal;

const ONLY_FOR: &str =
    "Catch only what breaks these consumers; hpa, keda and vpa also demand a selector path";

#[derive(clap::Args)]
#[command(mut_arg("consumers", |consumers| consumers.help(ONLY_FOR)))]
pub(super) struct Args {
    /// What the API server does with a faulty CRD
    #[arg(long, default_value = "warn")]
    action: Action,
    #[command(flatten)]
    serving: Serving,
    /// A CRD to leave alone, or '*.GROUP' for all in and below a group (repeatable)
    #[arg(long, value_name = "CRD", value_delimiter = ',')]
    exempt: Vec<Exemption>,
    /// The name of the policy and of its binding
    #[arg(long, default_value = "scalecheck")]
    name: Name,
}

pub(super) fn run(args: Args) -> CommandResult {
    let policy = Policy {
        name: args.name,
        action: args.action,
        consumers: args.serving.consumers,
        exemptions: args.exempt,
    };
    terminal::print(policy.to_yaml())?;
    Ok(Exit::Clean)
}

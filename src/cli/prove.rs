//! `scalecheck prove`

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

use super::exit::{CommandResult, block_on};
use super::flags::{Manifests, OneCluster, Reporting, SandboxFlags, duration};
use crate::cluster::Target;
use crate::commands::prove::{self, Choice, object, operator};
use crate::files::config::{Config, FILE_NAME, Prove, Setting};
use crate::output::terminal;

/// What belongs to `prove PATH...` alone.
const FOR_FILES: [&str; 7] = [
    "paths",
    "filename",
    "helm",
    "kustomize",
    "exclude",
    "kubernetes_version",
    "binaries",
];

#[derive(clap::Args)]
// With files, a cluster's flags would only suggest that the cluster is used.
#[command(mut_group("Access", |group| group.requires("object").conflicts_with_all(FOR_FILES)))]
#[command(mut_arg("context", |context| context.requires("object").conflicts_with_all(FOR_FILES)))]
pub(super) struct Args {
    #[command(flatten)]
    manifests: Manifests,
    #[command(flatten)]
    chosen: Chosen,
    #[command(flatten)]
    sandbox: SandboxFlags,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    operator: Operator,
    #[command(flatten)]
    object: Object,
    #[command(flatten)]
    waits: Waits,
    #[command(flatten)]
    cluster: OneCluster,
}

#[derive(clap::Args)]
#[group(conflicts_with = "object")]
struct Chosen {
    /// Prove only this type, named as for kubectl (repeatable) [default: each that declares /scale]
    #[arg(long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    /// Scale the object in this file, or the one of this [KIND/]NAME in the input (repeatable)
    #[arg(long = "sample", value_name = "FILE|NAME")]
    samples: Vec<PathBuf>,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Your operator, in the sandbox (or [prove] in .scalecheck.toml)")]
#[group(conflicts_with = "object")]
struct Operator {
    /// Run this shell command as the operator, with your own rights, and scale its objects
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    operator: Option<String>,
    /// Run this shell command first, as the sandbox's administrator
    #[arg(long, value_name = "COMMAND", value_parser = NonEmptyStringValueParser::new())]
    setup: Option<String>,
    /// Run the operator as an administrator, even if the input has its Deployment and roles
    #[arg(long)]
    as_admin: bool,
    /// Write what the operator prints here [default: a new temporary file]
    #[arg(long, value_name = "FILE")]
    operator_log: Option<PathBuf>,
    /// The port on which the operator serves its webhooks [default: 9443]
    #[arg(long, value_name = "PORT")]
    webhook_port: Option<NonZeroU16>,
    /// How long the operator may be idle before it connects; compiling does not count [default: 90s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    start_timeout: Option<Duration>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A running operator, on your own cluster")]
#[group(requires = "object", conflicts_with_all = FOR_FILES)]
struct Object {
    /// Scale this object on your own cluster, watch its operator follow, and put it back
    #[arg(long, value_name = "TYPE/NAME")]
    object: Option<Target>,
    /// Also scale it to zero
    #[arg(long)]
    to_zero: bool,
    /// Do not ask before writing
    #[arg(long)]
    yes: bool,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "With either operator")]
struct Waits {
    /// How long the operator may take to follow each change [default: 1m, or 2m with --object]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// How long to watch that nothing puts the count back [default: 2s, or 10s with --object]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    hold: Option<Duration>,
}

impl Waits {
    /// The defaults are in seconds.
    fn or(&self, timeout: u64, hold: u64) -> prove::Waits {
        prove::Waits {
            timeout: self.timeout.unwrap_or(Duration::from_secs(timeout)),
            hold: self.hold.unwrap_or(Duration::from_secs(hold)),
        }
    }
}

pub(super) fn run(args: Args) -> CommandResult {
    let reporter = args.reporting.load(args.manifests.first())?;
    let settings = &reporter.judge.settings;
    if let Some(object) = args.object.object {
        let request = object::Request {
            object,
            cluster: args.cluster.options(),
            to_zero: args.object.to_zero,
            waits: args.waits.or(120, 10),
            is_agreed: args.object.yes,
        };
        return block_on(async { reporter.print(&object::run(&request, settings).await?) });
    }
    let config = &reporter.judge.config;
    let has_input = args.manifests.first().is_some();
    // An input alone asks for a proof of its CRDs, whatever the configuration holds.
    let table = match has_input && args.operator.operator.is_none() {
        true => None,
        false => config.prove()?,
    };
    let input = match &table {
        Some(table) if !has_input => args.manifests.input_of(table, config)?,
        _ => args.manifests.input(config)?,
    };
    let table = table.unwrap_or_default();
    let Chosen { types, samples } = args.chosen;
    let choice = match types.is_empty() && samples.is_empty() && !has_input {
        true => Choice {
            types: table.types.clone(),
            samples: table.samples.clone(),
        },
        false => Choice { types, samples },
    };
    let operator = args.operator.options(args.waits, table, config)?;
    let binaries = args.sandbox.binaries();
    let proof = prove::in_a_sandbox(input, &choice, &binaries, operator.as_ref(), settings);
    block_on(async { reporter.print(&proof.await) })
}

#[derive(Debug, thiserror::Error)]
#[error(
    "these flags need an operator: give --operator COMMAND or --object, or name no input and have `operator` under [prove] in {FILE_NAME}"
)]
struct NoOperator;

impl Operator {
    /// A flag takes the place of its key in the table.
    fn options(
        self,
        waits: Waits,
        table: Prove,
        config: &Config,
    ) -> Result<Option<operator::Options>, NoOperator> {
        let is_silent = self == Self::default() && waits == Waits::default();
        let (command, folder) = match (self.operator, table.operator) {
            (Some(command), _) => (command, PathBuf::from(".")),
            (None, Some(command)) => {
                terminal::say(format_args!("the operator of {FILE_NAME} is: {command}"));
                (command, config.folder.clone())
            }
            (None, None) if is_silent => return Ok(None),
            (None, None) => return Err(NoOperator),
        };
        let of_flag = self.setup.map(|line| (line, PathBuf::from(".")));
        let setup = of_flag.or(table.setup.map(|line| (line, config.folder.clone())));
        let waits = Waits {
            timeout: waits.timeout.or(table.timeout),
            hold: waits.hold.or(table.hold),
        };
        let variables = table.env.into_iter();
        Ok(Some(operator::Options {
            command: operator::Command {
                line: command,
                folder,
            },
            setup: setup.map(|(line, folder)| operator::Command { line, folder }),
            variables: variables
                .map(|(name, Setting(value))| (name, value))
                .collect(),
            as_admin: self.as_admin || table.as_admin,
            waits: waits.or(60, 2),
            start_timeout: (self.start_timeout.or(table.start_timeout))
                .unwrap_or(Duration::from_secs(90)),
            webhook_port: (self.webhook_port.or(table.webhook_port))
                .map_or(operator::WEBHOOK_PORT, NonZeroU16::get),
            log: self.operator_log,
        }))
    }
}

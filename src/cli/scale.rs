//! `scalecheck scale`

use std::error::Error;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;

use super::flags::{OneCluster, duration};
use super::{Exit, Outcome, block_on};
use crate::commands::scale::{Chosen, DryRun, Request, Scaler, Selection};
use crate::output;
use crate::output::terminal;

#[derive(clap::Args)]
pub(super) struct Args {
    /// TYPE/NAME..., or TYPE NAME..., or TYPE with --all or -l
    #[arg(value_name = "TYPE/NAME")]
    targets: Vec<String>,
    /// The new desired count
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true, value_parser = clap::value_parser!(i64).range(0..=i32::MAX.into()))]
    replicas: i64,
    /// Scale only if the desired count is now this
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true, value_parser = clap::value_parser!(i64).range(-1..))]
    current_replicas: Option<i64>,
    /// Scale only if the object has this resource version
    #[arg(long, value_name = "VERSION")]
    resource_version: Option<String>,
    /// Wait this long for the current count to follow, such as 2m; 0 does not wait
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<Duration>,
    /// Every object of the type in the namespace
    #[arg(long, conflicts_with = "selector")]
    all: bool,
    /// The objects with these labels
    #[arg(short = 'l', long, value_parser = |text: &str| super::scan::selector(text).map(|_| text.to_owned()))]
    selector: Option<String>,
    /// The objects in this file or folder; - is standard input (repeatable)
    #[arg(short, long, value_name = "PATH", value_delimiter = ',')]
    filename: Vec<PathBuf>,
    /// The objects of this kustomization
    #[arg(short, long, value_name = "DIR", conflicts_with_all = ["filename", "recursive"])]
    kustomize: Option<PathBuf>,
    /// Look into the subfolders of -f
    #[arg(short = 'R', long)]
    recursive: bool,
    /// Store nothing: with server the write is tried, with client only the CRD is checked
    #[arg(long, value_name = "MODE", num_args = 0..=1, require_equals = true, default_value = "none", default_missing_value = "client")]
    dry_run: DryRun,
    /// Print this in place of the success line
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
    /// Keep managedFields in JSON and YAML
    #[arg(long)]
    show_managed_fields: bool,
    #[command(flatten)]
    cluster: OneCluster,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Name,
    Json,
    Yaml,
}

/// As in kubectl, every failure is 1.
const FAILURE: Exit = Exit::Findings;

pub(super) fn run(args: Args) -> Outcome {
    block_on(scale(&args)).or_else(|error| {
        terminal::complain(error);
        Ok(FAILURE)
    })
}

async fn scale(args: &Args) -> Outcome {
    let options = args.cluster.options();
    let selection = Selection {
        words: args.targets.clone(),
        all: args.all,
        selector: args
            .selector
            .clone()
            .filter(|selector| !selector.is_empty()),
        files: args.filename.clone(),
        recursive: args.recursive,
        kustomize: args.kustomize.clone(),
        namespace: options.namespace.clone(),
    };
    let request = Request {
        replicas: args.replicas,
        current_replicas: args.current_replicas.filter(|&count| count >= 0),
        resource_version: args
            .resource_version
            .clone()
            .filter(|version| !version.is_empty()),
        timeout: args.timeout.filter(|timeout| !timeout.is_zero()),
        dry_run: args.dry_run,
    };
    let connection = options.connect().await?;
    let discovery = connection.discovery().await?;
    let chosen = selection.resolve(&connection, &discovery).await?;
    if chosen.is_empty() {
        return Err("no objects passed to scale".into());
    }
    if request.resource_version.is_some() && chosen.len() > 1 {
        return Err("cannot use --resource-version with multiple resources".into());
    }
    let mut scaler = Scaler::new(&connection, &discovery, &request);
    let (mut exit, mut printed) = (Exit::Clean, false);
    for chosen in &chosen {
        let Ok(chosen) = chosen
            .as_ref()
            .inspect_err(|error| terminal::complain(error))
        else {
            exit = FAILURE;
            continue;
        };
        match scaler.scale(chosen).await {
            Ok(object) => terminal::print(args.result(
                chosen,
                object,
                std::mem::replace(&mut printed, true),
            )?)?,
            Err(error) if error.is_unseen_by_kubectl() => {
                terminal::complain(format_args!("{chosen}: {error}"));
                exit = FAILURE;
            }
            Err(error) => return Err(format!("{chosen}: {error}").into()),
        }
    }
    Ok(exit)
}

impl Args {
    fn result(
        &self,
        chosen: &Chosen,
        mut object: Value,
        follows_another: bool,
    ) -> Result<String, Box<dyn Error>> {
        if let Some(fields) = object.as_object_mut() {
            // The members of a list of built-in objects do not say what they are.
            fields
                .entry("apiVersion")
                .or_insert(chosen.resource.api_version().into());
            fields
                .entry("kind")
                .or_insert(chosen.key.kind.kind.as_str().into());
        }
        if let Some(metadata) = object
            .get_mut("metadata")
            .and_then(Value::as_object_mut)
            .filter(|_| !self.show_managed_fields)
        {
            metadata.remove("managedFields");
        }
        let name = terminal::plain(&chosen.to_string()).into_owned();
        Ok(match (self.output, self.dry_run) {
            (Some(Format::Name), _) => format!("{name}\n"),
            (Some(Format::Json), _) => output::json(&object),
            (Some(Format::Yaml), _) => format!(
                "{}{}",
                if follows_another { "---\n" } else { "" },
                serde_saphyr::to_string(&object)?
            ),
            (None, DryRun::None) => format!("{name} scaled\n"),
            (None, DryRun::Client) => format!("{name} scaled (dry run)\n"),
            (None, DryRun::Server) => format!("{name} scaled (server dry run)\n"),
        })
    }
}

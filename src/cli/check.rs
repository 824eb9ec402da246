//! `scalecheck check`

use std::path::PathBuf;

use super::exit::Outcome;
use super::flags::{Manifests, Reporting};
use crate::commands::check;
use crate::files::Input;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    manifests: Manifests,
    /// Render every chart and top kustomization that is found, with your helm and kustomize
    #[arg(long)]
    render: bool,
    /// The namespace of the release, for a chart that is rendered
    #[arg(short, long)]
    namespace: Option<String>,
    /// CRDs that are kept elsewhere: autoscalers are held against them, and they are not judged (repeatable)
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

pub(super) fn run(args: Args) -> Outcome {
    let reporter = args.reporting.load(args.manifests.first())?;
    let (config, namespace) = (&reporter.judge.config, args.namespace.as_deref());
    let of_config = config.crds.iter().map(|path| config.folder.join(path));
    let input = Input {
        render: args.render.then(|| args.manifests.release(namespace)),
        crds: of_config.chain(args.crds).collect(),
        ..args.manifests.input_in(namespace, config)?
    };
    reporter.print(&check::run(&input, &reporter.judge.settings))
}

//! `scalecheck why`

use context::Context;

use super::flags::{Judging, OneCluster};
use super::{Outcome, block_on};
use crate::analysis::model::ObjectKey;
use crate::analysis::{context, diagnose};
use crate::cluster::{self, Scan};
use crate::output::{self, terminal};

#[derive(clap::Args)]
pub(super) struct Args {
    /// An HPA, ScaledObject, VPA, PDB or scalable object
    #[arg(value_name = "TYPE/NAME", required = true, num_args = 1..=2)]
    target: Vec<String>,
    /// Also try dry-run writes through /scale
    #[arg(long)]
    probe: bool,
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    cluster: OneCluster,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub(super) fn run(args: Args) -> Outcome {
    let judge = args.judging.load(None)?;
    let targets = cluster::targets(&args.target)?;
    let [
        cluster::Target {
            name: Some(name), ..
        },
    ] = targets.as_slice()
    else {
        return Err(ONE_OBJECT.into());
    };
    let name = name.clone();
    block_on(async {
        let connection = args.cluster.options().connect().await?;
        let scan = Scan {
            targets,
            probe: args.probe,
            explains: true,
            ..Scan::default()
        };
        let inventory = scan.run(&connection, &terminal::spinner()).await?;
        let cluster = inventory.cluster.as_ref();
        let resource = cluster
            .and_then(|cluster| {
                cluster
                    .discovery
                    .preferred(cluster.focus.as_ref()?.kinds.as_ref()?.first()?)
            })
            .ok_or(ONE_OBJECT)?;
        let subject = ObjectKey {
            kind: resource.kind.clone(),
            namespace: resource.namespaced.then_some(connection.namespace),
            name,
        };
        let definitions = context::definitions(&inventory);
        let cx = Context::new(&inventory, &definitions, &judge.settings.expected);
        let mut report = cx.report();
        judge.settings.apply(&mut report);
        let explanation = diagnose::explain(&cx, report, &subject);
        if explanation.is_empty() && explanation.problems.is_empty() {
            return Err(format!(
                "{} is no autoscaler, PDB or scalable object",
                subject.subject()
            )
            .into());
        }
        let result = match args.output {
            Format::Text => explanation.text(judge.style),
            Format::Json => output::json(&explanation),
        };
        let exit = judge.conclude(&result, &explanation.findings, &explanation.problems)?;
        // A type with no /scale has no finding of its own, and does not scale all the same.
        let fails = explanation.is_broken()
            && judge.style.threshold != crate::analysis::model::Threshold::Never;
        Ok(if fails {
            exit.max(super::Exit::Findings)
        } else {
            exit
        })
    })
}

const ONE_OBJECT: &str = "name one object, as TYPE/NAME";

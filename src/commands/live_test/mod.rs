//! `prove --object`: tests a running operator on the user's own cluster.

mod run;
mod target;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::analysis::consumers;
use crate::analysis::model::{
    Capability, Discovery, Evidence, Finding, Inventory, Meta, NotChecked, Party, Problem, Report,
    RuleId, Severity, Verdict,
};
use crate::analysis::rules::{self, Settings};
use crate::cluster::{self, ApiError, ConnectError, ConnectOptions, NameError, Scan, ScanError};
use crate::commands::prove::steps::{Step, Steps};
use crate::output::terminal;
use crate::sandbox::{self, Signals};
use run::{Failure, LiveTest, Stop};
use target::Target;

pub(crate) use run::Plan;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Scan(#[from] ScanError),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Signals(#[from] sandbox::Error),
    #[error("--object takes TYPE/NAME, such as shards/demo")]
    NoName,
    #[error("{0} is no custom resource with a scale subresource")]
    NotScalable(String),
    #[error(
        "{autoscaler} drives {object}, and would fight the test: use an object that no autoscaler drives"
    )]
    Driven { autoscaler: String, object: String },
    #[error("cannot tell whether an autoscaler drives it, so nothing was written: {0}")]
    MaybeDriven(String),
    #[error("{0} has no count that could be raised and put back: set one first")]
    NoCount(String),
    #[error("{object} wants {desired} and has {current}: wait until it has settled")]
    Unsettled {
        object: String,
        desired: i64,
        current: i64,
    },
    #[error("nothing was written; answer y, or pass --yes")]
    Declined,
    #[error("someone else has changed the count")]
    Overtaken,
    #[error("interrupted")]
    Interrupted,
    #[error("the count was not restored: {reason}. To restore it: {command}")]
    NotRestored { reason: String, command: String },
}

impl Error {
    /// Whether the server may have stored a write although this came back.
    fn leaves_a_write_in_doubt(&self) -> bool {
        !matches!(self, Self::Api(error) if error.code().is_some_and(|code| code < 500))
    }
}

pub(crate) struct Request<'a> {
    pub(crate) object: &'a cluster::Target,
    pub(crate) options: &'a ConnectOptions,
    pub(crate) plan: Plan,
    /// Whether the user has agreed beforehand.
    pub(crate) agreed: bool,
}

/// The report of a scan of the object, with the steps of the live test. An error means that
/// nothing was written.
pub(crate) async fn prove(request: &Request<'_>, settings: &Settings) -> Result<Report, Error> {
    let name = request.object.name.as_ref().ok_or(Error::NoName)?;
    let connection = request.options.connect().await?;
    let scan = Scan {
        targets: vec![request.object.clone()],
        ..Scan::default()
    };
    let progress = terminal::spinner();
    let inventory = scan.run(&connection, &progress).await;
    progress.finish_and_clear();
    let inventory = inventory?;
    let mut report = rules::judge(&inventory, settings);

    let no_discovery = Discovery::default();
    let discovery = inventory
        .cluster
        .as_ref()
        .map_or(&no_discovery, |facts| &facts.discovery);
    let resource = cluster::resolve(discovery, &request.object.type_name)?;
    if !resource.has_scale || resource.kind.is_built_in() {
        return Err(Error::NotScalable(resource.name()));
    }
    let mut metas = inventory.objects.iter().map(|object| &object.meta);
    let meta = metas.find(|meta| meta.kind == resource.kind && meta.name == *name);
    let crd = resource.name();
    let row = report
        .types
        .iter_mut()
        .find(|row| row.crd == crd && row.version == resource.version);
    let (Some(meta), Some(row)) = (meta, row) else {
        if report.problems.is_empty() {
            report.problems.push(Problem::new(format!(
                "{crd}/{name} could not be read, so nothing was written"
            )));
        }
        return Ok(report);
    };
    if !matches!(row.verdict, Verdict::Ok | Verdict::Nosel) {
        let mut steps = Steps::default();
        steps.not_run(
            Step::ScaleUp,
            format!("the type is {}, so nothing was written", row.verdict),
        );
        row.steps = steps.0;
        return Ok(report);
    }

    let paths = row.paths.clone();
    let target = Target {
        connection: &connection,
        options: request.options,
        resource,
        meta,
        paths,
    };
    refuse_if_driven(&inventory, discovery, &target)?;
    let first = target.look().await?;
    let original = first.desired.filter(|&count| count < i32::MAX.into());
    let original = original.ok_or_else(|| Error::NoCount(target.to_string()))?;
    // The current count would seem to follow without the operator doing a thing.
    if first.current > original {
        return Err(Error::Unsettled {
            object: target.to_string(),
            desired: original,
            current: first.current,
        });
    }
    let first_pods = pods_to_watch(&target, &first).await;
    let unwatched = |reason| {
        report
            .not_checked
            .push(NotChecked::new("whether pods follow", reason))
    };
    let first_pods = first_pods.map_err(unwatched).ok();
    ask(request, &target, original).await?;

    let mut live_test = LiveTest::new(
        &target,
        request.plan,
        Signals::take_over()?,
        original,
        first_pods,
    );
    let stop = live_test.run().await.err();
    let unrestored = live_test.restore().await.err();
    row.steps = live_test.steps.0;
    match stop {
        Some(Stop::Failure(failure)) => {
            let mut finding = finding(&failure, meta, request.plan)
                .of_crd(&crd)
                .of_version(&resource.version);
            finding.command = unrestored.is_some().then(|| target.scale_command(original));
            report.findings.push(finding);
        }
        Some(Stop::Failed(error)) => report
            .problems
            .push(Problem::new(format!("cannot prove {target}: {error}"))),
        None => {}
    }
    report.problems.extend(unrestored.map(Problem::new));
    Ok(report)
}

fn refuse_if_driven(
    inventory: &Inventory,
    discovery: &Discovery,
    target: &Target<'_>,
) -> Result<(), Error> {
    let meta = target.meta;
    let mut horizontal = inventory
        .autoscalers
        .iter()
        .filter(|autoscaler| autoscaler.is_horizontal());
    if let Some(autoscaler) =
        horizontal.find(|it| it.target.names(meta) && it.meta.namespace == meta.namespace)
    {
        return Err(Error::Driven {
            autoscaler: autoscaler.meta.to_string(),
            object: target.to_string(),
        });
    }
    let (Some(facts), Some(namespace)) = (&inventory.cluster, &meta.namespace) else {
        return Ok(());
    };
    let mut served =
        consumers::horizontal_kinds().filter(|kind| discovery.preferred(kind).is_some());
    served
        .try_for_each(|kind| facts.covers(&kind, Some(namespace), None))
        .map_err(Error::MaybeDriven)
}

/// The pods that the selector matches now. The error is why pods cannot show anything.
async fn pods_to_watch(target: &Target<'_>, first: &target::State) -> Result<usize, String> {
    match target.pods(&first.selector).await {
        Ok(Some(pods @ 1..)) => Ok(pods),
        // Replicas are not always pods.
        Ok(Some(0)) => Err("the selector matched no pod at the start".to_owned()),
        Ok(None) => Err("the object has no selector".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

async fn ask(request: &Request<'_>, target: &Target<'_>, original: i64) -> Result<(), Error> {
    let connection = target.connection;
    let place = target
        .meta
        .namespace
        .as_ref()
        .map(|name| format!(" in the namespace {name}"));
    let zero = if request.plan.to_zero {
        ", then to 0,"
    } else {
        ""
    };
    terminal::say(format_args!(
        "This writes to the cluster of the context {} ({}).",
        connection.context, connection.server
    ));
    terminal::say(format_args!(
        "It scales {target}{} from {original} to {}{zero} and back to {original}.",
        place.unwrap_or_default(),
        original + 1
    ));
    terminal::say(
        "Restoring is a scale-down: the operator may delete a pod, a machine or a volume.",
    );
    if request.plan.to_zero {
        terminal::say("At 0, the operator may delete all of them.");
    }
    if request.agreed {
        return Ok(());
    }
    terminal::say("Go on? [y/N]");
    let answer = BufReader::new(tokio::io::stdin()).lines().next_line().await;
    match answer
        .ok()
        .flatten()
        .unwrap_or_default()
        .trim()
        .to_lowercase()
        .as_str()
    {
        "y" | "yes" => Ok(()),
        _ => Err(Error::Declined),
    }
}

fn finding(failure: &Failure, object: &Meta, plan: Plan) -> Finding {
    let finding = Finding::new(
        RuleId::OperatorNotFollowing,
        Severity::Error,
        object,
        failure.to_string(),
    );
    let finding = finding.known_by(Evidence::Write).fix_by(Party::Author);
    let everyone = consumers::needing(Capability::Write);
    let if_slow = format!(
        "if it needs more than {} s, raise --timeout",
        plan.timeout.as_secs_f64()
    );
    match failure {
        Failure::Reverted { wrote: 0, .. } => finding
            .effect("it cannot be scaled to zero, by hand or by KEDA")
            .help("a controller that writes the object drops a zero under omitempty, and the default comes back; make the field a pointer (*int32) or an Option")
            .breaks(consumers::needing(Capability::Zero)),
        Failure::Reverted { .. } => finding
            .effect("kubectl scale prints \"scaled\" and is undone; an autoscaler fights the other writer")
            .help("leave the count to whoever scales: the operator should not write it, and a GitOps tool should ignore it")
            .breaks(everyone),
        Failure::CountBehind { .. } => finding
            .effect("either nothing is scaled, or the current count does not say so")
            .help(format!("see that the operator runs and writes the current count, zero included; {if_slow}"))
            .breaks(everyone),
        Failure::PodsBehind { .. } => finding
            .effect("the current count does not describe the pods that an HPA measures")
            .help(format!("count the pods, and do not copy the desired count; {if_slow}"))
            .breaks(everyone),
    }
}

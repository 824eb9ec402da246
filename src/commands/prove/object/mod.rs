//! `prove --object`: tests a running operator on the user's own cluster.

mod error;
mod run;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::Waits;
use super::follow::Follower;
use super::runner::{Runner, StepResult};
use super::target::Target;
use crate::analysis::consumers;
use crate::analysis::model::{
    Autoscaler, Inventory, LiveTest, Meta, NotChecked, Problem, Report, Step, Verdict,
};
use crate::analysis::report::Settings;
use crate::cluster::{self, ConnectOptions, Scan};
use crate::commands::scan;
use crate::output::terminal;
use crate::sandbox::take_over_signals;
use error::Error;
use run::Run;

pub(crate) struct Request {
    pub(crate) object: cluster::Target,
    pub(crate) cluster: ConnectOptions,
    pub(crate) to_zero: bool,
    pub(crate) waits: Waits,
    /// Whether the user has agreed beforehand.
    pub(crate) is_agreed: bool,
}

/// The report of a scan of the object, with what the test saw. An error means that nothing was
/// written.
pub(crate) async fn run(request: &Request, settings: &Settings) -> Result<Report, Error> {
    let name = request.object.name.as_ref().ok_or(Error::NoName)?;
    let connection = &request.cluster.connect().await?;
    let scan = Scan {
        targets: vec![request.object.clone()],
        ..Scan::default()
    };
    let read = scan.run(connection, &terminal::spinner()).await?;
    let mut inventory = read.inventory;
    let resource = read.types.into_iter().next().ok_or(Error::NoName)?;
    let (crd, version) = (resource.name(), &resource.version);
    if !resource.has_scale || resource.kind.is_built_in() {
        return Err(Error::NotScalable(crd));
    }

    let judge = |inventory: &Inventory| {
        scan::judged(inventory, connection, &settings.expected).finish(settings)
    };
    let scanned = judge(&inventory);
    let row = (scanned.types.iter()).find(|row| row.crd == crd && row.version == *version);
    let mut metas = inventory.objects.iter().map(|object| &object.meta);
    let meta = metas.find(|meta| meta.kind == resource.kind && meta.name == *name);
    let (Some(meta), Some(row)) = (meta, row) else {
        if scanned.problems.is_empty() {
            let problem = format!("{crd}/{name} could not be read, so nothing was written");
            inventory.problems.push(Problem::new(problem));
        }
        return Ok(judge(&inventory));
    };

    let mut test = LiveTest::new(meta.clone(), &crd, None, version);
    let mut runner = Runner::default();
    if row.verdict <= Verdict::Nosel {
        let (key, mut paths) = (meta.key(), row.paths.clone());
        if row.verdict == Verdict::Nosel {
            // The scan has said why no selector comes through.
            paths.selector = None;
        }
        let target = Target {
            connection,
            resource,
            key,
            paths,
        };
        refuse_if_driven(&inventory, meta, &target)?;
        runner = scale_and_watch(request, target, &mut test, &mut inventory).await?;
    } else {
        let reason = format!("the type is {}, so nothing was written", row.verdict);
        runner.record(Step::ScaleUp, StepResult::not_run(reason));
    }
    (test.steps, test.failures) = (runner.steps, runner.failures);
    test.timeout = request.waits.timeout;
    inventory.live_tests.push(test);
    Ok(judge(&inventory))
}

/// Gives the steps that were taken, and puts what could not be done into `inventory`.
async fn scale_and_watch(
    request: &Request,
    target: Target<'_>,
    test: &mut LiveTest,
    inventory: &mut Inventory,
) -> Result<Runner, Error> {
    let discovery = inventory.cluster.as_ref().map(|it| it.discovery.clone());
    let (discovery, object) = (discovery.unwrap_or_default(), target.to_string());
    let mut follower = Follower::new(target, &discovery, request.waits.timeout);
    let (first, why_no_pods) = match follower.look().await {
        // Replicas are not always pods.
        Ok(first) => (first, "the object owns no pod, and selects none".to_owned()),
        Err(error) => {
            follower.do_without_pods();
            (follower.look().await?, error.to_string())
        }
    };
    let Some(desired) = first.desired.filter(|&count| count < i32::MAX.into()) else {
        return Err(Error::NoCount(object));
    };
    // The current count would seem to follow without the operator doing a thing.
    if let Some(current) = first.current.filter(|&current| current > desired) {
        return Err(Error::Unsettled {
            object,
            desired,
            current,
        });
    }
    ask(request, &follower.target, desired).await?;

    let mut run = Run {
        runner: Runner::default(),
        follower,
        signals: take_over_signals()?,
        hold: request.waits.hold,
        original: desired,
        ours: Vec::new(),
        resting: None,
    };
    let scaled = run.scale(&first, request.to_zero).await;
    for error in scaled.err().into_iter().chain(run.restore().await.err()) {
        inventory.problems.push(match &error {
            Error::NotRestored { command, .. } => {
                test.restore = Some(command.clone());
                Problem::new(error)
            }
            _ => Problem::new(format!("cannot prove {object}: {error}")),
        });
    }
    if !run.follower.check.has_pods() {
        let gap = NotChecked::new("whether pods follow", why_no_pods);
        inventory.not_checked.push(gap);
    }
    Ok(run.runner)
}

fn refuse_if_driven(inventory: &Inventory, meta: &Meta, target: &Target<'_>) -> Result<(), Error> {
    let drives_it = |it: &Autoscaler| {
        it.is_horizontal() && it.target.names(meta) && it.meta.namespace == meta.namespace
    };
    if let Some(autoscaler) = inventory.autoscalers.iter().find(|it| drives_it(it)) {
        let (autoscaler, object) = (autoscaler.meta.to_string(), target.to_string());
        return Err(Error::Driven { autoscaler, object });
    }
    let (Some(facts), Some(namespace)) = (&inventory.cluster, &meta.namespace) else {
        return Ok(());
    };
    consumers::horizontal_kinds()
        .try_for_each(|kind| facts.covers(&kind, Some(namespace), None))
        .map_err(|unread| Error::MaybeDriven(unread.to_string()))
}

async fn ask(request: &Request, target: &Target<'_>, original: i64) -> Result<(), Error> {
    let (context, server) = (&target.connection.context, &target.connection.server);
    let place = match &target.key.namespace {
        Some(namespace) => format!(" in the namespace {namespace}"),
        None => String::new(),
    };
    let (raised, zero) = (
        original + 1,
        if request.to_zero { ", then to 0," } else { "" },
    );
    let warnings = [
        &format!("This writes to the cluster of the context {context} ({server})."),
        &format!(
            "It scales {target}{place} from {original} to {raised}{zero} and back to {original}."
        ),
        "Restoring is a scale-down: the operator may delete a pod, a machine or a volume.",
    ];
    warnings.into_iter().for_each(terminal::say);
    if request.to_zero {
        terminal::say("At 0, the operator may delete all of them.");
    }
    if request.is_agreed {
        return Ok(());
    }
    terminal::say("Go on? [y/N]");
    match BufReader::new(tokio::io::stdin()).lines().next_line().await {
        Ok(Some(answer)) if ["y", "yes"].contains(&&*answer.trim().to_lowercase()) => Ok(()),
        _ => Err(Error::Declined),
    }
}

//! `prove --object`: tests a running operator on the user's own cluster.

mod error;
mod run;
mod target;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::scan;
use crate::analysis::consumers;
use crate::analysis::model::{
    Inventory, LiveTest, NotChecked, Problem, Report, Step, Steps, Verdict,
};
use crate::analysis::report::Settings;
use crate::cluster::{self, ConnectOptions, Scan};
use crate::output::terminal;
use crate::sandbox::Signals;
use error::Error;
use run::{Run, Stop};
use target::Target;

pub(crate) use run::Plan;

pub(crate) struct Request<'a> {
    pub(crate) object: &'a cluster::Target,
    pub(crate) options: &'a ConnectOptions,
    pub(crate) plan: Plan,
    /// Whether the user has agreed beforehand.
    pub(crate) agreed: bool,
}

/// The report of a scan of the object, with what the test saw. An error means that nothing was
/// written.
pub(crate) async fn run(request: &Request<'_>, settings: &Settings) -> Result<Report, Error> {
    let name = request.object.name.as_ref().ok_or(Error::NoName)?;
    let connection = request.options.connect().await?;
    let scan = Scan {
        targets: vec![request.object.clone()],
        ..Scan::default()
    };
    let (mut inventory, named) = scan.run_on_one(&connection, &terminal::spinner()).await?;
    if !named.has_scale || named.kind.is_built_in() {
        return Err(Error::NotScalable(named.name()));
    }

    let judge =
        |inventory: &Inventory| scan::judged(inventory, &connection, settings).finish(settings);
    let scanned = judge(&inventory);
    let crd = named.name();
    let row = scanned
        .types
        .iter()
        .find(|row| row.crd == crd && row.version == named.version);
    let mut metas = inventory.objects.iter().map(|object| &object.meta);
    let meta = metas.find(|meta| meta.kind == named.kind && meta.name == *name);
    let (Some(meta), Some(row)) = (meta, row) else {
        if scanned.problems.is_empty() {
            let problem = format!("{crd}/{name} could not be read, so nothing was written");
            inventory.problems.push(Problem::new(problem));
        }
        return Ok(judge(&inventory));
    };

    let mut test = LiveTest {
        object: meta.clone(),
        crd,
        version: named.version.clone(),
        steps: Steps::default(),
        failure: None,
        timeout: request.plan.timeout,
        restore: None,
    };
    if row.verdict <= Verdict::Nosel {
        let target = Target {
            connection: &connection,

            resource: &named,
            meta: &meta.clone(),
            paths: row.paths.clone(),
        };
        refuse_if_driven(&inventory, &target)?;
        scale_and_watch(request, &target, &mut test, &mut inventory).await?;
    } else {
        let reason = format!("the type is {}, so nothing was written", row.verdict);
        test.steps.not_run(Step::ScaleUp, reason);
    }
    inventory.live_tests.push(test);
    Ok(judge(&inventory))
}

/// Puts what the operator did into `test`, and what could not be done into `inventory`.
async fn scale_and_watch(
    request: &Request<'_>,
    target: &Target<'_>,
    test: &mut LiveTest,
    inventory: &mut Inventory,
) -> Result<(), Error> {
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
    let first_pods = pods_to_watch(target, &first).await;
    if let Err(reason) = &first_pods {
        inventory
            .not_checked
            .push(NotChecked::new("whether pods follow", reason));
    }
    ask(request, target, original).await?;

    let signals = Signals::take_over()?;
    let mut run = Run::new(target, request.plan, signals, original, first_pods.ok());
    match run.run().await {
        Ok(()) => {}
        Err(Stop::NotFollowing(failure)) => test.failure = Some(failure),
        Err(Stop::Failed(error)) => inventory
            .problems
            .push(Problem::new(format!("cannot prove {target}: {error}"))),
    }
    if let Err(unrestored) = run.restore().await {
        test.restore = Some(target.scale_command(original));
        inventory.problems.push(Problem::new(unrestored));
    }
    test.steps = run.steps;
    Ok(())
}

fn refuse_if_driven(inventory: &Inventory, target: &Target<'_>) -> Result<(), Error> {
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
    if let Some(reason) = consumers::horizontal_kinds().find_map(|kind| facts.discovery.gap(&kind))
    {
        return Err(Error::MaybeDriven(reason.reason));
    }
    let mut served =
        consumers::horizontal_kinds().filter(|kind| facts.discovery.preferred(kind).is_some());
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

//! `prove --object`: tests a running operator on the user's own cluster.

mod error;
mod run;

use tokio::io::{AsyncBufReadExt, BufReader};

use super::follow::{Follower, Pace, Target};
use super::scan;
use crate::analysis::consumers;
use crate::analysis::model::{
    Discovery, Inventory, LiveTest, Meta, NotChecked, PerPath, Problem, Report, Step, Steps,
    Verdict,
};
use crate::analysis::report::Settings;
use crate::cluster::{self, ConnectOptions, Scan};
use crate::output::terminal;
use crate::sandbox::take_over_signals;
use error::Error;
use run::Run;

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
    let cluster::Read {
        mut inventory,
        types,
        ..
    } = scan.run(&connection, &terminal::spinner()).await?;
    let named = types.into_iter().next().ok_or(Error::NoName)?;
    if !named.has_scale || named.kind.is_built_in() {
        return Err(Error::NotScalable(named.name()));
    }

    let judge = |inventory: &Inventory| {
        scan::judged(inventory, &connection, &settings.expected).finish(settings)
    };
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
        crd_at: None,
        version: named.version.clone(),
        steps: Steps::default(),
        failures: Vec::new(),
        timeout: request.plan.timeout,
        restore: None,
    };
    if row.verdict <= Verdict::Nosel {
        let target = Target {
            connection: &connection,

            resource: &named,
            key: meta.key(),
            paths: PerPath {
                // The scan has said why no selector comes through.
                selector: row
                    .paths
                    .selector
                    .clone()
                    .filter(|_| row.verdict == Verdict::Ok),
                ..row.paths.clone()
            },
        };
        refuse_if_driven(&inventory, meta, &target)?;
        let discovery = inventory
            .cluster
            .as_ref()
            .map(|facts| facts.discovery.clone())
            .unwrap_or_default();
        scale_and_watch(request, &target, &discovery, &mut test, &mut inventory).await?;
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
    discovery: &Discovery,
    test: &mut LiveTest,
    inventory: &mut Inventory,
) -> Result<(), Error> {
    let mut follower = Follower::new(target.clone(), discovery, Pace::Poll);
    let (first, unlisted) = match follower.look().await {
        Ok(first) => (first, None),
        Err(error) => {
            follower.do_without_pods();
            (follower.look().await?, Some(error.to_string()))
        }
    };
    let original = first.desired.filter(|&count| count < i32::MAX.into());
    let original = original.ok_or_else(|| Error::NoCount(target.to_string()))?;
    // The current count would seem to follow without the operator doing a thing.
    if let Some(current) = first.current.filter(|&current| current > original) {
        return Err(Error::Unsettled {
            object: target.to_string(),
            desired: original,
            current,
        });
    }
    ask(request, target, original).await?;

    let signals = take_over_signals()?;
    let mut run = Run::new(follower, request.plan, signals, original);
    let unproved = |error| Problem::new(format!("cannot prove {target}: {error}"));
    inventory
        .problems
        .extend(run.run(&first).await.err().map(unproved));
    match run.restore().await {
        Ok(()) => inventory
            .problems
            .extend(run.follow_back().await.err().map(unproved)),
        Err(unrestored) => {
            test.restore = Some(run.restore_command());
            inventory.problems.push(Problem::new(unrestored));
        }
    }
    if !run.has_seen_pods() {
        // Replicas are not always pods.
        let reason =
            unlisted.unwrap_or_else(|| "the object owns no pod, and selects none".to_owned());
        inventory
            .not_checked
            .push(NotChecked::new("whether pods follow", reason));
    }
    (test.steps, test.failures) = (run.steps, run.failures);
    Ok(())
}

fn refuse_if_driven(inventory: &Inventory, meta: &Meta, target: &Target<'_>) -> Result<(), Error> {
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
    consumers::horizontal_kinds()
        .try_for_each(|kind| facts.covers(&kind, Some(namespace), None))
        .map_err(|unread| Error::MaybeDriven(unread.to_string()))
}

async fn ask(request: &Request<'_>, target: &Target<'_>, original: i64) -> Result<(), Error> {
    let connection = target.connection;
    let place = target
        .key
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

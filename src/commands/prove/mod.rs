//! Asks a real API server and a real HPA what reading a definition can only predict.

mod autoscale;
mod judge;
mod test_crd;

mod round_trip;
mod sample;
pub(super) mod steps;
pub(super) mod test_object;
mod trial;

use futures_util::{StreamExt, stream};
use serde_json::Value;

use crate::analysis::decode;
use crate::analysis::model::{Crd, Dialect, Inventory, Report};
use crate::cluster::Connection;
use crate::files::{self, Sources, WholeDocument};
use crate::output::terminal;
use crate::sandbox::{self, CRDS, Metrics, Needed, Sandbox, Source};
use test_object::{Opinion, Refusal, opinion};
use trial::{Subject, Trial};

/// Most of a trial is waiting: the API server holds each create for 2 s on a new CRD.
const TRIALS_AT_ONCE: usize = 24;

/// A CRD that declares scale, with the objects of its kind that the input has.
struct Candidate<'a> {
    crd: &'a Crd,
    document: &'a Value,
    samples: Vec<&'a WholeDocument>,
}

impl<'a> Candidate<'a> {
    fn new(crd: &'a Crd, documents: &'a [WholeDocument]) -> Self {
        let own = documents.iter().find(|document| document.at == crd.meta.at);
        let mut samples: Vec<_> = documents
            .iter()
            .filter(|document| document.of.kind == crd.kind)
            .collect();
        // Those beside the CRD come first: another copy of it may have another schema.
        samples.sort_by_key(|sample| {
            let origin = &crd.meta.origin;
            (
                !sample.origin.shares_file(origin),
                !sample.origin.meets(origin),
            )
        });
        Self {
            crd,
            document: own.map_or(&Value::Null, |own| &own.json),
            samples,
        }
    }

    fn why_not_installable(&self) -> Option<&'static str> {
        match self.crd.dialect {
            Dialect::Composite => {
                Some("only Crossplane can make a CRD of it; prove that CRD instead")
            }
            Dialect::V1beta1 => {
                Some("no API server since Kubernetes 1.22 takes apiextensions.k8s.io/v1beta1")
            }
            Dialect::V1 if self.document.is_null() => {
                Some("it is inside another object; prove it by itself")
            }
            Dialect::V1 => None,
        }
    }

    fn samples_of(&self, version: &str) -> Vec<&WholeDocument> {
        self.samples
            .iter()
            .copied()
            .filter(|sample| sample.of.version == version)
            .collect()
    }
}

/// What came of one served version.
enum Outcome {
    /// The API server refuses the whole CRD.
    Refused(Refusal),
    /// With the reason.
    Unproved(String),
    Tried(Box<Trial>),
}

/// Tries every served version that scales, and puts what was observed into `report`, which holds
/// what `check` made of the same `inventory`, read from `sources`.
pub(crate) async fn definitions(
    report: &mut Report,
    inventory: &Inventory,
    sources: &Sources,
    source: &Source,
) {
    let crds: Vec<_> = inventory
        .crds
        .iter()
        .filter(|crd| crd.means_to_scale())
        .collect();
    // What cannot be read is in the report already.
    let (documents, _) = files::whole_documents(sources, |of| {
        decode::is_definition(of) || crds.iter().any(|crd| crd.kind == of.kind)
    });
    let candidates: Vec<_> = crds
        .iter()
        .map(|crd| Candidate::new(crd, &documents))
        .collect();
    let versions = candidates.iter().flat_map(|candidate| {
        let versions = candidate
            .crd
            .served()
            .filter(|version| version.scale.is_some());
        versions.map(move |version| (candidate, version))
    });
    let mut subjects = Vec::new();
    for ((candidate, version), id) in versions.zip(1..) {
        let subject = Subject {
            candidate,
            version,
            id,
        };
        match candidate.why_not_installable() {
            Some(reason) => judge::amend(
                report,
                inventory,
                &subject,
                Outcome::Unproved(reason.to_owned()),
            ),
            None => subjects.push(subject),
        }
    }
    if !subjects.is_empty() {
        match run(&subjects, source).await {
            Ok(outcomes) => {
                for (subject, outcome) in subjects.iter().zip(outcomes) {
                    judge::amend(report, inventory, subject, outcome);
                }
            }
            Err(error) => judge::abandon(report, &error),
        }
    }
    report.settle();
}

/// One outcome for each subject.
async fn run(subjects: &[Subject<'_>], source: &Source) -> Result<Vec<Outcome>, sandbox::Error> {
    let has_hpa = source.has_controller_manager().await?;
    terminal::say("starting a control plane");
    let mut sandbox = Sandbox::start(source, &std::env::temp_dir()).await?;
    let connection = &sandbox.connection().clone();
    let metrics = &Metrics::start(connection).await?;

    let version: Value = connection
        .get("/version")
        .await
        .needed_to("tell its version")?;
    let version = version["gitVersion"]
        .as_str()
        .unwrap_or("of unknown version");
    terminal::say(format_args!(
        "writing through /scale on Kubernetes {version}"
    ));
    let of_one_crd = subjects.chunk_by(|a, b| std::ptr::eq(a.candidate, b.candidate));
    let outcomes = stream::iter(of_one_crd).map(|versions| try_paths(connection, versions));
    let mut outcomes = outcomes.buffered(TRIALS_AT_ONCE).concat().await;

    if has_hpa {
        terminal::say("attaching HPAs");
        // Only now: a running HPA controller takes 30 s to learn of a new CRD.
        sandbox
            .start_controllers(&["horizontalpodautoscaling"])
            .await?;
    }
    let hpas = stream::iter(subjects.iter().zip(&mut outcomes));
    let hpas = hpas.for_each_concurrent(TRIALS_AT_ONCE, |(subject, outcome)| async move {
        match outcome {
            Outcome::Tried(trial) if has_hpa => subject.try_hpa(trial, connection, metrics).await,
            Outcome::Tried(trial) => trial.skip_hpa("the binaries have no kube-controller-manager"),
            _ => {}
        }
    });
    tokio::select! {
        () = hpas => {}
        ended = sandbox.keep_checking() => ended?,
    }
    Ok(outcomes)
}

/// `versions` are those of one CRD.
async fn try_paths(connection: &Connection, versions: &[Subject<'_>]) -> Vec<Outcome> {
    let accepted = match versions.first() {
        Some(subject) => would_accept(connection, subject.candidate.document).await,
        None => return Vec::new(),
    };
    let accepted = &accepted;
    let outcomes = versions.iter().map(|subject| async move {
        match accepted {
            Ok(Ok(_)) => match subject.try_paths(connection).await {
                Ok(trial) => Outcome::Tried(Box::new(trial)),
                Err(error) => Outcome::Unproved(error.to_string()),
            },
            Ok(Err(refusal)) => Outcome::Refused(refusal.clone()),
            Err(error) => Outcome::Unproved(error.to_string()),
        }
    });
    futures_util::future::join_all(outcomes).await
}

/// The server judges the CRD whole and under its own name, in a dry run.
async fn would_accept(
    connection: &Connection,
    document: &Value,
) -> Result<Opinion<Value>, sandbox::Error> {
    let answer = connection
        .create(
            &format!("{CRDS}?dryRun=All"),
            &test_crd::self_contained(document),
        )
        .await;
    opinion(answer, "judge the CRD")
}

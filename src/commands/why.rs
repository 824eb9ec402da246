//! `why`: explains one autoscaler, PDB or object of a cluster.

use super::scan;
use crate::analysis::context::{Context, definitions};
use crate::analysis::diagnose::{self, Explanation};
use crate::analysis::model::{ObjectKey, Subject};
use crate::analysis::report::{self, Settings};
use crate::cluster::{self, ConnectError, ConnectOptions, NameError, Scan, ScanError, Target};
use crate::output::terminal;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Scan(#[from] ScanError),
    #[error("{0} is no autoscaler, PDB or scalable object")]
    NoChain(Subject),
}

/// `words` name the object, as they would to kubectl.
pub(crate) async fn run(
    words: &[String],
    probe: bool,
    cluster: &ConnectOptions,
    settings: &Settings,
) -> Result<Explanation, Error> {
    let targets = cluster::targets(words)?;
    let [
        Target {
            name: Some(name), ..
        },
    ] = targets.as_slice()
    else {
        return Err(NameError::Missing.into());
    };
    let name = name.clone();
    let connection = cluster.connect().await?;
    let scan = Scan {
        targets,
        probe,
        explains: true,
        ..Scan::default()
    };
    let (inventory, resource) = scan.run_on_one(&connection, &terminal::spinner()).await?;
    let subject = ObjectKey {
        kind: resource.kind,
        namespace: resource.namespaced.then(|| connection.namespace.clone()),
        name,
    };

    let definitions = definitions(&inventory);
    let cx = Context::new(&inventory, &definitions, &settings.expected);
    let report = scan::with_patches(report::judge_in(&cx), &connection).finish(settings);
    let explanation = diagnose::explain(&cx, report, &subject);
    if explanation.is_empty() && explanation.problems.is_empty() {
        return Err(Error::NoChain(subject.subject()));
    }
    Ok(explanation)
}

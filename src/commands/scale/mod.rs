//! Scaling that is verified: it succeeds only when the count is stored where the type declares it.

mod preflight;
mod printing;
mod request;
mod scaler;
mod select;
mod wait;

pub(crate) use printing::{Printed, Printing};
pub(crate) use request::{DryRun, Request};
pub(crate) use select::Selection;

use crate::cluster::{ApiError, ConnectError, ConnectOptions};
use crate::output::terminal;
use request::ScaleError;
use scaler::Scaler;
use select::SelectError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Select(#[from] SelectError),
    #[error("no objects passed to scale")]
    NoObjects,
    #[error("cannot use --resource-version with multiple resources")]
    OneVersionForMany,
    #[error("{object}: {cause}")]
    Scale { object: String, cause: ScaleError },
    #[error(transparent)]
    Yaml(#[from] serde_saphyr::ser::Error),
    #[error(transparent)]
    Output(#[from] terminal::OutputError),
}

/// Scales and prints each object in turn, and says whether all were scaled. An error stops it
/// where it would stop kubectl.
pub(crate) async fn run(
    cluster: &ConnectOptions,
    selection: &Selection,
    request: &Request,
    printing: Printing,
) -> Result<bool, Error> {
    let connection = cluster.connect().await?;
    let discovery = connection.discovery().await?;
    let chosen = selection.resolve(&connection, &discovery).await?;
    if chosen.is_empty() {
        return Err(Error::NoObjects);
    }
    if request.resource_version.is_some() && chosen.len() > 1 {
        return Err(Error::OneVersionForMany);
    }

    let mut scaler = Scaler::new(&connection, &discovery, request);
    let mut scaled = 0;
    for found in &chosen {
        let Ok(chosen) = found.as_ref().map_err(terminal::complain) else {
            continue;
        };
        match scaler.scale(chosen).await {
            Ok(object) => {
                terminal::print(printing.text(chosen, object, request.dry_run, scaled > 0)?)?;
                scaled += 1;
            }
            Err(cause) if cause.is_unseen_by_kubectl() => {
                terminal::complain(format_args!("{chosen}: {cause}"))
            }
            Err(cause) => {
                let object = chosen.to_string();
                return Err(Error::Scale { object, cause });
            }
        }
    }
    Ok(scaled == chosen.len())
}

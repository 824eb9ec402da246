//! Requests that put things into a sandbox, and waits until they show.

use std::time::Duration;

use serde_json::Value;

use super::error::{Error, Needed};
use crate::cluster::wait::{self, Look};
use crate::cluster::{ApiError, Connection};

/// What is waited for takes a second or two on an idle machine.
pub(crate) const WAIT_DEADLINE: Duration = Duration::from_secs(120);
pub(crate) const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// Reads `path` until the server gives an object that passes `test`.
pub(crate) async fn wait_for(
    connection: &Connection,
    what: &str,
    path: &str,
    test: impl Fn(&Value) -> bool,
) -> Result<Value, Error> {
    let look = async || match connection.get(path).await {
        Ok(object) if test(&object) => Ok(Look::Met(object)),
        Ok(_) | Err(ApiError::Status { .. }) => Ok(Look::NotYet(())),
        Err(error) => Err(error).needed_to(format!("show {what}")),
    };
    match wait::until(WAIT_DEADLINE, look).await? {
        Look::Met(object) => Ok(object),
        Look::NotYet(()) => Err(Error::TimedOut(what.to_owned())),
    }
}

/// Creates a CRD in a group of its own, and waits until it is served.
pub(crate) async fn install_crd(
    connection: &Connection,
    what: &str,
    crd: &Value,
) -> Result<(), Error> {
    (connection.create(CRDS, crd).await).needed_to(format!("install {what}"))?;
    wait_until_served(connection, crd).await
}

/// Controllers and kubectl find types through discovery, which lags behind Established.
pub(crate) async fn wait_until_served(connection: &Connection, crd: &Value) -> Result<(), Error> {
    let spec = &crd["spec"];
    let versions = spec["versions"].as_array().into_iter().flatten();
    for version in versions.filter(|version| version["served"] == true) {
        let (group, name) = (spec["group"].as_str(), version["name"].as_str());
        let path = format!("/apis/{}/{}", group.unwrap_or(""), name.unwrap_or(""));
        wait_for(connection, &path, &path, |_| true).await?;
    }
    Ok(())
}

//! Scales one object, and reads the count back.

use serde_json::{Value, json};

use super::preflight::{CountPaths, Preflight};
use super::request::{Chosen, DryRun, Request, ScaleError};
use super::wait;
use crate::analysis::decode::{self, Node};
use crate::analysis::model::{Discovery, FieldPath, Origin, ScaleState};
use crate::cluster::{ApiError, Connection, ScaleClient};
use crate::output::terminal;

/// How often a write with a precondition is tried, each time after checking that again.
const MOST_TRIES: u32 = 5;

pub(crate) struct Scaler<'a> {
    connection: &'a Connection,
    discovery: &'a Discovery,
    request: &'a Request,
    preflight: Preflight<'a>,
}

impl<'a> Scaler<'a> {
    pub(crate) fn new(
        connection: &'a Connection,
        discovery: &'a Discovery,
        request: &'a Request,
    ) -> Self {
        Self {
            connection,
            discovery,
            request,
            preflight: Preflight::new(connection, discovery),
        }
    }

    /// Scales one object, and returns it as it then stands.
    pub(crate) async fn scale(&mut self, chosen: &Chosen) -> Result<Value, ScaleError> {
        let request = self.request;
        let guarded = request.current_replicas.is_some() || request.resource_version.is_some();
        // With a precondition kubectl goes through the preferred version, whichever was named.
        let mut through = chosen.clone();
        if guarded && let Some(preferred) = self.discovery.preferred(&chosen.key.kind) {
            through.resource = preferred.clone();
        }
        let paths = self.preflight.check(&through, request).await?;
        let (connection, sent) = (self.connection, request.replicas);
        if request.dry_run != DryRun::Client {
            let is_dry = request.dry_run == DryRun::Server;
            let client = through.scale_client(connection).dry_run(is_dry);
            let reply = match guarded {
                true => self.replace(&client).await?,
                false => client.write(sent).await.map_err(write_failure)?,
            };
            if reply.desired != sent {
                let held = reply.desired.to_string();
                return Err(ScaleError::NotStored { sent, held });
            }
        }
        self.preflight.warn_of_autoscalers(chosen, sent).await;
        warn_of_owner(chosen);
        let expected = || with_count(chosen.object.clone(), paths.spec.as_ref(), sent);
        if request.dry_run != DryRun::None {
            return Ok(expected());
        }
        let stored = self.read_back(&through, &paths).await?;
        let Some(timeout) = request.timeout else {
            return Ok(stored.unwrap_or_else(expected));
        };
        wait::until_current(connection, &through, &paths, sent, timeout).await?;
        let now = connection.get(&through.address()).await;
        Ok(now.unwrap_or_else(|_| chosen.object.clone()))
    }

    /// Writes if the preconditions hold, and checks them again after a conflict.
    async fn replace(&self, client: &ScaleClient<'_>) -> Result<ScaleState, ScaleError> {
        let mut tries = 0;
        loop {
            let scale = client.read().await?;
            let (count, version) = (
                self.request.current_replicas,
                &self.request.resource_version,
            );
            require("replicas", count, scale.state().desired)?;
            require(
                "resource version",
                version.clone(),
                scale.resource_version(),
            )?;
            tries += 1;
            match client.replace(scale, self.request.replicas).await {
                Err(error) if error.code() == Some(409) && tries < MOST_TRIES => {}
                outcome => return outcome.map_err(write_failure),
            }
        }
    }

    /// The reply to a write of 0 looks the same whether or not it was kept, so only the object
    /// can tell. `None` if it may not be read.
    async fn read_back(
        &self,
        chosen: &Chosen,
        paths: &CountPaths,
    ) -> Result<Option<Value>, ScaleError> {
        let sent = self.request.replicas;
        let object: Value = match self.connection.get(&chosen.address()).await {
            Ok(object) => object,
            Err(error) => {
                terminal::warn(format_args!(
                    "{chosen}: could not read the object back, so only the server's reply \
                     confirms the count: {error}"
                ));
                return Ok(None);
            }
        };
        let Some(path) = &paths.spec else {
            return Ok(Some(object));
        };
        match object.at(&path.segments()).and_then(Node::integer) {
            None => {
                let held = format!("nothing at {path}");
                return Err(ScaleError::NotStored { sent, held });
            }
            Some(count) if count != sent && self.request.timeout.is_none() => {
                let writer = wait::writer(&object, paths);
                terminal::warn(format_args!(
                    "{chosen}: the count was stored, and at once changed to {count} by {writer}"
                ));
            }
            _ => {}
        }
        Ok(Some(object))
    }
}

fn require<T: PartialEq + ToString>(
    what: &'static str,
    expected: Option<T>,
    actual: T,
) -> Result<(), ScaleError> {
    match expected {
        Some(expected) if expected != actual => Err(ScaleError::Precondition {
            what,
            expected: expected.to_string(),
            actual: actual.to_string(),
        }),
        _ => Ok(()),
    }
}

/// A controller keeps what it owns at the count that it works out itself.
fn warn_of_owner(chosen: &Chosen) {
    let meta = decode::meta(&chosen.object, chosen.key.kind.clone(), &Origin::Cluster);
    if let Some(owner) = meta.and_then(|meta| meta.owner) {
        terminal::warn(format_args!(
            "{chosen} is controlled by {owner}, whose controller is likely to put the count back; \
             change the count in {owner}"
        ));
    }
}

fn write_failure(error: ApiError) -> ScaleError {
    match error {
        ApiError::Timeout { .. }
        | ApiError::Transport { .. }
        | ApiError::Status { code: 504, .. } => ScaleError::Unsure(error),
        _ => ScaleError::Api(error),
    }
}

fn with_count(mut object: Value, path: Option<&FieldPath>, count: i64) -> Value {
    let mut here = path.and(Some(&mut object));
    for key in path.map(FieldPath::segments).unwrap_or_default() {
        here = here.and_then(|here| Some(here.as_object_mut()?.entry(key).or_insert(json!({}))));
    }
    if let Some(field) = here {
        *field = count.into();
    }
    object
}

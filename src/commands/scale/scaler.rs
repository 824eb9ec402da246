//! Scales one object, and reads the count back.

use serde_json::{Value, json};

use super::preflight::{Known, Preflight};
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
        let resource = self
            .discovery
            .preferred(&chosen.key.kind)
            .filter(|_| guarded)
            .unwrap_or(&chosen.resource);
        let through = Chosen {
            resource: resource.clone(),
            ..chosen.clone()
        };
        let known = self.preflight.check(&through, request).await?;
        if request.dry_run != DryRun::Client {
            let client = through
                .scale_client(self.connection)
                .dry_run(request.dry_run == DryRun::Server);
            let reply = if guarded {
                self.replace(&client).await?
            } else {
                client
                    .write(request.replicas)
                    .await
                    .map_err(write_failure)?
            };
            let held = reply.desired;
            if held != request.replicas {
                return Err(ScaleError::NotStored {
                    sent: request.replicas,
                    held: held.to_string(),
                });
            }
        }
        self.preflight
            .warn_of_autoscalers(chosen, request.replicas)
            .await;
        warn_of_owner(chosen);
        if request.dry_run != DryRun::None {
            return Ok(with_count(
                chosen.object.clone(),
                known.spec.as_ref(),
                request.replicas,
            ));
        }
        let stored = self.read_back(&through, &known).await?;
        match request.timeout {
            Some(timeout) => {
                wait::until_current(self.connection, &through, &known, request.replicas, timeout)
                    .await?
            }
            None => {
                return Ok(stored.unwrap_or_else(|| {
                    with_count(chosen.object.clone(), known.spec.as_ref(), request.replicas)
                }));
            }
        }
        Ok(self
            .connection
            .get(&through.address())
            .await
            .unwrap_or_else(|_| chosen.object.clone()))
    }

    /// Writes if the preconditions hold, and checks them again after a conflict.
    async fn replace(&self, client: &ScaleClient<'_>) -> Result<ScaleState, ScaleError> {
        let mut tries = 0;
        loop {
            let scale = client.read().await?;
            let expectations = [
                (
                    "replicas",
                    self.request.current_replicas.map(|count| count.to_string()),
                    scale.state().desired.to_string(),
                ),
                (
                    "resource version",
                    self.request.resource_version.clone(),
                    scale.resource_version(),
                ),
            ];
            for (what, expected, actual) in expectations {
                if let Some(expected) = expected.filter(|expected| *expected != actual) {
                    return Err(ScaleError::Precondition {
                        what,
                        expected,
                        actual,
                    });
                }
            }

            tries += 1;
            match client.replace(scale, self.request.replicas).await {
                Err(error) if error.code() == Some(409) && tries < MOST_TRIES => {}
                outcome => return outcome.map_err(write_failure),
            }
        }
    }

    /// The reply to a write of 0 looks the same whether or not it was kept, so only the object
    /// can tell. `None` if it may not be read.
    async fn read_back(&self, chosen: &Chosen, known: &Known) -> Result<Option<Value>, ScaleError> {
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
        match known
            .spec
            .as_ref()
            .map(|path| (path, object.at(&path.segments()).and_then(Node::integer)))
        {
            Some((path, None)) => {
                return Err(ScaleError::NotStored {
                    sent,
                    held: format!("nothing at {path}"),
                });
            }
            Some((_, Some(count))) if count != sent && self.request.timeout.is_none() => {
                let writer = wait::writer(&object, known);
                terminal::warn(format_args!(
                    "{chosen}: the count was stored, and at once changed to {count} by {writer}"
                ));
            }
            _ => {}
        }
        Ok(Some(object))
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
    let mut here = Some(&mut object).filter(|_| path.is_some());
    for key in path.map(FieldPath::segments).unwrap_or_default() {
        here = here.and_then(|here| Some(here.as_object_mut()?.entry(key).or_insert(json!({}))));
    }
    if let Some(field) = here {
        *field = count.into();
    }
    object
}

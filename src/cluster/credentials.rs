//! A client that signs in again when the server no longer takes what a credential plugin gave.

use std::time::Duration;

use kube::{Client, Config};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::connect::describe;

/// A plugin may ask a person, or a paid service, so one that has just run is not run again.
const FRESH: Duration = Duration::from_secs(5);

pub(super) struct Session {
    config: Config,
    /// How long a plugin may take.
    patience: Duration,
    /// With the time of its making. Requests wait here while a new one is made.
    current: Mutex<(Client, Instant)>,
}

/// Making a client runs the credential plugin, and blocks until it ends.
async fn client(config: Config, patience: Duration) -> Result<Client, String> {
    match tokio::time::timeout(
        patience,
        tokio::task::spawn_blocking(|| super::client::new(config)),
    )
    .await
    {
        Ok(Ok(made)) => made.map_err(|error| describe(&error)),
        Ok(Err(error)) => Err(describe(&error)),
        Err(_) => Err(format!(
            "the credential plugin gave no answer within {patience:?}"
        )),
    }
}

impl Session {
    /// The error says why there are no credentials.
    pub(super) async fn start(mut config: Config, patience: Duration) -> Result<Self, String> {
        // The library would retry writes too, and for many minutes.
        config.default_retry = false;
        let first = client(config.clone(), patience).await?;
        Ok(Self {
            config,
            patience,
            current: Mutex::new((first, Instant::now())),
        })
    }

    pub(super) async fn client(&self) -> Client {
        self.current.lock().await.0.clone()
    }

    /// After a 401 for a request sent at `sent`. Tells whether there are newer credentials to try.
    pub(super) async fn renew(&self, sent: Instant) -> bool {
        let user = &self.config.auth_info;
        let can_change =
            user.exec.is_some() || user.auth_provider.is_some() || user.token_file.is_some();
        let (current, made) = &mut *self.current.lock().await;
        if can_change && *made <= sent && made.elapsed() >= FRESH {
            if let Ok(new) = client(self.config.clone(), self.patience).await {
                *current = new;
            }
            *made = Instant::now();
        }
        *made > sent
    }
}

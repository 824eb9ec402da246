//! A client that signs in again when the server no longer takes what a credential plugin gave.

use std::sync::Once;
use std::time::Duration;

use kube::config::AuthInfo;
use kube::{Client, Config};
use secrecy::ExposeSecret;
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::client::{self, Proxy};
use super::connect::describe;
use super::plugin;

/// A plugin may ask a person, or a paid service, so one that has just run is not run again.
const FRESH: Duration = Duration::from_secs(5);

const BAD_TOKEN: &str = "the token holds a line break or another control character";

pub(super) struct Session {
    config: Config,
    proxy: Option<Proxy>,
    /// How long a plugin may take.
    patience: Duration,
    /// With the time of its making. Requests wait here while a new one is made.
    current: Mutex<(Client, Instant)>,
}

/// A token that was pasted or saved with its line end is the token without it. A file that has one
/// is read again only after a 401.
fn trim_token(user: &mut AuthInfo) {
    let of_file = || std::fs::read_to_string(user.token_file.as_ref()?).ok();
    let token = user.token.as_ref().map(|it| it.expose_secret().to_owned());
    if let Some(token) = token.or_else(of_file).filter(|it| it.trim() != it) {
        user.token = Some(token.trim().into());
    }
}

/// The client library panics on a token that is not fit for a header, and a plugin's token cannot
/// be seen before that. The panic ends only its own thread, and is reported as [`BAD_TOKEN`].
fn hush_panic_on_bad_token() {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let file = panic.location().map_or("", |at| at.file());
            if !file.ends_with("add_authorization.rs") {
                report(panic);
            }
        }));
    });
}

/// Making a client runs the credential plugin, and blocks until it ends.
async fn client(
    mut config: Config,
    proxy: Option<Proxy>,
    patience: Duration,
) -> Result<Client, String> {
    trim_token(&mut config.auth_info);
    hush_panic_on_bad_token();
    let making = tokio::task::spawn_blocking(move || client::new(&config, proxy.as_ref()));
    match tokio::time::timeout(patience, making).await {
        Ok(Ok(made)) => made
            .inspect_err(plugin::pass_on_complaint)
            .map_err(|error| describe(&error)),
        Ok(Err(error)) if error.is_panic() => Err(BAD_TOKEN.to_owned()),
        Ok(Err(error)) => Err(describe(&error)),
        Err(_) => Err(format!(
            "the credential plugin gave no answer within {patience:?}"
        )),
    }
}

impl Session {
    /// The error says why there are no credentials.
    pub(super) async fn start(
        config: Config,
        proxy: Option<Proxy>,
        patience: Duration,
    ) -> Result<Self, String> {
        let first = client(config.clone(), proxy.clone(), patience).await?;
        Ok(Self {
            config,
            proxy,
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
            if let Ok(new) = client(self.config.clone(), self.proxy.clone(), self.patience).await {
                *current = new;
            }
            *made = Instant::now();
        }
        *made > sent
    }
}

//! The Secret from which the operator's pod gets its certificate.
//!
//! Some operators make their own, write it there, and wait for the kubelet to mount it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, Instant};

use k8s_openapi::ByteString;
use serde::Deserialize;
use serde_json::Value;

use super::Error;
use super::account::is_named_as_an_operator;
use super::diagnosis::Diagnosis;
use super::plan::name;
use crate::analysis::decode::Node;
use crate::analysis::model::{GroupKind, Listing, Resource};
use crate::cluster::{Changes, Connection};
use crate::files::WholeDocument;
use crate::sandbox::{Sandbox, WebhookServer};

const RESYNC: Duration = Duration::from_secs(5);

/// The `data` of a Secret.
type Files = BTreeMap<String, ByteString>;

pub(super) struct CertificateVolume<'a> {
    secret: &'a str,
    mount_path: &'a str,
}

impl<'a> CertificateVolume<'a> {
    /// Of several, that of the webhooks.
    pub(super) fn find(objects: &[&'a WholeDocument]) -> Option<Self> {
        let operators = objects
            .iter()
            .filter(|it| it.of.kind.is_scalable_workload() && is_named_as_an_operator(it));
        let pods = operators.map(|it| &it.json["spec"]["template"]["spec"]);
        let all = Vec::from_iter(pods.flat_map(Self::all_in));
        let is_called = |it: &Self, word| it.secret.contains(word) || it.mount_path.contains(word);
        (all.into_iter())
            .filter(|it| is_called(it, "cert") || is_called(it, "tls"))
            .min_by_key(|it| (!is_called(it, "webhook"), is_called(it, "metrics")))
    }

    fn all_in(pod: &'a Value) -> impl Iterator<Item = Self> {
        let containers = pod.items_at(&["containers"]).into_iter();
        let mounts = containers.flat_map(|it| it.items_at(&["volumeMounts"]));
        let whole = mounts.filter(|it| it.get("subPath").is_none());
        whole.filter_map(move |mount| {
            let mut volumes = pod.items_at(&["volumes"]).into_iter();
            let volume = volumes.find(|it| it["name"] == mount["name"])?;
            Some(Self {
                secret: volume.text_at(&["secret", "secretName"])?,
                mount_path: mount["mountPath"].as_str()?,
            })
        })
    }

    /// Where it can be mounted here too. That folder has to be made, so only one below `/tmp` is.
    pub(super) fn mount_point(&self) -> Option<&'a Path> {
        let path = Path::new(self.mount_path);
        let mut below = path.strip_prefix("/tmp").ok()?.components().peekable();
        let is_below = below.peek().is_some() && below.all(|it| matches!(it, Component::Normal(_)));
        is_below.then_some(path)
    }

    /// For an operator that has filled it, and then does not start.
    pub(super) fn diagnosis(&self) -> Diagnosis {
        Diagnosis::OwnCertificate {
            secret: self.secret.to_owned(),
            mount_path: self.mount_path.to_owned(),
        }
    }
}

/// Puts a certificate that the operator writes in the place of the sandbox's.
pub(super) struct OwnCertificate<'a> {
    secret: &'a str,
    connection: Connection,
    folder: PathBuf,
    /// What the Secret held before the start, in each namespace that has one of its name.
    given: Vec<Files>,
    pub(super) written_at: Cell<Option<Instant>>,
}

impl<'a> OwnCertificate<'a> {
    /// For before the operator starts.
    pub(super) async fn expect(
        volume: &CertificateVolume<'a>,
        sandbox: &Sandbox,
    ) -> Result<Self, Error> {
        let mut own = Self {
            secret: volume.secret,
            connection: sandbox.connection().apart(),
            folder: WebhookServer::folder(sandbox),
            given: Vec::new(),
            written_at: Cell::default(),
        };
        let decode = |it: &Value| (name(it) == volume.secret).then(|| files_of(it))?;
        own.given = own.connection.list(&secrets(), &[], decode).await?.items;
        Ok(own)
    }

    /// Ends only with an error.
    pub(super) async fn keep_mounting(&self) -> Result<(), Error> {
        let secret = self.secret.to_owned();
        let changes = Changes::among(&self.connection, [secrets()], move |it| name(it) == secret);
        let mut seen = self.given.clone();
        loop {
            changes.next(RESYNC).await;
            if !changes.has_listed_all() {
                continue;
            }
            let now = changes.latest(&secrets());
            let now = Vec::from_iter(now.iter().filter_map(|it| files_of(it)));
            if let Some(files) = now.iter().find(|it| !it.is_empty() && !seen.contains(it)) {
                WebhookServer::replace_certificate(&self.folder, files)?;
                self.written_at.set(Some(Instant::now()));
            }
            seen = now;
        }
    }
}

fn files_of(secret: &Value) -> Option<Files> {
    Files::deserialize(&secret["data"]).ok()
}

fn secrets() -> Listing {
    let kind = GroupKind::new("", "Secret");
    Listing::all(Resource::namespaced(kind, "v1", "secrets"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_below_tmp_is_made_for_a_mount() {
        for (mount_path, is_made) in [
            ("/tmp/k8s-webhook-server/serving-certs/", true),
            ("/tmp/", false),
            ("/tmp/../etc/certs", false),
            ("/tmpfs/certs", false),
            ("/certs", false),
            ("tmp/certs", false),
        ] {
            let secret = "cert";
            let volume = CertificateVolume { secret, mount_path };
            assert_eq!(volume.mount_point().is_some(), is_made, "{mount_path}");
        }
    }
}

//! A real control plane on loopback: etcd, kube-apiserver, kube-controller-manager and kube-scheduler.
//!
//! A [`Sandbox`] does not start the servers itself. It starts this program again as a
//! [`supervisor`], which owns the servers and their folder and removes both when its standard
//! input closes. The kernel closes that pipe however the parent ends.

mod archive;
mod audit;
mod binaries;
mod cache;
mod calls;
mod checksums;
mod credentials;
mod error;
mod folder;
mod gateway;
#[cfg_attr(windows, path = "no_group.rs")]
mod group;
mod handle;
mod home;
mod in_a_pod;
mod kubelet;
mod loads;
mod log;
mod metrics;
mod operator;
mod pins;
mod platform;
pub(crate) mod pods;
mod process;
#[cfg(unix)]
mod process_tree;
mod protocol;
mod servers;
mod setup;
pub(crate) mod supervisor;
mod webhook_server;

pub(crate) use audit::{Progress, Request, RequestMark, Requests};
pub(crate) use binaries::{Binaries, Tool};
pub(crate) use cache::DownloadProgress;
pub(crate) use calls::{Callee, CalleeKind, Calls, Listening};
pub(crate) use credentials::token;
pub(crate) use error::{Error, Needed, failed_to};
pub(crate) use folder::sweep;
pub(crate) use handle::{CONTROLLERS, Sandbox};
pub(crate) use home::own_kubeconfig_in;
pub(crate) use in_a_pod::InAPod;
pub(crate) use kubelet::{Kubelet, NewPods};
pub(crate) use loads::{CopiedLoad, LOAD_LABEL, Measure};
pub(crate) use log::{Log, Mark};
pub(crate) use metrics::Metrics;
pub(crate) use operator::{Invocation, Operator};
pub(crate) use pins::{Pin, Release};
pub(crate) use pods::Millicores;
pub(crate) use process::exec_tied_to_parent;
pub(crate) use setup::{CRDS, WAIT_DEADLINE, install_crd, wait_for, wait_until_served};
pub(crate) use webhook_server::WebhookServer;

use crate::os::{Ending, Signals};

/// For a process that has to clean up before it ends.
pub(crate) fn take_over_signals() -> Result<Signals, Error> {
    Signals::listen(Ending::Any).map_err(failed_to("listen for signals"))
}

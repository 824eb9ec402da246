//! A real control plane on loopback: etcd, kube-apiserver and kube-controller-manager.
//!
//! A [`Sandbox`] does not start the servers itself. It starts this program again as a
//! [`supervisor`], which owns the servers and their folder and removes both when its standard
//! input closes. The kernel closes that pipe however the parent ends.

mod archive;
mod binaries;
mod cache;
mod checksums;
mod credentials;
mod error;
mod folder;
mod handle;
mod metrics;
mod pins;
pub(crate) mod pods;
mod process;
mod protocol;
mod servers;
mod setup;
mod signals;
pub(crate) mod supervisor;

pub(crate) use binaries::{Binaries, Tool};
pub(crate) use cache::DownloadProgress;
pub(crate) use credentials::token;
pub(crate) use error::{Error, Needed, failed_to};
pub(crate) use folder::sweep;
pub(crate) use handle::Sandbox;
pub(crate) use metrics::Metrics;
pub(crate) use pins::{Pin, Release};
pub(crate) use pods::Millicores;
pub(crate) use process::exec_tied_to_parent;
pub(crate) use setup::{CRDS, WAIT_DEADLINE, install_crd, wait_for};
pub(crate) use signals::Signals;

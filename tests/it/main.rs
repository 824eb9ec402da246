//! The built binary, on files and on a real control plane. One test program, so that the
//! tests share one control plane.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    unreachable_pub
)]

mod lab;
mod policy;
mod prove;
mod sandbox;
mod support;
mod watch;

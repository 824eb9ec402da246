//! The built binary, on files and on a real control plane. One test program, so that the
//! tests share one control plane.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    unreachable_pub
)]

mod cases;
mod check;
mod config;
mod connect;
mod corpus;
mod diff;
mod fix;
mod formats;
mod habits;
mod headroom;
mod ignore_files;
mod init;
mod inputs;
mod install_script;
mod lab;
mod layers;
mod manual;
mod many;
mod markers;
mod neighbours;
mod nodes;
mod policy;
mod prove;
mod pruning;
mod refusals;
mod render;
mod repository;
mod rules;
mod sandbox;
mod scale;
mod scan;
mod secrets;
mod signal;
mod support;
mod trials;
mod unjudged;
mod watch;
mod why;

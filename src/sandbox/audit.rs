//! What an operator has asked of the API server, from the server's audit log.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Error, Sandbox, failed_to};
use crate::analysis::model::Resource;

/// The only user whose requests are recorded.
pub(super) const OPERATOR: &str = "operator";
pub(super) const AUDIT_LOG: &str = "audit.log";

pub(super) fn policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["ResponseStarted", "ResponseComplete"],
        "rules": [{"level": "Metadata", "users": [OPERATOR]}],
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    object_ref: Option<Asked>,
}

#[derive(Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Asked {
    api_group: String,
    resource: String,
}

/// The requests since it last forgot them.
pub(crate) struct Requests {
    log: BufReader<File>,
    /// What has been read of a line that is still being written.
    line: Vec<u8>,
    asked: HashSet<Option<Asked>>,
}

impl Requests {
    pub(crate) fn open(sandbox: &Sandbox) -> Result<Self, Error> {
        let log = File::open(sandbox.folder().join(AUDIT_LOG));
        Ok(Self {
            log: BufReader::new(log.map_err(failed_to("open the audit log"))?),
            line: Vec::new(),
            asked: HashSet::new(),
        })
    }

    pub(crate) fn forget(&mut self) -> Result<(), Error> {
        self.catch_up()?;
        self.asked.clear();
        Ok(())
    }

    pub(crate) fn catch_up(&mut self) -> Result<(), Error> {
        loop {
            let read = self.log.read_until(b'\n', &mut self.line);
            read.map_err(failed_to("read the audit log"))?;
            if !self.line.ends_with(b"\n") {
                return Ok(());
            }
            let entry = serde_json::from_slice::<Entry>(&std::mem::take(&mut self.line));
            self.asked.extend(entry.map(|entry| entry.object_ref));
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.asked.is_empty()
    }

    pub(crate) fn concern(&self, resource: &Resource) -> bool {
        self.asked.contains(&Some(Asked {
            api_group: resource.kind.group.clone(),
            resource: resource.plural.clone(),
        }))
    }
}

//! What an operator has asked of the API server, from the server's audit log.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Error, Sandbox, failed_to};

/// The operator, where it runs as an administrator.
pub(super) const OPERATOR: &str = "operator";
pub(super) const AUDIT_LOG: &str = "audit.log";

/// Nothing but an operator runs as a service account.
pub(super) fn policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["ResponseStarted"],
        "rules": [
            {"level": "Metadata", "users": [OPERATOR]},
            {"level": "Metadata", "userGroups": ["system:serviceaccounts"]},
        ],
    })
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    verb: String,
    object_ref: ObjectRef,
    response_status: Option<ResponseStatus>,
    annotations: HashMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ResponseStatus {
    code: u16,
}

/// All empty for a request that is about no object, such as discovery.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ObjectRef {
    pub(crate) api_group: String,
    pub(crate) resource: String,
    pub(crate) subresource: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Request {
    pub(crate) object: ObjectRef,
    pub(crate) verb: String,
    pub(crate) progress: Progress,
}

/// Each request is recorded as it comes in, and once more when it has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Progress {
    Received,
    /// By the roles of whoever sent it.
    Forbidden,
    Answered(u16),
}

impl From<Entry> for Request {
    fn from(entry: Entry) -> Self {
        let decision = entry.annotations.get("authorization.k8s.io/decision");
        Self {
            progress: match entry.response_status {
                None => Progress::Received,
                Some(_) if decision.is_some_and(|it| it == "forbid") => Progress::Forbidden,
                Some(status) => Progress::Answered(status.code),
            },
            object: entry.object_ref,
            verb: entry.verb,
        }
    }
}

/// A point in the audit log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RequestMark(u64);

struct Tally {
    times: usize,
    last: RequestMark,
}

pub(crate) struct Requests {
    log: BufReader<File>,
    /// What has been read of a line that is still being written.
    line: Vec<u8>,
    end: RequestMark,
    seen: HashMap<Request, Tally>,
}

impl Requests {
    pub(crate) fn open(sandbox: &Sandbox) -> Result<Self, Error> {
        let log = File::open(sandbox.folder().join(AUDIT_LOG));
        Ok(Self {
            log: BufReader::new(log.map_err(failed_to("open the audit log"))?),
            line: Vec::new(),
            end: RequestMark::default(),
            seen: HashMap::new(),
        })
    }

    /// Reads what is new, and gives the end of the log.
    pub(crate) fn catch_up(&mut self) -> Result<RequestMark, Error> {
        loop {
            let read = self.log.read_until(b'\n', &mut self.line);
            read.map_err(failed_to("read the audit log"))?;
            if !self.line.ends_with(b"\n") {
                return Ok(self.end);
            }
            self.end.0 += 1;
            if let Ok(entry) = serde_json::from_slice::<Entry>(&std::mem::take(&mut self.line)) {
                let (times, last) = (0, self.end);
                let tally = (self.seen.entry(entry.into())).or_insert(Tally { times, last });
                (tally.times, tally.last) = (tally.times + 1, last);
            }
        }
    }

    /// Each different request after `mark`, in order, with how often it was made in all.
    pub(crate) fn since(&mut self, mark: RequestMark) -> Result<Vec<(Request, usize)>, Error> {
        self.catch_up()?;
        let later = self.seen.iter().filter(|(_, tally)| tally.last > mark);
        let mut later = Vec::from_iter(later.map(|(it, tally)| (it.clone(), tally.times)));
        later.sort();
        Ok(later)
    }
}

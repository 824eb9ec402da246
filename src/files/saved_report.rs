//! Reads a saved JSON report back.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::analysis::model::{Problem, Report, SCHEMA_VERSION};
use crate::analysis::rules;
use crate::files::text;

#[derive(Debug, thiserror::Error)]
pub(crate) enum StoredError {
    #[error("{file}: {source}")]
    Unreadable {
        file: String,
        source: std::io::Error,
    },
    #[error("{file} is not a report of scalecheck; make one with `-o json`")]
    NoReport { file: String },
    #[error(
        "{file} has schemaVersion {found}, and this release reads only schemaVersion {SCHEMA_VERSION}"
    )]
    UnknownVersion { file: String, found: Value },
    #[error("{file} is not a whole report: {source}")]
    Damaged {
        file: String,
        source: serde_json::Error,
    },
}

pub(crate) fn read(path: &Path) -> Result<Report, StoredError> {
    let file = path.display().to_string();
    let bytes = std::fs::read(path).map_err(|source| StoredError::Unreadable {
        file: file.clone(),
        source,
    })?;
    parse(&file, &bytes)
}

pub(crate) fn parse(file: &str, bytes: &[u8]) -> Result<Report, StoredError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Head {
        schema_version: Option<Value>,
    }
    let text = text::decode(bytes);
    let claims = text.trim_start().starts_with('{') && text.contains("\"schemaVersion\"");
    let (file, damaged) = (file.to_owned(), |source| StoredError::Damaged {
        file: file.to_owned(),
        source,
    });
    if !claims {
        return Err(StoredError::NoReport { file });
    }
    match serde_json::from_str::<Head>(&text)
        .map_err(damaged)?
        .schema_version
    {
        None => Err(StoredError::NoReport { file }),
        Some(found) if found != SCHEMA_VERSION => Err(StoredError::UnknownVersion { file, found }),
        Some(_) => {
            let mut report: Report = serde_json::from_str(&text).map_err(damaged)?;
            let ids = report
                .findings
                .iter()
                .chain(&report.ignored)
                .map(|finding| finding.rule.as_str());
            let unknown: BTreeSet<&str> = ids.filter(|id| rules::find(id).is_err()).collect();
            let notice = |id| {
                Problem::new(format!(
                    "{file} has findings of the rule {id:?}, which this release does not know"
                ))
            };
            report.notices = unknown.into_iter().map(notice).collect();
            Ok(report)
        }
    }
}

//! Tells by the names of folders what is deployed from what is only kept beside the code.

use std::ffi::OsStr;
use std::path::Path;

use super::gitignore::is_repository;
use crate::analysis::model::{Purpose, is_environment};

/// A folder with one of these starts a source tree.
const BUILD_FILES: [&str; 7] = [
    "go.mod",
    "Cargo.toml",
    "PROJECT",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "setup.py",
];
/// These are test data in any repository. Names are compared without `-`, `_` and `.`.
const TEST_DATA: [&str; 7] = [
    "testdata",
    "fixtures",
    "testfixtures",
    "testfiles",
    "snapshots",
    "golden",
    "nodemodules",
];
/// These only in a source tree: elsewhere each may be an environment or an application.
const BESIDE_CODE: [&str; 13] = [
    "test",
    "tests",
    "testing",
    "e2e",
    "integration",
    "doc",
    "docs",
    "documentation",
    "site",
    "website",
    "vendor",
    "thirdparty",
    "kuttl",
];
const SAMPLES: [&str; 5] = ["example", "examples", "sample", "samples", "demo"];
/// What stands directly in one of these is deployed, whatever it is called.
const OF_DEPLOYMENTS: [&str; 7] = [
    "overlays",
    "envs",
    "environments",
    "clusters",
    "charts",
    "apps",
    "stages",
];

/// What is known of a folder from the way to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    is_source: bool,
    pub(super) purpose: Purpose,
}

impl Layout {
    /// Whoever names a folder wants it judged, whatever it is called.
    pub(super) fn at_start(folder: &Path) -> Self {
        let has_build_file =
            |folder: &Path| BUILD_FILES.iter().any(|name| folder.join(name).exists());
        Self {
            is_source: within_repository(folder).any(has_build_file),
            purpose: Purpose::Deployed,
        }
    }

    /// With what the folder's entries show.
    pub(super) fn listing<'n>(
        self,
        folder: &Path,
        mut names: impl Iterator<Item = &'n OsStr>,
    ) -> Self {
        let shows_source = |name: &OsStr| {
            BUILD_FILES.iter().any(|known| name == *known)
                || name == "config" && folder.join("config/crd/bases").is_dir()
        };
        Self {
            is_source: self.is_source || names.any(shows_source),
            ..self
        }
    }

    /// That of an entry of `folder`. `has_environments` is whether a folder beside it is called as one.
    pub(super) fn of(
        self,
        folder: &Path,
        name: &OsStr,
        is_dir: bool,
        has_environments: bool,
    ) -> Self {
        let (name, above) = (
            name.to_string_lossy(),
            folder.file_name().unwrap_or_default().to_string_lossy(),
        );
        if self.purpose == Purpose::TestData || !is_dir && !self.is_source {
            return self;
        }
        let plain = name.to_lowercase().replace(['-', '_', '.'], "");
        let is_among = |names: &[&str]| is_dir && names.contains(&&*plain);
        let is_of_tests = || {
            is_dir
                && name
                    .split(['-', '_'])
                    .any(|word| ["e2e", "tests"].contains(&word))
        };
        let is_a_release = has_version(&name)
            && (above.starts_with("release")
                || is_dir
                    && name
                        .trim_start_matches('v')
                        .starts_with(|c: char| c.is_ascii_digit()));
        let may_be_deployed =
            has_environments && plain.starts_with("test") || OF_DEPLOYMENTS.contains(&&*above);
        let purpose = match self.is_source {
            _ if is_among(&TEST_DATA) => Purpose::TestData,
            true if (is_among(&BESIDE_CODE) || is_of_tests()) && !may_be_deployed
                || is_a_release =>
            {
                Purpose::TestData
            }
            true if is_among(&SAMPLES) => Purpose::Sample,
            _ => self.purpose,
        };
        Self { purpose, ..self }
    }
}

pub(super) fn has_environments<'n>(mut folders: impl Iterator<Item = &'n OsStr>) -> bool {
    folders.any(|name| name.to_str().is_some_and(is_environment))
}

/// Whether it has a number such as 1.15.
fn has_version(name: &str) -> bool {
    let mut triples = name.as_bytes().windows(3);
    triples.any(|it| matches!(it, [b'0'..=b'9', b'.', b'0'..=b'9']))
}

/// A real folder and those above it, up to the root of its repository. Outside one, itself alone.
pub(super) fn within_repository(folder: &Path) -> impl Iterator<Item = &Path> {
    let root = folder.ancestors().position(is_repository);
    folder.ancestors().take(root.unwrap_or(0) + 1)
}

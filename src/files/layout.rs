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
/// One with any of these has the source of a program, in whatever language.
const OF_ANY_PROGRAM: [&str; 4] = [
    "Dockerfile",
    "Containerfile",
    "package.json",
    "pyproject.toml",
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
/// What stands directly in one of these is deployed, unless it is plainly test data.
const OF_DEPLOYMENTS: [&str; 7] = [
    "overlays",
    "envs",
    "environments",
    "clusters",
    "charts",
    "apps",
    "stages",
];
/// These hold applications, and often the tests of those too.
const OF_APPLICATIONS: [&str; 15] = [
    "argocd",
    "chart",
    "deploy",
    "deployment",
    "deployments",
    "flux",
    "gitops",
    "helm",
    "infra",
    "infrastructure",
    "k8s",
    "kubernetes",
    "kustomize",
    "manifests",
    "services",
];
/// Of the names that are set aside, those that an application may have.
const OF_AN_APPLICATION: [&str; 7] = [
    "doc",
    "docs",
    "documentation",
    "site",
    "website",
    "snapshots",
    "golden",
];
/// And those that a group of applications or an environment may have.
const OF_A_GROUP: [&str; 4] = ["integration", "vendor", "thirdparty", "fixtures"];
/// A folder with one of these is deployed as a whole.
const HEADS: [&str; 3] = ["Chart.yaml", "kustomization.yaml", "kustomization.yml"];

fn plain(name: &str) -> String {
    name.to_lowercase().replace(['-', '_', '.'], "")
}

fn is_of_tests(name: &str) -> bool {
    name.split(['-', '_'])
        .any(|word| ["e2e", "tests"].contains(&word))
}

fn holds_applications(name: &str) -> bool {
    OF_DEPLOYMENTS.contains(&name) || OF_APPLICATIONS.contains(&name)
}

/// What is known of a folder from the way to it.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    is_source: bool,
    /// Whether it is in a source tree, or below a folder that builds a program in another way.
    pub(super) has_code: bool,
    /// Whether its folders are applications: `deploy`, or `deploy/prod`.
    has_applications: bool,
    /// For a site, which may have its own deployment in it: the purpose of the folder above.
    around_site: Option<Purpose>,
    pub(super) purpose: Purpose,
}

impl Layout {
    /// Whoever names a folder wants it judged, whatever it is called.
    pub(super) fn at_start(folder: &Path) -> Self {
        let has_any = |names: &[&str]| {
            within_repository(folder)
                .any(|folder| names.iter().any(|name| folder.join(name).exists()))
        };
        let is_source = has_any(&BUILD_FILES);
        Self {
            is_source,
            has_code: is_source || has_any(&OF_ANY_PROGRAM),
            has_applications: holds_applications(
                &folder.file_name().unwrap_or_default().to_string_lossy(),
            ),
            ..Self::default()
        }
    }

    /// Notes whether the folder's entries make it a source tree.
    pub(super) fn listing<'n>(
        self,
        folder: &Path,
        mut names: impl Iterator<Item = &'n OsStr> + Clone,
    ) -> Self {
        let shows_source = |name: &OsStr| {
            BUILD_FILES.iter().any(|known| name == *known)
                || name == "config" && folder.join("config/crd/bases").is_dir()
        };
        let is_source = self.is_source || names.clone().any(shows_source);
        Self {
            is_source,
            has_code: is_source
                || self.has_code
                || names.any(|name| OF_ANY_PROGRAM.iter().any(|it| name == *it)),
            ..self
        }
    }

    /// The layout of an entry of `folder`. `has_environments` is whether a folder beside it has the
    /// name of an environment.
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
        let within = |purpose| Self {
            is_source: self.is_source,
            has_code: self.has_code,
            has_applications: holds_applications(&name)
                || self.has_applications && is_environment(&name),
            around_site: None,
            purpose,
        };
        if self.purpose == Purpose::TestData || !is_dir && !self.is_source {
            let is_its_deployment = |_: &Purpose| is_dir && holds_applications(&name);
            return within(
                self.around_site
                    .filter(is_its_deployment)
                    .unwrap_or(self.purpose),
            );
        }
        let plain = plain(&name);
        let is_among = |names: &[&str]| is_dir && names.contains(&&*plain);
        let is_a_release = has_version(&name)
            && (above.starts_with("release")
                || is_dir
                    && name
                        .trim_start_matches('v')
                        .starts_with(|c: char| c.is_ascii_digit()));
        // `__snapshots__` is no name of an application.
        let is_an_application = !name.starts_with('_')
            && (self.has_applications && (is_among(&OF_AN_APPLICATION) || is_among(&OF_A_GROUP))
                || is_among(&OF_AN_APPLICATION)
                    && HEADS
                        .iter()
                        .any(|it| folder.join(&*name).join(it).is_file()));
        let is_an_environment =
            has_environments && (plain.starts_with("test") || plain == "integration");
        let is_deployed = is_an_environment || OF_DEPLOYMENTS.contains(&&*above);
        let is_beside_code = is_among(&BESIDE_CODE) || is_dir && is_of_tests(&name);
        let purpose = match self.is_source {
            _ if is_an_application => self.purpose,
            _ if is_among(&TEST_DATA) => Purpose::TestData,
            _ if is_among(&["e2e"]) && matches!(&*above, "test" | "tests") => Purpose::TestData,
            true if is_beside_code && !is_deployed => Purpose::TestData,
            true if is_a_release && (!is_deployed || above == "charts") => Purpose::TestData,
            true if is_among(&SAMPLES) => Purpose::Sample,
            _ => self.purpose,
        };
        Self {
            around_site: is_among(&["site", "website"]).then_some(self.purpose),
            ..within(purpose)
        }
    }
}

/// Whether a file that was set aside is there for users: in the documentation or a release, and in
/// no tests or vendored code.
pub(super) fn is_published(file: &str) -> bool {
    let is_private = |step: &str| {
        let name = plain(step);
        let is_for_code = BESIDE_CODE.contains(&&*name) && !OF_AN_APPLICATION.contains(&&*name);
        TEST_DATA.contains(&&*name) || is_for_code || is_of_tests(step)
    };
    !file.split('/').any(is_private)
}

pub(super) fn has_environments<'n>(mut folders: impl Iterator<Item = &'n OsStr>) -> bool {
    folders.any(|name| name.to_str().is_some_and(is_environment))
}

/// Whether it has a number such as 1.15.
pub(super) fn has_version(name: &str) -> bool {
    let mut triples = name.as_bytes().windows(3);
    triples.any(|it| matches!(it, [b'0'..=b'9', b'.', b'0'..=b'9']))
}

/// A real folder and those above it, up to the root of its repository. Outside one, itself alone.
pub(super) fn within_repository(folder: &Path) -> impl Iterator<Item = &Path> {
    let root = folder.ancestors().position(is_repository);
    folder.ancestors().take(root.unwrap_or(0) + 1)
}

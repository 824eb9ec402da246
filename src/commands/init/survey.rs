//! What kind of repository it is, and so which commands fit.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use crate::analysis::hpa;
use crate::analysis::model::{Report, Service, TypeRow, counted, listed};
use crate::analysis::report::Settings;
use crate::analysis::rules::{self, Trait};
use crate::commands::check;
use crate::files::config::Config;
use crate::files::{Excludes, Input, Renderers, Sources};
use crate::os::with_slashes;
use crate::output::terminal::shell_line;

pub(super) struct Survey {
    types: usize,
    consumers: usize,
    /// The way to it from the root of its repository, where CI starts. Empty for that root.
    pub(super) below: String,
    /// The CRDs that serve an HPA in every version and copy.
    pub(super) autoscalable: BTreeSet<String>,
    pub(super) has_unknown_targets: bool,
    pub(super) renderers: Renderers,
    pub(super) operator: Option<Operator>,
}

pub(super) struct Operator {
    pub(super) language: Language,
    command: String,
    /// Its CRDs, samples and webhooks.
    inputs: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    Go,
    Rust,
}

impl Survey {
    pub(super) fn of(root: &Path, below: String) -> Self {
        // The forecast says what is wrong with a configuration.
        let config = Config::find(Some(root)).unwrap_or_default();
        let sources = Sources::of_repository(&input(root, &config).unwrap_or_default());
        let report = check::judge(&sources, &Settings::default());
        let crds = |test: &dyn Fn(&TypeRow) -> bool| {
            BTreeSet::from_iter(
                report
                    .judged_rows()
                    .filter(|row| test(row))
                    .map(|row| row.crd.clone()),
            )
        };
        let scaling = crds(&|row| row.verdict.declares_scale());
        let lacking =
            crds(&|row| row.reason.is_none() && row.consumers.of(&hpa::CONSUMER) != Service::Yes);
        let unrendered = report.summary.files.unwrap_or_default().unrendered;
        let consumers = report.consumers.len() + unrendered.autoscalers + unrendered.pdbs;
        let shown = || report.findings.iter().filter(|it| it.copy_of.is_none());
        let has_more_to_show = consumers > 0 || report.shown_rows().any(|row| row.reason.is_some());
        Self {
            types: scaling.len(),
            consumers,
            below,
            autoscalable: &scaling - &lacking,
            has_unknown_targets: shown().any(|it| rules::has_trait(&it.rule, Trait::Unjudged)),
            renderers: if has_more_to_show {
                Renderers::needed_for(&sources)
            } else {
                Renderers::default()
            },
            operator: Operator::of(root, &report),
        }
    }

    pub(super) fn renders(&self) -> bool {
        self.renderers != Renderers::default()
    }

    /// As a word that cannot pass for a flag.
    pub(super) fn folder(&self) -> Option<String> {
        let dot = if self.below.starts_with('-') {
            "./"
        } else {
            ""
        };
        (!self.below.is_empty()).then(|| format!("{dot}{}", self.below))
    }

    /// It runs at the root, so that annotations name files as the repository does.
    pub(super) fn check(&self) -> String {
        let (folder, render) = (self.folder(), self.renders().then_some("--render"));
        shell_line(
            ["scalecheck", "check"]
                .into_iter()
                .chain(folder.as_deref())
                .chain(render),
        )
    }

    pub(super) fn prove(&self) -> Vec<String> {
        let commands = self.operator.iter().flat_map(Operator::commands);
        let enter = self.folder().map(|it| shell_line(["cd", &it]));
        let within = |command| match &enter {
            Some(enter) => format!("({enter} && {command})"),
            None => command,
        };
        commands.map(within).collect()
    }

    pub(super) fn commands(&self) -> Vec<String> {
        std::iter::once(self.check()).chain(self.prove()).collect()
    }
}

/// What `check` reads of a folder under this configuration.
pub(super) fn input(folder: &Path, config: &Config) -> Result<Input, String> {
    let mut excludes = Excludes::default();
    excludes
        .add(Some(&config.folder), &config.exclude)
        .map_err(|it| it.to_string())?;
    Ok(Input {
        paths: vec![folder.to_owned()],
        crds: config.crds().collect(),
        excludes,
        ..Input::default()
    })
}

impl fmt::Display for Survey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found = [
            self.operator.as_ref().map(|_| "an operator".to_owned()),
            (self.types > 0).then(|| format!("{} with /scale", counted(self.types, "CRD"))),
            (self.consumers == 1).then(|| "1 autoscaler or PDB".to_owned()),
            (self.consumers > 1).then(|| format!("{} autoscalers or PDBs", self.consumers)),
        ];
        match listed(found.into_iter().flatten()).as_str() {
            "" => f.write_str("found nothing that concerns scaling yet"),
            found => write!(f, "found {found}"),
        }
    }
}

impl Operator {
    fn commands(&self) -> Vec<String> {
        // Compiling is not the operator's time to start in.
        let build = (self.language == Language::Rust).then(|| "cargo build".to_owned());
        let inputs = self.inputs.iter().map(String::as_str);
        let words = ["scalecheck", "prove"]
            .into_iter()
            .chain(inputs)
            .chain(["--operator", &self.command]);
        build.into_iter().chain([shell_line(words)]).collect()
    }

    /// A repository that has both a program and a CRD that scales.
    fn of(root: &Path, report: &Report) -> Option<Self> {
        let (language, command) = match root.join("go.mod").is_file() {
            true => (Language::Go, format!("go run {}", main_package(root)?)),
            false => root
                .join("Cargo.toml")
                .is_file()
                .then(|| (Language::Rust, "cargo run".to_owned()))?,
        };
        let rows = report
            .shown_rows()
            .filter(|row| row.verdict.declares_scale());
        let homes = rows.filter_map(|row| {
            let file = Path::new(&*row.location.as_ref()?.file);
            let file = file.strip_prefix(root).unwrap_or(file);
            // An operator needs all its CRDs, also those that do not scale.
            let folder = file
                .parent()
                .filter(|it| it.to_string_lossy().contains("crd"));
            Some(Path::new(".").join(folder.unwrap_or(file)))
        });
        let homes = BTreeSet::from_iter(homes);
        let samples = ["config/samples", "examples", "samples"]
            .into_iter()
            .find(|it| root.join(it).is_dir());
        let webhooks = Some("config/webhook/manifests.yaml").filter(|it| root.join(it).is_file());
        let word = |path: &Path| {
            let path = with_slashes(path);
            // Without its dot, a name that starts with a dash would be a flag.
            path.strip_prefix("./")
                .filter(|it| !it.starts_with('-'))
                .unwrap_or(&path)
                .to_owned()
        };
        let inputs = homes
            .iter()
            .map(|it| word(it))
            .chain(samples.into_iter().chain(webhooks).map(str::to_owned));
        (!homes.is_empty()).then(|| Self {
            language,
            command,
            inputs: inputs.collect(),
        })
    }
}

/// Where kubebuilder puts it, or else the program that is called most like an operator.
fn main_package(root: &Path) -> Option<String> {
    let has_main = |package: &String| root.join(package).join("main.go").is_file();
    let entries = std::fs::read_dir(root.join("cmd"))
        .into_iter()
        .flatten()
        .flatten();
    let is_plain = |name: &String| {
        name.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    };
    let mut programs = Vec::from_iter(
        entries
            .filter_map(|it| it.file_name().into_string().ok())
            .filter(is_plain),
    );
    programs.sort_by_key(|name| {
        (
            !["manager", "operator", "controller"]
                .iter()
                .any(|word| name.contains(word)),
            name.len(),
            name.clone(),
        )
    });
    let usual = ["./cmd", "."].map(str::to_owned);
    usual
        .into_iter()
        .chain(programs.iter().map(|name| format!("./cmd/{name}")))
        .find(has_main)
}

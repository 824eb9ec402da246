//! What kind of repository it is, and so which commands fit.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use super::operator::Operator;
use crate::analysis::hpa;
use crate::analysis::model::{Service, TypeRow, counted, listed};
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
    /// The charts with dependencies that are elsewhere, from the root of the repository.
    to_fetch: Vec<String>,
    pub(super) operator: Option<Operator>,
    /// Whether the configuration says how to run the operator.
    pub(super) has_table: bool,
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
        let renderers = match has_more_to_show {
            true => Renderers::needed_for(&sources),
            false => Renderers::default(),
        };
        let real = root.canonicalize().unwrap_or_default();
        let within = renderers
            .to_fetch
            .iter()
            .filter_map(|it| it.strip_prefix(&real).ok());
        Self {
            to_fetch: within
                .map(|it| with_slashes(&Path::new(".").join(&below).join(it)))
                .collect(),
            types: scaling.len(),
            consumers,
            below,
            autoscalable: &scaling - &lacking,
            has_unknown_targets: shown().any(|it| rules::has_trait(&it.rule, Trait::Unjudged)),
            renderers,
            operator: Operator::of(root, &sources, &report),
            has_table: config
                .prove()
                .is_ok_and(|it| it.is_some_and(|it| it.operator.is_some())),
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

    /// The commands that fetch what its charts depend on. One that fails leaves a chart not checked,
    /// which the report says.
    pub(super) fn fetch(&self) -> Vec<String> {
        let commands = self
            .to_fetch
            .iter()
            .map(|it| shell_line(["helm", "dependency", "update", it]) + " || true");
        commands.collect()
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
        let commands = self.operator.iter().flat_map(|operator| {
            let prove = match self.has_table {
                true => "scalecheck prove".to_owned(),
                false => operator.with_flags(),
            };
            operator.program.install.clone().into_iter().chain([prove])
        });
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

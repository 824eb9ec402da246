//! The groups of flags that commands share.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Exit, Outcome};
use crate::analysis::model::{Consumer, Finding, Problem, Report, Threshold};
use crate::analysis::rules::Settings;
use crate::cluster::ConnectOptions;
use crate::files::config::Config;
use crate::files::saved_report;
use crate::files::{Excludes, Input, Rendering};
use crate::output::terminal;
use crate::output::{self, Format, Style, compare};

/// How findings are weighed.
#[derive(clap::Args, Debug)]
pub(super) struct Judging {
    /// The lowest level that gives exit code 1 [default: error]
    #[arg(long, value_name = "LEVEL")]
    fail_on: Option<Threshold>,
    /// The consumers that every type must serve: what breaks one is an error, the rest are notes
    #[arg(long = "for", value_name = "CONSUMERS", value_delimiter = ',')]
    consumers: Vec<&'static Consumer>,
    /// Show notes, and each finding of a group
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    config: ConfigFile,
}

#[derive(clap::Args, Debug)]
pub(super) struct ConfigFile {
    /// The configuration file [default: the nearest .scalecheck.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read no configuration file
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

impl ConfigFile {
    /// `near` is the first path that is checked.
    pub(super) fn load(&self, near: Option<&Path>) -> Result<Config, Box<dyn Error>> {
        Ok(match &self.config {
            Some(path) => Config::read(path)?,
            None if self.no_config => Config::default(),
            None => Config::find(near)?,
        })
    }
}

/// The flags and the configuration file together.
pub(super) struct Judge {
    pub(super) config: Config,
    pub(super) settings: Settings,
    pub(super) style: Style,
}

impl Judging {
    pub(super) fn load(&self, near: Option<&Path>) -> Result<Judge, Box<dyn Error>> {
        let config = self.config.load(near)?;
        let threshold = self.fail_on.or(config.fail_on).unwrap_or_default();
        Ok(Judge {
            settings: config.settings(&self.consumers),
            style: Style {
                colour: terminal::colour(),
                verbose: self.verbose,
                threshold,
            },
            config,
        })
    }
}

impl Judge {
    /// Prints the result and the problems, and picks the exit code.
    pub(super) fn conclude<'f>(
        &self,
        result: &str,
        findings: impl IntoIterator<Item = &'f Finding>,
        problems: &[Problem],
    ) -> Outcome {
        terminal::print(result)?;
        problems.iter().for_each(terminal::complain);
        let fails = findings
            .into_iter()
            .any(|finding| self.style.threshold.is_reached_by(finding));
        Ok(match (problems, fails) {
            ([_, ..], _) => Exit::Incomplete,
            ([], true) => Exit::Findings,
            ([], false) => Exit::Clean,
        })
    }
}

/// The flags of the commands that print the usual report.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Report")]
pub(super) struct Reporting {
    /// The output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// A saved JSON report; only findings that it lacks can fail the run
    #[arg(long, value_name = "REPORT")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    judging: Judging,
}

pub(super) struct Reporter {
    pub(super) judge: Judge,
    format: Format,
    baseline: Option<Report>,
}

impl Reporting {
    /// Reads the files that the flags name, before any slow work is done.
    pub(super) fn load(&self, near: Option<&Path>) -> Result<Reporter, Box<dyn Error>> {
        let baseline = self
            .baseline
            .as_deref()
            .map(saved_report::read)
            .transpose()?;
        Ok(Reporter {
            judge: self.judging.load(near)?,
            format: self.output,
            baseline,
        })
    }
}

impl Reporter {
    /// Applies the settings and the baseline to a report from the rules, and prints it.
    pub(super) fn finish(&self, mut report: Report) -> Outcome {
        self.judge.settings.apply(&mut report);
        if let Some(baseline) = &self.baseline {
            let known = compare::also_in(&report.findings, &baseline.findings);
            report
                .findings
                .iter_mut()
                .zip(known)
                .for_each(|(finding, known)| finding.in_baseline = known);
            report.settle();
        }
        self.judge.conclude(
            &output::render(&report, self.format, self.judge.style),
            &report.findings,
            &report.problems,
        )
    }
}

#[derive(clap::Args, Debug)]
pub(super) struct Excluding {
    /// Leave out what matches, in the syntax of .gitignore (repeatable)
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
}

impl Excluding {
    pub(super) fn input(
        &self,
        paths: Vec<PathBuf>,
        config: &Config,
    ) -> Result<Input, Box<dyn Error>> {
        let mut excludes = Excludes::default();
        excludes.add(None, &self.exclude)?;
        excludes.add(Some(&config.folder), &config.exclude)?;
        Ok(Input {
            paths,
            renderings: Vec::new(),
            excludes,
        })
    }
}

/// Which manifests to read.
#[derive(clap::Args, Debug)]
pub(super) struct Manifests {
    /// Files and folders; - is standard input [default: .]
    #[arg(value_name = "PATH")]
    pub(super) paths: Vec<PathBuf>,
    /// Render this chart with helm, its crds/ included (repeatable)
    #[arg(long, value_name = "CHART")]
    helm: Vec<PathBuf>,
    /// A values file for --helm (repeatable)
    #[arg(long, value_name = "FILE", requires = "helm")]
    values: Vec<PathBuf>,
    /// A value for --helm (repeatable)
    #[arg(long, value_name = "KEY=VALUE", requires = "helm")]
    set: Vec<String>,
    /// Render this folder with kustomize, or else kubectl (repeatable)
    #[arg(short, long, value_name = "DIR")]
    kustomize: Vec<PathBuf>,
    #[command(flatten)]
    excluding: Excluding,
}

impl Manifests {
    /// Where to look for the configuration file.
    pub(super) fn first(&self) -> Option<&Path> {
        self.paths
            .iter()
            .chain(&self.helm)
            .chain(&self.kustomize)
            .next()
            .map(PathBuf::as_path)
    }

    pub(super) fn input(&self, config: &Config) -> Result<Input, Box<dyn Error>> {
        let charts = self.helm.iter().map(|chart| Rendering::Helm {
            chart: chart.clone(),
            values: self.values.clone(),
            set: self.set.clone(),
        });
        let renderings = charts
            .chain(self.kustomize.iter().cloned().map(Rendering::Kustomize))
            .collect();
        let paths = if self.first().is_none() {
            vec![".".into()]
        } else {
            self.paths.clone()
        };
        Ok(Input {
            renderings,
            ..self.excluding.input(paths, config)?
        })
    }
}

/// kubectl's connection flags, but for `--context`, which `scan` may repeat.
#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Cluster")]
pub(super) struct Access {
    /// The kubeconfig file [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The namespace [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// The kubeconfig's cluster to use
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The kubeconfig's user to use
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// The address of the API server
    #[arg(short, long, value_name = "URL")]
    server: Option<String>,
    /// A bearer token to use in place of the kubeconfig's credentials
    #[arg(long)]
    token: Option<String>,
    /// The certificate of the server's authority
    #[arg(long, value_name = "FILE")]
    certificate_authority: Option<PathBuf>,
    /// Do not verify the server's certificate
    #[arg(long, num_args = 0..=1, require_equals = true, default_value_t = false, default_missing_value = "true", hide_default_value = true, hide_possible_values = true, value_name = "BOOL")]
    insecure_skip_tls_verify: bool,
    /// The user or service account to impersonate
    #[arg(long = "as", value_name = "USER")]
    impersonate: Option<String>,
    /// A group to impersonate (repeatable)
    #[arg(long, value_name = "GROUP", requires = "impersonate")]
    as_group: Vec<String>,
    /// How long to wait for one request, such as 5s; 0 is no limit [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    request_timeout: Option<Duration>,
}

impl Access {
    pub(super) fn options(&self, context: Option<&str>) -> ConnectOptions {
        ConnectOptions {
            kubeconfig: self.kubeconfig.clone(),
            context: context.map(str::to_owned),
            cluster: self.cluster.clone(),
            user: self.user.clone(),
            namespace: self.namespace.clone(),
            server: self.server.clone(),
            token: self.token.clone(),
            certificate_authority: self.certificate_authority.clone(),
            insecure_skip_tls_verify: self.insecure_skip_tls_verify,
            impersonate: self.impersonate.clone(),
            impersonate_groups: self.as_group.clone(),
            request_timeout: self.request_timeout,
        }
    }
}

/// kubectl's connection flags, for one cluster.
#[derive(clap::Args, Debug)]
pub(super) struct OneCluster {
    #[command(flatten)]
    access: Access,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    context: Option<String>,
}

impl OneCluster {
    pub(super) fn options(&self) -> ConnectOptions {
        self.access.options(self.context.as_deref())
    }
}

/// A duration as Go writes it, or a bare number of seconds.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let parsed = text.parse().map(Duration::from_secs).ok();
    let parsed = parsed.or_else(|| text.parse::<jiff::SignedDuration>().ok()?.try_into().ok());
    parsed.ok_or_else(|| "write a duration such as 500ms, 10s or 1m30s".to_owned())
}

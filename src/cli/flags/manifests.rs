//! Which manifests to read.

use std::error::Error;
use std::path::{Path, PathBuf};

use super::Paths;
use super::judging::Judge;
use crate::analysis::model::KubeVersion;
use crate::files::config::{Config, Prove};
use crate::files::{Excludes, Input, Release, ToRender};

#[derive(clap::Args, Debug)]
pub(crate) struct Excluding {
    /// Leave out what matches, in the syntax of .gitignore (repeatable)
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
}

impl Excluding {
    pub(crate) fn input(
        &self,
        paths: Vec<PathBuf>,
        config: &Config,
    ) -> Result<Input, Box<dyn Error>> {
        let mut excludes = Excludes::default();
        excludes.add(None, &self.exclude)?;
        excludes.add(Some(&config.folder), &config.exclude)?;
        Ok(Input {
            paths,
            excludes,
            ..Input::default()
        })
    }
}

/// Which manifests to read.
#[derive(clap::Args, Debug)]
pub(crate) struct Manifests {
    #[command(flatten)]
    paths: Paths,
    /// Render this chart with helm, its crds/ included (repeatable)
    #[arg(long, value_name = "CHART")]
    helm: Vec<PathBuf>,
    /// A values file for --helm (repeatable)
    #[arg(long, value_name = "FILE", requires = "helm")]
    values: Vec<PathBuf>,
    /// A value for --helm (repeatable)
    #[arg(long, value_name = "KEY=VALUE", requires = "helm")]
    set: Vec<String>,
    /// The name of the release, for a chart that is rendered
    #[arg(long, value_name = "NAME")]
    pub(crate) release_name: Option<String>,
    /// Render this folder with kustomize, or else kubectl (repeatable)
    #[arg(short, long, value_name = "DIR")]
    kustomize: Vec<PathBuf>,
    #[command(flatten)]
    excluding: Excluding,
}

impl Manifests {
    /// Where to look for the configuration file.
    pub(crate) fn first(&self) -> Option<&Path> {
        let rendered = self.helm.first().or(self.kustomize.first());
        self.paths.first().or(rendered.map(PathBuf::as_path))
    }

    pub(crate) fn input(&self, config: &Config) -> Result<Input, Box<dyn Error>> {
        self.input_in(None, config)
    }

    /// That of the configuration's `[prove]`, for a command line that names none.
    pub(crate) fn input_of(&self, table: &Prove, config: &Config) -> Result<Input, Box<dyn Error>> {
        Ok(Input {
            renderings: table.to_render().as_release(&self.release(None, config)),
            ..self.excluding.input(table.paths.clone(), config)?
        })
    }

    fn release(&self, namespace: Option<&str>, config: &Config) -> Release {
        Release {
            name: self.release_name.clone(),
            namespace: namespace.map(str::to_owned),
            kube_version: config.kube_version,
        }
    }

    /// With the charts rendered for this namespace.
    pub(crate) fn input_in(
        &self,
        namespace: Option<&str>,
        config: &Config,
    ) -> Result<Input, Box<dyn Error>> {
        let rendered = ToRender {
            charts: &self.helm,
            values: &self.values,
            set: &self.set,
            kustomizations: &self.kustomize,
        };
        let renderings = rendered.as_release(&self.release(namespace, config));
        let paths = match self.first() {
            Some(_) => self.paths.given(),
            None => self.paths.or_this_folder(),
        };
        Ok(Input {
            renderings,
            ..self.excluding.input(paths, config)?
        })
    }
}

/// How a repository is judged.
#[derive(clap::Args, Debug)]
pub(crate) struct Repository {
    /// Render every chart and deployed kustomization that is found, with your helm and kustomize
    #[arg(long)]
    render: bool,
    /// The namespace of the release, for a chart that is rendered
    #[arg(short, long)]
    pub(crate) namespace: Option<String>,
    /// CRDs that are kept elsewhere: autoscalers are held against them, and they are not judged (repeatable)
    #[arg(long, value_name = "PATH")]
    crds: Vec<PathBuf>,
    /// The Kubernetes release that files are judged and rendered for, such as 1.34 [default: an error is what every supported one refuses]
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<KubeVersion>,
}

impl Repository {
    /// Puts the release that it names in the place of the configuration's.
    pub(crate) fn apply(&self, judge: &mut Judge) {
        judge.config.kube_version = self.kube_version.or(judge.config.kube_version);
        judge.settings.expected.kube_version = judge.config.kube_version;
    }

    pub(crate) fn complete(
        &self,
        input: Input,
        release_name: Option<&str>,
        config: &Config,
    ) -> Input {
        let release = Release {
            name: release_name.map(str::to_owned),
            namespace: self.namespace.clone(),
            kube_version: config.kube_version,
        };
        Input {
            render: self.render.then_some(release),
            crds: config.crds().chain(self.crds.iter().cloned()).collect(),
            ..input
        }
    }
}

//! Which of a repository's manifests its operator needs: its CRDs, how it is deployed, and samples.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::analysis::consumers;
use crate::analysis::decode::{self, Node};
use crate::analysis::model::{GroupKind, Report, TypeRow, names_a_secret};
use crate::commands::prove::operator::{WEBHOOK_PORT, refers_to, target_port};
use crate::files::{Input, Release, Sources, ToRender, WholeDocument, whole_documents};
use crate::os::with_slashes;

/// Where kubebuilder puts them.
const DEPLOYED: &str = "config/default";
const SAMPLES: &str = "config/samples";
const WEBHOOKS: &str = "config/webhook/manifests.yaml";
/// The starts of the names of variables that are about the machine or the cluster.
const NOT_PASSED_ON: [&str; 8] = [
    "KUBE",
    "HOME",
    "PATH",
    "TMPDIR",
    "LD_",
    "HTTP",
    "NO_PROXY",
    "WATCH_NAMESPACE",
];

/// Paths are from the root.
#[derive(Default)]
pub(crate) struct Inputs {
    /// Of the types that scale.
    pub(super) kinds: Vec<String>,
    pub(crate) kustomize: Vec<String>,
    pub(crate) helm: Vec<String>,
    paths: Vec<String>,
    /// Empty where all are to be proved.
    types: Vec<String>,
    /// The other types, for which the repository has no object.
    pub(crate) left_out: Vec<String>,
    pub(super) webhook_port: Option<u64>,
    pub(super) variables: BTreeMap<String, String>,
}

struct Repository<'a> {
    root: &'a Path,
    documents: Vec<WholeDocument>,
}

impl Inputs {
    pub(super) fn of(root: &Path, sources: &Sources, report: &Report) -> Option<Self> {
        let (documents, _) = whole_documents(sources, |of| {
            !of.kind.is_built_in() || consumers::has_kind(&of.kind)
        });
        let repository = Repository { root, documents };
        let mut homes = repository.homes(report);
        if homes.is_empty() {
            return None;
        }
        let mut inputs = Self::default();
        let kustomizations = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
        if kustomizations
            .iter()
            .any(|it| root.join(DEPLOYED).join(it).is_file())
        {
            inputs.kustomize.push(DEPLOYED.to_owned());
        } else if root.join(WEBHOOKS).is_file() {
            inputs.paths.push(WEBHOOKS.to_owned());
        }
        // What cannot be rendered here is taken to have them all, as kubebuilder's has. One that it
        // leaves out while it has others is not deployed.
        if inputs.kustomize.is_empty() {
            inputs.add_definitions(root, homes.values());
        } else if let Some(rendered) = inputs.read(root) {
            let is_there = |crd: &String| {
                rendered
                    .iter()
                    .any(|it| it.json["metadata"]["name"] == *crd)
            };
            match homes.keys().any(is_there) {
                true => homes.retain(|crd, _| is_there(crd)),
                false => inputs.add_definitions(root, homes.values()),
            }
        }
        let deployed = inputs.read(root).unwrap_or_default();
        inputs.webhook_port = webhook_port(&deployed);
        inputs.variables = variables(&deployed);

        if root.join(SAMPLES).is_dir() {
            inputs.paths.push(SAMPLES.to_owned());
        }
        let is_fixed = |crd: &&String| {
            report
                .types
                .iter()
                .any(|row| row.crd == **crd && row.only_count.is_some())
        };
        let definitions = deployed
            .iter()
            .chain(&repository.documents)
            .filter(|it| decode::is_definition(&it.of));
        for crd in homes.keys().filter(|crd| !is_fixed(crd)) {
            let Some(definition) = definitions
                .clone()
                .find(|it| it.json["metadata"]["name"] == *crd)
            else {
                continue;
            };
            let spec = &definition.json["spec"];
            let kind = GroupKind::new(
                &spec.string_at(&["group"]),
                &spec.string_at(&["names", "kind"]),
            );
            let files = repository.samples(&kind);
            match files.is_empty() {
                true => inputs.left_out.push(kind.kind.clone()),
                false => inputs.types.push(crd.clone()),
            }
            files.iter().for_each(|file| add(&mut inputs.paths, file));
            inputs.kinds.push(kind.kind);
        }
        if inputs.left_out.is_empty() || inputs.types.is_empty() {
            (inputs.types, inputs.left_out) = Default::default();
        }
        Some(inputs)
    }

    fn add_definitions<'f>(&mut self, root: &Path, files: impl Iterator<Item = &'f PathBuf>) {
        for file in files {
            let is_a_chart = |folder: &&Path| root.join(folder).join("Chart.yaml").is_file();
            let folder = file.parent().filter(|it| !it.as_os_str().is_empty());
            match file.ancestors().skip(1).find(is_a_chart) {
                Some(chart) => add(&mut self.helm, chart),
                // An operator needs all its CRDs, also those that do not scale.
                None => add(&mut self.paths, folder.unwrap_or(file)),
            }
        }
    }

    /// By their keys in the configuration.
    pub(super) fn lists(&self) -> [(&'static str, &[String]); 4] {
        [
            ("kustomize", &self.kustomize),
            ("helm", &self.helm),
            ("paths", &self.paths),
            ("type", &self.types),
        ]
    }

    /// The objects in those that it has so far. `None` if one cannot be rendered.
    fn read(&self, root: &Path) -> Option<Vec<WholeDocument>> {
        let within = |paths: &[String]| Vec::from_iter(paths.iter().map(|it| root.join(it)));
        let rendered = ToRender {
            charts: &within(&self.helm),
            values: &[],
            set: &[],
            kustomizations: &within(&self.kustomize),
        };
        let sources = Sources::gather(&Input {
            paths: within(&self.paths),
            renderings: rendered.as_release(&Release::default()),
            ..Input::default()
        });
        (sources.problems.is_empty()).then(|| whole_documents(&sources, |_| true).0)
    }
}

/// Unless it is there already, or in a folder that is.
fn add(paths: &mut Vec<String>, path: &Path) {
    if !paths.iter().any(|it| path.starts_with(it)) {
        let word = with_slashes(path);
        // Without a dot, a name that starts with a dash would be a flag.
        paths.push(match word.is_empty() || word.starts_with('-') {
            true => format!("./{word}"),
            false => word,
        });
    }
}

impl Repository<'_> {
    fn path(&self, file: &str) -> PathBuf {
        let path = Path::new(file);
        let path = path.strip_prefix(self.root).unwrap_or(path);
        path.strip_prefix(".").unwrap_or(path).to_owned()
    }

    /// For each CRD that scales, the file that is most likely its present form.
    fn homes(&self, report: &Report) -> BTreeMap<String, PathBuf> {
        let is_in_a_chart = |row: &TypeRow, file: &Path| {
            row.reason.is_some()
                && file.iter().any(|it| it == "templates")
                && !row.crd.contains('/')
        };
        let rows = report
            .types
            .iter()
            .filter(|row| row.ignored_because.is_none());
        let rows = rows.filter_map(|row| Some((row, self.path(&row.location.as_ref()?.file))));
        let mut rows = Vec::from_iter(
            rows.filter(|(row, file)| row.verdict.declares_scale() || is_in_a_chart(row, file)),
        );
        rows.sort_by_cached_key(|(row, file)| {
            let path = with_slashes(file).to_lowercase();
            let is_a_version = |folder: &&str| {
                folder
                    .trim_start_matches('v')
                    .starts_with(|c: char| c.is_ascii_digit())
            };
            let is_released = path
                .split('/')
                .rev()
                .skip(1)
                .any(|it| is_a_version(&it) || it == "bundle");
            (
                row.reason.is_some(),
                is_released,
                !path.contains("config/crd"),
                path.len(),
            )
        });
        let mut homes = BTreeMap::new();
        for (row, file) in rows {
            homes.entry(row.crd.clone()).or_insert(file);
        }
        homes
    }

    /// The file of the plainest sample of a kind, with those of the objects that it names. With no
    /// sample, a file in which an autoscaler targets the kind: the operator may make it from the rest.
    fn samples(&self, kind: &GroupKind) -> Vec<PathBuf> {
        let file = |it: &WholeDocument| self.path(it.origin.file_name().unwrap_or_default());
        let plainness = |it: &&WholeDocument| {
            let path = file(it);
            let is_an_example = ["example", "sample"]
                .iter()
                .any(|word| with_slashes(&path).contains(word));
            let is_called = path
                .file_stem()
                .is_some_and(|it| it.eq_ignore_ascii_case(&kind.kind));
            let is_old = ["deprecated", "legacy"]
                .iter()
                .any(|word| with_slashes(&path).contains(word));
            let order = (
                !path.starts_with(SAMPLES),
                it.origin.is_test_data(),
                !is_an_example,
                is_old,
                !is_called,
            );
            (order, path.components().count(), it.json.to_string().len())
        };
        let is_plain = |it: &&WholeDocument| {
            !file(it).iter().any(|part| part == "templates") && !it.origin.is_stored()
        };
        let all = || self.documents.iter().filter(is_plain);
        let of_its_group = || all().filter(|it| it.of.kind.group == kind.group);
        let targets_it = |it: &&WholeDocument| {
            it.json["spec"]["scaleTargetRef"]["kind"] == kind.kind
                && of_its_group().any(|other| other.origin.shares_file(&it.origin))
        };
        let own = all().filter(|it| it.of.kind == *kind).min_by_key(plainness);
        let Some(sample) = own.or_else(|| all().filter(targets_it).min_by_key(plainness)) else {
            return Vec::new();
        };
        let named = of_its_group()
            .filter(|it| file(it).parent() == file(sample).parent() && refers_to(sample, it));
        std::iter::once(sample).chain(named).map(file).collect()
    }
}

/// That of the Service which its webhooks call, unless it is the usual one.
fn webhook_port(deployed: &[WholeDocument]) -> Option<u64> {
    let objects = Vec::from_iter(deployed);
    let hooks = deployed
        .iter()
        .flat_map(|it| (&it.json).items_at(&["webhooks"]));
    let mut services = hooks.filter_map(|it| it.text_at(&["clientConfig", "service", "name"]));
    let port = services.find_map(|name| target_port(&objects, name));
    port.filter(|port| *port != u64::from(WEBHOOK_PORT) && (1024..=65535).contains(port))
}

/// The settings in its Deployment. Paths, addresses and secrets are of another place.
fn variables(deployed: &[WholeDocument]) -> BTreeMap<String, String> {
    let is_named_like_one = |it: &&WholeDocument| {
        let name = (&it.json).string_at(&["metadata", "name"]);
        ["operator", "controller", "manager"]
            .iter()
            .any(|word| name.contains(word))
    };
    let mut deployments = deployed
        .iter()
        .filter(|it| it.of.kind.is("apps", "Deployment"));
    let Some(own) = deployments.find(is_named_like_one) else {
        return BTreeMap::new();
    };
    let containers = (&own.json).items_at(&["spec", "template", "spec", "containers"]);
    let main = containers
        .into_iter()
        .find(|it| !it.string_at(&["name"]).contains("proxy"));
    let all = main.into_iter().flat_map(|it| it.items_at(&["env"]));
    let set = all.filter_map(|it| Some((it["name"].as_str()?, it["value"].as_str()?)));
    let is_a_setting = |(name, value): &(&str, &str)| {
        let is_a_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_of_a_server = [
            "HOST", "ADDR", "ADDRESS", "URL", "ENDPOINT", "SERVER", "DSN",
        ]
        .iter()
        .any(|it| name.ends_with(it));
        is_a_name
            && !is_of_a_server
            && !names_a_secret(name)
            && !NOT_PASSED_ON
                .iter()
                .any(|it| name.to_uppercase().starts_with(it))
            && !value.is_empty()
            && !value.starts_with('/')
            && !["://", "$("].iter().any(|it| value.contains(it))
    };
    set.filter(is_a_setting)
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect()
}

//! The files on disk behind the lines of a rendering.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{ApiKind, Location, PodSpec, WELL_KNOWN};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct SourceMap {
    /// What locations call the rendering.
    pub(crate) rendering: Arc<str>,
    /// Its `Chart.yaml` or kustomization.
    pub(crate) head: Arc<str>,
    /// The folder that was rendered.
    pub(crate) folder: Arc<str>,
    pub(crate) is_of_a_chart: bool,
    /// In the order of the output.
    pub(crate) sections: Vec<Section>,
    /// The names of the manifests that a kustomization took in, sorted.
    pub(crate) inputs: Vec<Arc<str>>,
    /// What an object with no template of its own comes of: a chart's helpers, or a
    /// kustomization's resources.
    pub(crate) bases: Vec<FileText>,
    /// The kustomizations and their patches, the last to be applied first.
    pub(crate) patches: Vec<FileText>,
    /// Where the keys that its templates read are set, by key.
    pub(crate) values: BTreeMap<String, Location>,
    /// Whether it has values, or a version of a dependency, that nobody is known to deploy.
    pub(crate) is_guessed: bool,
    /// Whether those are switches that were turned on to see what they make.
    pub(crate) is_switched_on: bool,
    /// Whether it was rendered without a subchart, a template or a generator that may make workloads.
    pub(crate) is_partial: bool,
    /// The parts of a chart whose workloads are turned off, such as `worker`.
    pub(crate) parts_off: Vec<String>,
    /// Whether its values are those of the chart's own tests, in `ci/`.
    pub(crate) is_of_ci: bool,
    /// Whether the chart has the resources of containers among its values.
    pub(crate) takes_resources: bool,
    /// The API versions that its templates ask `.Capabilities` for, and that no cluster serves.
    pub(crate) probed: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct FileText {
    pub(crate) name: Arc<str>,
    pub(crate) text: Arc<str>,
}

/// One document of the output.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Section {
    pub(crate) first_line: usize,
    pub(crate) kind: String,
    /// These two are known for what concerns scaling.
    pub(crate) name: Option<String>,
    pub(crate) namespace: Option<String>,
    pub(crate) template: Option<FileText>,
}

/// A key of a chart's values, and where it is set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ChartValue {
    pub(crate) key: String,
    pub(crate) location: Location,
}

impl fmt::Display for ChartValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} in {}:{}",
            self.key, self.location.file, self.location.line
        )
    }
}

/// The keys under `.Values` that a template's text reads.
pub(crate) fn values_read(text: &str) -> impl Iterator<Item = &str> {
    static KEY: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?-u)\.Values\.(\w+(?:\.\w+)*)").ok());
    let found = KEY.iter().flat_map(move |it| it.captures_iter(text));
    found.filter_map(|it| Some(it.get(1)?.as_str()))
}

impl Section {
    pub(crate) fn is_a_workload(&self) -> bool {
        ApiKind::built_in(&self.kind).is_some_and(|it| it.makes_pods)
            || WELL_KNOWN
                .iter()
                .any(|it| it.has_template && it.kind.kind == self.kind)
    }
}

impl SourceMap {
    fn section_at(&self, at: &Location) -> Option<&Section> {
        let begun = self.sections.partition_point(|it| it.first_line <= at.line);
        self.sections.get(begun.checked_sub(1)?)
    }

    /// Whether it has a workload that is no Job, and that may be in this namespace.
    pub(crate) fn has_workloads_in(&self, namespace: Option<&str>) -> bool {
        let mut workloads = self.sections.iter().filter(|it| it.is_a_workload());
        workloads.any(|it| {
            !it.kind.ends_with("Job")
                && it
                    .namespace
                    .as_deref()
                    .zip(namespace)
                    .is_none_or(|(its, own)| its == own)
        })
    }

    pub(crate) fn names_of<'s>(&'s self, kind: &'s str) -> impl Iterator<Item = &'s str> {
        let sections = self.sections.iter().filter(move |it| it.kind == kind);
        sections.filter_map(|it| it.name.as_deref())
    }

    /// In whatever namespace. A name that has yet to be filled in may be any.
    pub(crate) fn may_have(&self, kind: &str, name: &str) -> bool {
        self.names_of(kind).any(|it| it == name || it.contains('$'))
    }

    pub(crate) fn probes(&self, api_version: &str) -> bool {
        let mut versions = self
            .probed
            .iter()
            .filter_map(|it| it.strip_prefix(api_version));
        versions.any(|kind| !api_version.is_empty() && (kind.is_empty() || kind.starts_with('/')))
    }

    /// The file that has the object's `kind:`, and its text from there to the end of the document.
    fn text_of<'s>(&'s self, section: &'s Section) -> Option<Part<'s>> {
        let Some(template) = &section.template else {
            let documents = self.bases.iter().flat_map(|it| it.parts(&section.kind));
            let name = section.name.as_deref().unwrap_or_default();
            // kustomize may have put a prefix or a suffix to its name.
            let named = documents.filter_map(|it| match it.name()? {
                // Flux may have filled it in.
                its if its.contains('$') => Some((0, it)),
                its => name.contains(its).then_some((its.len(), it)),
            });
            return named.max_by_key(|(length, _)| *length).map(|(_, it)| it);
        };
        let earlier = self
            .sections
            .iter()
            .take_while(|it| it.first_line < section.first_line);
        let twins = earlier.filter(|it| {
            it.kind == section.kind
                && it
                    .template
                    .as_ref()
                    .is_some_and(|it| it.name == template.name)
        });
        let own = template.parts(&section.kind).take(twins.count() + 1).last();
        let of_helper = || {
            self.bases
                .iter()
                .find_map(|it| it.parts(&section.kind).next())
        };
        let whole = Part {
            file: template,
            start: 0,
            text: &template.text,
        };
        // The kind itself may be a value.
        own.or_else(|| of_helper().filter(|_| !template.text.contains("kind:")))
            .or(Some(whole))
    }

    /// Whether the chart leaves this field, in the document at `at`, to whoever turns its switches on.
    pub(crate) fn leaves_open(&self, at: &Location, field: &str) -> bool {
        let part = self
            .section_at(at)
            .filter(|_| self.is_guessed)
            .and_then(|it| self.text_of(it));
        part.is_some_and(|it| it.takes_from_values(field))
    }

    /// Most charts leave all resources to their user, who is also the one to turn autoscaling on.
    /// A chart's own tests that set none do the same. The values tell, as a helper often writes the containers.
    pub(crate) fn leaves_requests_open(&self, spec: &PodSpec) -> bool {
        let sets_none = || spec.containers.iter().all(|it| it.is_bare());
        self.takes_resources && (self.is_guessed || self.is_of_ci && sets_none())
    }

    /// What the template of the document at `at` asks before it renders anything, as an argument.
    pub(crate) fn condition_at(&self, at: &Location) -> Option<String> {
        static IF: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"\{\{-? *(if +(.+?)|end) *-?\}\}").ok());
        let section = self.section_at(at)?;
        let part = self.text_of(section)?;
        let before = part
            .file
            .text
            .get(..part.start + part.text.find("kind:")?)?;
        let mut open = Vec::new();
        for found in IF.as_ref()?.captures_iter(before) {
            match found.get(2) {
                Some(condition) => open.push(condition.as_str()),
                None => _ = open.pop(),
            }
        }
        let condition = open.into_iter().rfind(|it| !it.contains("Capabilities"))?;
        Some(match condition.contains(' ') {
            true => format!("({condition})"),
            false => condition.to_owned(),
        })
    }

    /// Where a line of the rendering is edited.
    pub(crate) fn behind(&self, at: &Location) -> Location {
        let found = self.section_at(at).and_then(|section| {
            let line = at
                .excerpt
                .as_ref()
                .map(|it| bare(&it.text))
                .unwrap_or_default();
            let key = line
                .split_inclusive(':')
                .next()
                .filter(|it| it.ends_with(':'));
            let own = self.text_of(section);
            let patched = |is_it: &dyn Fn(&str) -> bool| {
                let mut patches = self.patches.iter().filter(|it| it.may_patch(section));
                patches.find_map(|file| {
                    Part {
                        file,
                        start: 0,
                        text: &file.text,
                    }
                    .line(is_it)
                })
            };
            // A patch repeats the name, and JSON patches and `replicas` have forms of their own.
            let is_a_value =
                !matches!(key, None | Some("name:" | "kind:" | "apiVersion:")) && Some(line) != key;
            let pointer = format!("/{}", key.unwrap_or_default().trim_end_matches(':'));
            let sets_it = |it: &str| {
                is_a_value
                    && (it.ends_with(&pointer)
                        || key == Some("replicas:") && it.starts_with("count:"))
            };
            patched(&|it| is_a_value && it == line)
                .or_else(|| own?.line(&|it| it == line))
                .or_else(|| patched(&sets_it))
                .or_else(|| own?.line(&|it| key.is_some_and(|key| it.starts_with(key))))
                .or_else(|| own?.line(&|it| it.starts_with("kind:")))
                .or_else(|| own?.line(&|it| !it.is_empty()))
        });
        found.unwrap_or_else(|| Location::start_of(self.head.clone()))
    }

    /// The first of the chart's values that a line of a template reads.
    pub(crate) fn value_behind(&self, line: &Location) -> Option<ChartValue> {
        let mut keys = values_read(&line.excerpt.as_ref()?.text);
        keys.find_map(|key| {
            let location = self.values.get(key)?.clone();
            Some(ChartValue {
                key: key.to_owned(),
                location,
            })
        })
    }
}

/// A line without its indentation and the dash of an item.
fn bare(line: &str) -> &str {
    line.trim().trim_start_matches("- ")
}

/// One document of a file.
#[derive(Clone, Copy)]
struct Part<'f> {
    file: &'f FileText,
    start: usize,
    text: &'f str,
}

impl FileText {
    /// The documents that are of this kind.
    fn parts<'s>(&'s self, kind: &'s str) -> impl Iterator<Item = Part<'s>> {
        let documents = self.text.split_inclusive("\n---").scan(0, |offset, text| {
            let start = std::mem::replace(offset, *offset + text.len());
            Some(Part {
                file: self,
                start,
                text,
            })
        });
        documents.filter(move |it| {
            let mut kinds = it
                .text
                .lines()
                .filter_map(|line| line.strip_prefix("kind:"));
            kinds.any(|it| it.trim().trim_matches(['"', '\'']) == kind)
        })
    }

    /// A JSON patch in a file of its own names no kind.
    fn may_patch(&self, section: &Section) -> bool {
        self.text.contains(&section.kind)
            || !self.text.contains("kind:")
            || self.text.contains("count:")
    }
}

impl<'f> Part<'f> {
    fn name(self) -> Option<&'f str> {
        let (_, metadata) = self.text.split_once("metadata:")?;
        let mut names = metadata
            .split([',', '\n', '{', '}'])
            .filter_map(|it| it.strip_prefix("  name:").or(it.strip_prefix("name:")));
        Some(names.next()?.trim().trim_matches(['"', '\'']))
    }

    fn line(self, is_it: &dyn Fn(&str) -> bool) -> Option<Location> {
        let mut lines = self
            .text
            .split_inclusive('\n')
            .scan(self.start, |offset, line| {
                Some((std::mem::replace(offset, *offset + line.len()), line))
            });
        let (offset, line) = lines.find(|(_, line)| is_it(bare(line)))?;
        let start = offset + line.len() - line.trim_start().len();
        Location::within(
            &self.file.name,
            &self.file.text,
            start..start + line.trim().len(),
        )
    }

    /// Whether a value stands for the field, or a whole block of values that may hold it.
    fn takes_from_values(self, field: &str) -> bool {
        // `spec` has names too.
        let (text, field) = match field.strip_prefix("metadata.") {
            Some(field) => (self.text.split("\nspec:").next().unwrap_or_default(), field),
            None => (self.text, field),
        };
        let lines = Vec::from_iter(text.lines().map(bare));
        let (key, read) = (format!("{field}:"), format!(".{field}"));
        let is_a_block = |above: &str, line: &str| {
            let is_of_metadata =
                |it: &str| ["abels", "nnotations"].iter().any(|word| it.contains(word));
            let is_of_values =
                line.contains("toYaml") || line.contains("indent") && line.contains(".Values");
            is_of_values && !is_of_metadata(line) && !is_of_metadata(above)
        };
        let mut pairs = lines.iter().zip(lines.iter().skip(1));
        pairs.any(|(above, line)| {
            line.split(&read)
                .skip(1)
                .any(|rest| !rest.starts_with(char::is_alphanumeric))
                || line.starts_with(&key) && line.contains("{{")
                || above.starts_with(&key) && line.starts_with("{{")
                || is_a_block(above, line)
        })
    }
}

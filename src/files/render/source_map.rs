//! The files that a rendering was made from.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use flate2::read::GzDecoder;

use super::Helm;
use super::staging::{requirements, subchart};
use crate::analysis::decode::Node;
use crate::analysis::model::{ApiKind, FileText, Location, Section, SourceMap, values_read};
use crate::analysis::validation::takes_kind;
use crate::files::template::{kinds_in, without_actions};
use crate::files::whole::with_documents;
use crate::files::{Source, kustomize, operands, text};
use crate::os::with_slashes;

pub(super) fn shown(path: &Path) -> Arc<str> {
    with_slashes(path.strip_prefix(".").unwrap_or(path)).into()
}

fn headed(rendering: String, folder: &Path, heads: &[&str]) -> SourceMap {
    let head = heads
        .iter()
        .map(|name| folder.join(name))
        .find(|it| it.is_file());
    SourceMap {
        rendering: rendering.into(),
        head: shown(head.as_deref().unwrap_or(folder)),
        folder: shown(folder),
        ..SourceMap::default()
    }
}

/// The documents of an output, each with the template that helm names before it.
fn sections(output: &[u8]) -> Vec<(Section, Option<PathBuf>)> {
    let output = text::decode(output);
    let documents = text::numbered(output.as_bytes()).filter_map(|(range, lines_before)| {
        let document = output.get(range)?;
        let mut section = Section {
            first_line: lines_before + 1,
            kind: kinds_in(document).next().unwrap_or_default().to_owned(),
            ..Section::default()
        };
        if section.is_a_workload() || takes_kind(&section.kind) {
            with_documents(&Source::memory("", document.into()), |root| {
                let field = |key| root.text_at(&["metadata", key]).map(str::to_owned);
                (section.name, section.namespace) = (field("name"), field("namespace"));
            });
        }
        // The path starts with the chart's name, which need not be that of its folder.
        let source = document
            .lines()
            .take(2)
            .find_map(|it| it.strip_prefix("# Source: "));
        Some((
            section,
            source.and_then(|it| Some(it.split_once('/')?.1.into())),
        ))
    });
    documents.collect()
}

/// The namespace of all workloads and consumers that name one, if that is the same.
pub(super) fn only_namespace(map: &SourceMap) -> Option<String> {
    let mut named = BTreeSet::from_iter(map.sections.iter().filter_map(|it| it.namespace.as_ref()));
    named.pop_first().filter(|_| named.is_empty()).cloned()
}

pub(super) fn of_kustomization(rendering: String, folder: &Path, output: &[u8]) -> SourceMap {
    SourceMap {
        sections: sections(output).into_iter().map(|(it, _)| it).collect(),
        ..headed(rendering, folder, &kustomize::NAMES)
    }
}

impl SourceMap {
    /// Whether anything in it can be given a finding that is traced to a line.
    pub(super) fn has_consumers(&self) -> bool {
        self.sections.iter().any(|it| takes_kind(&it.kind))
    }

    pub(super) fn has_autoscalers(&self) -> bool {
        let mut kinds = self.sections.iter().map(|it| &it.kind);
        kinds.any(|it| takes_kind(it) && it != ApiKind::PDB.kind)
    }

    /// For the output of a post-renderer, which drops the comments that name the templates.
    pub(super) fn renumber(&mut self, output: &[u8]) {
        let renumbered = sections(output).into_iter().map(|(section, _)| {
            let before = self
                .sections
                .iter()
                .find(|it| (&it.kind, &it.name) == (&section.kind, &section.name));
            Section {
                template: before.and_then(|it| it.template.clone()),
                ..section
            }
        });
        self.sections = renumbered.collect();
    }
}

/// `linked` are the subcharts that lie elsewhere, each with where helm takes it to be.
pub(super) fn of_chart(
    rendering: String,
    chart: &Path,
    linked: &[(PathBuf, PathBuf)],
    output: &[u8],
) -> SourceMap {
    let read = |within: &Path| {
        let mut elsewhere = linked.iter().rev();
        let elsewhere =
            elsewhere.find_map(|(at, folder)| Some((&**folder, within.strip_prefix(at).ok()?)));
        let (chart, within) = elsewhere.unwrap_or((chart, within));
        template_of(chart, within)
    };
    let mut templates = HashMap::new();
    let sections = sections(output).into_iter().map(|(section, source)| {
        let source =
            source.filter(|_| !section.kind.is_empty() && !operands::has_no_bearing(&section.kind));
        let template = source.and_then(|it| {
            templates
                .entry(it)
                .or_insert_with_key(|it| read(it))
                .clone()
        });
        Section {
            template,
            ..section
        }
    });
    SourceMap {
        is_of_a_chart: true,
        sections: sections.collect(),
        ..headed(rendering, chart, &["Chart.yaml"])
    }
}

pub(super) fn file_text(path: &Path) -> Option<FileText> {
    Some(FileText {
        name: shown(path),
        text: Source::file(path.to_owned(), false).to_text().ok()?.into(),
    })
}

/// helm calls a subchart by its alias or its name, whatever its folder or its archive is called.
fn template_of(chart: &Path, within: &Path) -> Option<FileText> {
    let Ok(below) = within.strip_prefix("charts") else {
        return file_text(&chart.join(within));
    };
    let mut steps = below.iter();
    let called = steps.next()?.to_str()?;
    let (_, list) = requirements(chart);
    let mut dependencies = (&list).items_at(&["dependencies"]).into_iter();
    let aliased = dependencies.find(|it| it.text_at(&["alias"]) == Some(called));
    let name = aliased
        .and_then(|it| it.text_at(&["name"]))
        .unwrap_or(called);
    match subchart(chart, name)? {
        folder if folder.is_dir() => template_of(&folder, steps.as_path()),
        archive => packed(&archive, &Path::new(name).join(steps.as_path())),
    }
}

fn packed(archive: &Path, within: &Path) -> Option<FileText> {
    let mut unpacked = tar::Archive::new(GzDecoder::new(File::open(archive).ok()?));
    let mut entries = unpacked.entries().ok()?.map_while(Result::ok);
    let entry = entries.find(|it| it.path().is_ok_and(|it| it == within))?;
    let mut bytes = Vec::new();
    text::read_bounded(entry, &mut bytes).ok()?;
    Some(FileText {
        name: shown(&archive.join(within)),
        text: text::decode(&bytes).into(),
    })
}

/// Where each key is set that the chart's own templates of workloads and consumers read. A key
/// that no file has is left out. `install` has the place of the values that are in none, and
/// the templates that those were made from.
pub(super) fn values_behind(
    map: &SourceMap,
    helm: &Helm,
    install: Option<(&Location, &[PathBuf])>,
) -> BTreeMap<String, Location> {
    let own = Path::new(&*map.folder).join("templates");
    let templates = map
        .sections
        .iter()
        .filter(|it| it.name.is_some())
        .filter_map(|it| it.template.as_ref());
    let templates = templates
        .filter(|it| Path::new(&*it.name).starts_with(own.strip_prefix(".").unwrap_or(&own)));
    let keys = BTreeSet::from_iter(
        templates
            .chain(&map.bases)
            .flat_map(|it| values_read(&it.text)),
    );
    let mut places = BTreeMap::new();
    let files = std::iter::once(helm.chart.join("values.yaml")).chain(helm.values.iter().cloned());
    let inline = helm.inline.iter().map(|it| {
        (
            Source::memory("", it.as_str().into()),
            install.map(|(at, _)| at),
        )
    });
    let templated = install
        .iter()
        .flat_map(|(_, files)| *files)
        .filter_map(|it| file_text(it));
    let inline = inline.chain(templated.map(|it| {
        (
            Source::memory(&it.name, without_actions(&it.text).into()),
            None,
        )
    }));
    for (source, at) in files
        .map(|it| (Source::file(it, false), None))
        .chain(inline)
    {
        with_documents(&source, |root| {
            for key in &keys {
                let written = key.split('.').try_fold(root, |here, step| here.entry(step));
                let place = written.and_then(Node::key_place).map(|it| Location {
                    // A line of values may hold a secret.
                    excerpt: None,
                    ..at.unwrap_or(&it).clone()
                });
                places.extend(place.map(|it| ((*key).to_owned(), it)));
            }
        });
    }
    places
}

//! The files that a rendering was made from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::analysis::model::{Section, SourceMap};
use crate::files::{Source, kustomize, text};
use crate::os::with_slashes;

fn shown(path: &Path) -> Arc<str> {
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
        sections: Vec::new(),
        inputs: Vec::new(),
        folder: shown(folder),
        is_switched_on: false,
    }
}

pub(super) fn of_kustomization(folder: &Path, mut inputs: Vec<Arc<str>>) -> SourceMap {
    inputs.sort();
    SourceMap {
        inputs,
        ..headed(super::name(folder, ""), folder, &kustomize::NAMES)
    }
}

/// helm names a template before what it makes of it. `linked` are the subcharts that lie
/// elsewhere, each with where helm takes it to be.
pub(super) fn of_chart(
    rendering: String,
    chart: &Path,
    linked: &[(PathBuf, PathBuf)],
    output: &[u8],
) -> SourceMap {
    let on_disk = |template: &Path| {
        let elsewhere = linked
            .iter()
            .rev()
            .find_map(|(within, folder)| Some(folder.join(template.strip_prefix(within).ok()?)));
        let path = elsewhere.unwrap_or_else(|| chart.join(template));
        Some((
            shown(&path),
            Source::file(path, false).to_text().ok()?.into(),
        ))
    };
    let (output, mut templates, mut sections) =
        (text::decode(output), HashMap::new(), Vec::<Section>::new());
    for (line, first_line) in output.lines().zip(1..) {
        // The path starts with the chart's name, which need not be that of its folder.
        if let Some((_, template)) = line
            .strip_prefix("# Source: ")
            .and_then(|it| it.split_once('/'))
        {
            let template = templates
                .entry(template)
                .or_insert_with(|| on_disk(Path::new(template)));
            sections.push(Section {
                first_line,
                kind: String::new(),
                template: template.clone(),
            });
        } else if let Some((kind, section)) = line.strip_prefix("kind: ").zip(sections.last_mut()) {
            kind.trim().clone_into(&mut section.kind);
        }
    }
    SourceMap {
        sections,
        ..headed(rendering, chart, &["Chart.yaml"])
    }
}

//! The files on disk behind the lines of a rendering.

use std::sync::Arc;

use super::Location;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SourceMap {
    /// What locations call the rendering.
    pub(crate) rendering: Arc<str>,
    /// Its `Chart.yaml` or kustomization.
    pub(crate) head: Arc<str>,
    /// In the order of the output.
    pub(crate) sections: Vec<Section>,
    /// The manifests that a kustomization took in, sorted.
    pub(crate) inputs: Vec<Arc<str>>,
    /// The folder that was rendered.
    pub(crate) folder: Arc<str>,
    /// Whether it has switches on that no values in the input turn on.
    pub(crate) is_switched_on: bool,
}

/// One document of a chart's output.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Section {
    pub(crate) first_line: usize,
    pub(crate) kind: String,
    /// The name and the text of the template that it comes of, if that is on disk.
    pub(crate) template: Option<(Arc<str>, Arc<str>)>,
}

impl SourceMap {
    fn section_at(&self, at: &Location) -> Option<&Section> {
        let begun = self.sections.partition_point(|it| it.first_line <= at.line);
        self.sections.get(begun.checked_sub(1)?)
    }

    /// Whether the chart leaves this value, in the document at `at`, to whoever turns its switches on.
    pub(crate) fn leaves_open(&self, at: &Location, value: &str) -> bool {
        let template = self.section_at(at).and_then(|it| it.template.as_ref());
        self.is_switched_on && template.is_some_and(|(_, text)| text.contains(&format!(".{value}")))
    }

    /// Where a line of the rendering is edited.
    pub(crate) fn behind(&self, at: &Location) -> Location {
        match self
            .section_at(at)
            .and_then(|it| Some((&it.kind, it.template.as_ref()?)))
        {
            Some((kind, (file, text))) => {
                line_like(at, kind, file, text).unwrap_or_else(|| Location::start_of(file.clone()))
            }
            None => Location::start_of(self.head.clone()),
        }
    }
}

/// helm names the template and not the line. The same line, or else one with the same key, is
/// sought from where the template starts on this kind of object.
fn line_like(at: &Location, kind: &str, file: &Arc<str>, text: &str) -> Option<Location> {
    let excerpt = at.excerpt.as_ref()?;
    let rendered = excerpt.text.trim();
    let key = rendered
        .split_inclusive(':')
        .next()
        .filter(|key| key.ends_with(':'))?;
    let start = text.find(&format!("kind: {kind}")).unwrap_or_default();
    let lines = text
        .get(start..)?
        .split_inclusive('\n')
        .scan(start, |offset, line| {
            let indented = std::mem::replace(offset, *offset + line.len());
            Some((indented + line.len() - line.trim_start().len(), line.trim()))
        });
    let alike = lines
        .take_while(|(_, line)| *line != "---")
        .filter(|(_, line)| line.starts_with(key));
    let (offset, line) = alike.min_by_key(|(_, line)| *line != rendered)?;
    Location::within(file, text, offset..offset + line.len())
}

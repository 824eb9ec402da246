//! What to read: files, folders, standard input and renderings.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::remote::Unseen;
use super::render::{self, Release, Rendered};
use super::source::is_stdin;
use super::{Excludes, Rendering, Source, markers, template, test_data, walk};
use crate::analysis::model::{NotChecked, Problem, Purpose, SourceMap, Unrendered};
use crate::os;

/// What the user asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Input {
    /// Files and folders; `-` is standard input.
    pub(crate) paths: Vec<PathBuf>,
    pub(crate) renderings: Vec<Rendering>,
    /// Renders the charts and kustomizations that are found, the charts as this release.
    pub(crate) render: Option<Release>,
    /// CRDs that are not judged themselves.
    pub(crate) crds: Vec<PathBuf>,
    pub(crate) excludes: Excludes,
}

/// The sources that could be had, and why the others could not.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    pub(crate) found: Vec<Source>,
    /// Go and Rust.
    pub(crate) code: Vec<Source>,
    /// Files with an ending such as `.tmpl`, which are only counted.
    pub(super) templates: Vec<Source>,
    /// The paths that were given. The code of their CRDs may lie above them.
    pub(super) given: Vec<PathBuf>,
    pub(crate) problems: Vec<Problem>,
    pub(crate) renderings: Vec<SourceMap>,
    pub(super) not_checked: Vec<NotChecked>,
    /// What stands in the templates that no rendering turned on.
    pub(super) unrendered: Unrendered,
    /// Whether a rendering failed because of this machine, and so may work on another.
    pub(crate) has_failed_tool: bool,
}

impl Sources {
    /// Every file is taken as it is, whatever folder it is in.
    pub(crate) fn gather(input: &Input) -> Self {
        Self::with_purposes(input, |_| Purpose::Deployed).and_rendered(input)
    }

    /// The same, with test data and samples told from the rest.
    pub(crate) fn of_repository(input: &Input) -> Self {
        let sources = Self::with_purposes(input, |purpose| purpose);
        match input.render.is_none() && input.renderings.is_empty() {
            true => sources,
            false => os::deferring_signals(|| sources.and_rendered(input)),
        }
    }

    /// The files of a dump.
    pub(crate) fn of_dump(paths: &[PathBuf]) -> Self {
        let mut sources = Self::default();
        for path in paths {
            let before = sources.found.len() + sources.problems.len();
            sources.add(path, None, |_| Purpose::Deployed);
            if before == sources.found.len() + sources.problems.len() {
                let problem = format!("{} holds no .yaml, .yml or .json file", path.display());
                sources.problems.push(Problem::new(problem));
            }
        }
        drop_repeats(&mut sources.found);
        sources.found = sources.found.into_iter().map(Source::in_dump).collect();
        sources
    }

    fn with_purposes(input: &Input, purpose: fn(Purpose) -> Purpose) -> Self {
        let mut sources = Self::default();
        for path in &input.crds {
            sources.add(path, Some(&Excludes::default()), |_| Purpose::Reference);
        }
        sources.code.clear();
        sources.templates.clear();
        sources
            .found
            .iter_mut()
            .for_each(|it| it.set_purpose(Purpose::Reference));
        for path in &input.paths {
            sources.add(path, Some(&input.excludes), purpose);
        }
        if input.paths.len() + input.crds.len() > 1 {
            // Of two ways to one file, the one on which it is no test data is kept.
            sources
                .found
                .sort_by_key(|it| it.purpose() == Purpose::TestData);
            drop_repeats(&mut sources.found);
            drop_repeats(&mut sources.code);
            drop_repeats(&mut sources.templates);
        }
        test_data::take_back_resources(&mut sources.found);
        let rendered = input.renderings.iter().map(Rendering::input);
        sources.given = input
            .paths
            .iter()
            .cloned()
            .chain(rendered.map(Path::to_owned))
            .collect();
        sources
    }

    fn and_rendered(mut self, input: &Input) -> Self {
        if let Some(release) = &input.render {
            render::all_found(&mut self, release);
        }
        for rendering in &input.renderings {
            match rendering.run() {
                Ok(rendered) => self.add_rendered(rendered, true),
                Err(error) => self.problems.push(Problem::new(error)),
            }
        }
        self
    }

    /// With no `excludes` the path is of a dump. Then not even an ignore file leaves anything out,
    /// and a stream is not read yet, as it may be larger than the memory.
    fn add(&mut self, path: &Path, excludes: Option<&Excludes>, purpose: fn(Purpose) -> Purpose) {
        let problem = |error| Problem::new(format!("{}: {error}", path.display()));
        let is_dump = excludes.is_none();
        if is_stdin(path) {
            return self.add_stream(path, is_dump);
        }
        let walk =
            || excludes.map_or_else(|| walk::whole_folder(path), |it| walk::folder(path, it));
        match path.metadata() {
            Err(error) => self.problems.push(problem(error)),
            Ok(found) if found.is_dir() => match walk() {
                Ok(found) => {
                    self.problems.extend(found.problems);
                    for file in found.files {
                        let purpose = purpose(file.layout.purpose);
                        self.add_file(Source::walked(file, purpose));
                    }
                }
                Err(error) => self.problems.push(problem(error)),
            },
            Ok(_) if excludes.is_some_and(|it| it.covers_file(path)) => {}
            Ok(found) if found.is_file() => self.add_file(Source::file(path.to_owned(), true)),
            Ok(_) => self.add_stream(path, is_dump),
        }
    }

    fn add_file(&mut self, file: Source) {
        match Path::new(&*file.name) {
            name if markers::is_code(name) => self.code.push(file),
            name if template::has_template_ending(name) && !file.named => self.templates.push(file),
            _ => self.found.push(file),
        }
    }

    pub(super) fn add_unseen(&mut self, (counts, gap): Unseen) {
        self.unrendered += counts;
        self.not_checked.push(gap);
    }

    pub(super) fn add_rendered(&mut self, rendered: Rendered, named: bool) {
        let Rendered {
            mut map,
            output,
            namespace,
            ..
        } = rendered;
        // Each rendering is a cluster of its own, and is known by its name.
        let name = map.rendering.clone();
        for number in 2.. {
            if self
                .renderings
                .iter()
                .all(|it| it.rendering != map.rendering)
            {
                break;
            }
            map.rendering = format!("{name} #{number}").into();
        }
        let head = self.found.iter().find(|it| it.name == map.head);
        let has_no_code = !named && head.is_some_and(Source::has_no_code);
        let source = Source::rendered(&map.rendering, output, namespace.as_deref(), named);
        self.found.push(source.where_no_code_is(has_no_code));
        self.renderings.push(map);
    }

    fn add_stream(&mut self, path: &Path, is_dump: bool) {
        let stream = Source::stream(path);
        match if is_dump {
            Ok(stream)
        } else {
            stream.buffered()
        } {
            Ok(stream) => self.found.push(stream),
            Err(problem) => self.problems.push(problem),
        }
    }
}

fn drop_repeats(sources: &mut Vec<Source>) {
    let mut seen = HashSet::new();
    sources.retain(|source| {
        source
            .real_path()
            .is_none_or(|path| seen.insert(path.into_owned()))
    });
}

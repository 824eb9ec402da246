//! Finds the types in an operator's source that its CRDs are generated from.

mod go;
mod rust;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use memchr::memmem;
use rayon::prelude::*;
use regex::Regex;

use super::layout::within_repository;
use super::{Excludes, Source, Sources, sniff, walk};
use crate::analysis::model::{
    Crd, FieldPath, Location, MarkedPath, Marker, PerPath, Purpose, ScalePath,
};

/// No file of types that people edit is larger.
const LARGEST: usize = 2 << 20;

pub(super) fn is_code(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    let is_generated = name.starts_with(b"zz_") || name.ends_with(b".pb.go");
    name.ends_with(b".rs")
        || name.ends_with(b".go") && !name.ends_with(b"_test.go") && !is_generated
}

/// `crds` are those that scale. Their types are found even if they have no marker.
pub(super) fn find(sources: &Sources, crds: &[Arc<Crd>]) -> Vec<Marker> {
    let own = crds
        .iter()
        .filter(|crd| crd.meta.origin.purpose().is_judged() && !crd.meta.origin.is_stored());
    let generated = HashSet::from_iter(
        own.clone()
            .filter(|crd| crd.is_generated)
            .map(|crd| crd.kind.kind.as_bytes()),
    );
    let mut markers = in_files(&sources.code, &generated);
    let is_marked = |crd: &Arc<Crd>| markers.iter().any(|it| it.is_of(&crd.kind));
    if own.clone().any(|crd| !is_marked(crd)) {
        let heads: &[_] = if generated.is_empty() {
            &["Cargo.toml"]
        } else {
            &["go.mod"]
        };
        let above = in_files(&code_above(sources, heads), &generated);
        let is_wanted = |it: &Marker| {
            own.clone()
                .any(|crd| it.is_of(&crd.kind) && !is_marked(crd))
        };
        let above = Vec::from_iter(above.into_iter().filter(is_wanted));
        markers.extend(above.into_iter().map(|it| Marker {
            is_given: false,
            ..it
        }));
    }
    markers
}

/// The code of the modules that the given paths lie in, as for `check config/crd`.
fn code_above(sources: &Sources, heads: &[&str]) -> Vec<Source> {
    let module = |given: &PathBuf| {
        let real = given.canonicalize().ok()?;
        let is_module = |folder: &Path| heads.iter().any(|name| folder.join(name).is_file());
        let steps = within_repository(&real)
            .position(is_module)
            .filter(|&steps| steps > 0)?;
        // The path as the user wrote it is shown, if it leads to the same folder.
        let as_written = given
            .ancestors()
            .nth(steps)
            .map(|it| Path::new(".").join(it));
        let module = real.ancestors().nth(steps)?;
        Some(
            as_written
                .filter(|it| it.canonicalize().is_ok_and(|it| it == module))
                .unwrap_or(module.to_owned()),
        )
    };
    let modules = BTreeSet::from_iter(sources.given.iter().filter_map(module));
    let files = modules
        .iter()
        .filter_map(|it| walk::folder(it, &Excludes::default()).ok())
        .flat_map(|it| it.files);
    files
        .filter(|it| is_code(&it.shown))
        .map(|it| Source::walked(it, Purpose::Deployed))
        .collect()
}

fn in_files(code: &[Source], kinds: &HashSet<&[u8]>) -> Vec<Marker> {
    let is_rust = |source: &Source| source.name.ends_with(".rs");
    let may_have_one = |buffer: &mut Vec<u8>, source: &Source| {
        let Ok(Some(text)) = source.read_up_to(LARGEST, buffer) else {
            return false;
        };
        let declared = memmem::find_iter(text, b"\ntype ")
            .filter_map(|at| sniff::words(text.get(at + 6..)?).next());
        match is_rust(source) {
            true => sniff::contains(text, "#[kube(") && rust::may_scale(text),
            false => {
                sniff::contains(text, "+kubebuilder:")
                    && (sniff::contains(text, go::SCALE) || { declared }
                        .any(|name| kinds.contains(name)))
            }
        }
    };
    let marked: Vec<_> = code
        .par_iter()
        .map_init(Vec::new, |buffer, it| {
            may_have_one(buffer, it).then_some(it)
        })
        .flatten()
        .collect();
    let package = |source: &Source| Path::new(&*source.name).parent().map(Path::to_owned);
    let (of_rust, of_go): (Vec<&Source>, Vec<&Source>) =
        marked.into_iter().partition(|it| is_rust(it));
    let mut packages = BTreeMap::from_iter(of_go.into_iter().map(|it| (package(it), Vec::new())));
    for source in code.iter().filter(|it| !is_rust(it)) {
        packages
            .entry(package(source))
            .and_modify(|files| files.push(source));
    }
    let of_go = packages
        .into_par_iter()
        .flat_map_iter(|(_, files)| go::markers(&files, kinds));
    of_go
        .chain(of_rust.into_par_iter().flat_map_iter(rust::markers))
        .collect()
}

fn text_of(source: &Source) -> Option<String> {
    let mut buffer = Vec::new();
    Some(super::text::decode(source.read_up_to(LARGEST, &mut buffer).ok()??).into_owned())
}

/// The paths among the arguments of a marker or an attribute, which stand at `arguments` in a
/// file's text. Older releases of kube-rs take them as JSON in a string. `is_code` is false for a
/// byte in a comment among them.
fn paths(
    file: &Arc<str>,
    text: &str,
    arguments: Range<usize>,
    is_code: impl Fn(usize) -> bool,
) -> PerPath<Option<MarkedPath>> {
    static ARGUMENT: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let key = r"(spec|status|selector|label_?[sS]elector)(?:_?[rR]eplicas)?_?[pP]ath";
        Regex::new(&format!(
            r#"{key}\\?"?\s*[=:](?:\s*\\?["`]|[ \t]*)([^\s,"`\\]*)"#
        ))
        .ok()
    });
    let written = text.get(arguments.clone()).unwrap_or_default();
    PerPath::from_fn(|scale_path| {
        let all = ARGUMENT.as_ref()?.captures_iter(written);
        let mut all = all.filter(|it| {
            it.get(0)
                .is_some_and(|it| is_code(arguments.start + it.start()))
        });
        let value = all
            .find(|found| match &found[1] {
                "spec" => scale_path == ScalePath::Spec,
                "status" => scale_path == ScalePath::Status,
                _ => scale_path == ScalePath::Selector,
            })?
            .get(2)?;
        let bytes = arguments.start + value.start()..arguments.start + value.end();
        Some(MarkedPath {
            path: FieldPath::new(value.as_str()),
            at: Location::within(file, text, bytes.clone())?.into(),
            bytes,
        })
    })
}

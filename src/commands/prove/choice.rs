//! `--type` and `--sample`: which types are proved, and on which objects.

use std::path::{Path, PathBuf};

use super::candidate::Candidate;
use crate::analysis::decode::Node;
use crate::analysis::model::{Proof, ProofOutcome, listed};
use crate::files::WholeDocument;

#[derive(Default)]
pub(crate) struct Choice {
    /// As kubectl takes them.
    pub(crate) types: Vec<String>,
    /// Files, or else objects of the input as `NAME` or `KIND/NAME`.
    pub(crate) samples: Vec<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("the input has no type {name:?} that declares /scale; it has {known}")]
    NoSuchType { name: String, known: String },
    #[error("the sample {0:?} is neither a file nor the name of an object in the input")]
    NoSuchSample(PathBuf),
    #[error("the sample {0:?} has no object in the API group of a type that is to be proved")]
    UnrelatedSample(PathBuf),
}

impl Choice {
    /// They are read with the input.
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.samples.iter().filter(|sample| sample.is_file())
    }

    /// Marks the candidates that are chosen, and leaves each only the samples that are.
    pub(super) fn apply<'a>(
        &self,
        candidates: &mut [Candidate<'a>],
        documents: &'a [WholeDocument],
    ) -> Result<(), Error> {
        for name in &self.types {
            if !candidates.iter().any(|it| it.is_called(name)) {
                let mut known = Vec::from_iter(candidates.iter().map(|it| &it.crd.meta.name));
                known.sort();
                known.dedup();
                return Err(Error::NoSuchType {
                    name: name.clone(),
                    known: match known.is_empty() {
                        true => "none".to_owned(),
                        false => listed(known),
                    },
                });
            }
        }
        let is_in_question = |it: &Candidate<'_>| {
            self.types.is_empty() || self.types.iter().any(|name| it.is_called(name))
        };
        for sample in &self.samples {
            let objects = Vec::from_iter(documents.iter().filter(|it| is_named_by(it, sample)));
            if objects.is_empty() && !sample.is_file() {
                return Err(Error::NoSuchSample(sample.clone()));
            }
            let in_question = candidates.iter_mut().filter(|it| is_in_question(it));
            let (mut own, mut others): (Vec<_>, Vec<_>) =
                in_question.partition(|it| objects.iter().any(|one| one.of.kind == it.crd.kind));
            // The operator may make an object of the type from one of another kind.
            others.retain(|it| {
                (objects.iter()).any(|one| one.of.kind.group == it.crd.kind.group)
                    && (it.samples.is_empty() || !self.types.is_empty())
            });
            if own.is_empty() {
                own = others;
            }
            if own.is_empty() {
                return Err(Error::UnrelatedSample(sample.clone()));
            }
            own.into_iter().for_each(|it| it.chosen.extend(&objects));
        }
        for candidate in candidates {
            candidate.is_named = match self.types.is_empty() {
                true => !candidate.chosen.is_empty(),
                false => is_in_question(candidate),
            };
            if !candidate.chosen.is_empty() {
                let chosen = candidate.chosen.iter().copied();
                candidate.samples = chosen
                    .filter(|it| it.of.kind == candidate.crd.kind)
                    .collect();
            }
        }
        Ok(())
    }

    /// Takes out the candidates that are not chosen, and says so of each of their versions.
    pub(super) fn pass_over(&self, candidates: &mut Vec<Candidate<'_>>) -> Vec<Proof> {
        let reason = match (self.types.is_empty(), self.samples.is_empty()) {
            (true, true) => return Vec::new(),
            (true, false) => "it was not run, since no chosen sample is of this type",
            (false, _) => "it was not run, since it is not among the chosen types",
        };
        let others = candidates.extract_if(.., |it| !it.is_named);
        Vec::from_iter(others.flat_map(|it| {
            let scaling = it.crd.served().filter(|version| version.scale.is_some());
            let skipped = ProofOutcome::Skipped(reason.to_owned());
            Vec::from_iter(scaling.map(|version| it.proof(&version.name, skipped.clone())))
        }))
    }
}

fn is_named_by(document: &WholeDocument, sample: &Path) -> bool {
    if sample.is_file() {
        let file = document.origin.file_name().map(Path::new);
        let same_name = file.filter(|it| it.file_name() == sample.file_name());
        return same_name.is_some_and(|it| it.canonicalize().ok() == sample.canonicalize().ok());
    }
    let (word, kind) = (sample.to_string_lossy(), &document.of.kind.kind);
    let (of_kind, name) = word.split_once('/').unwrap_or((kind, &word));
    let names = ["name", "generateName"].map(|key| (&document.json).text_at(&["metadata", key]));
    of_kind.eq_ignore_ascii_case(kind) && names.contains(&Some(name))
}

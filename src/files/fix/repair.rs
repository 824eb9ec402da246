//! Applies fixes to a text, one at a time, checking each against a fresh parse.

use serde_json::Value;

use super::advice::{self, Generator};
use super::plan::{self, Change, Edit, Fix};
use super::splice::{self, Obstacle};
use crate::analysis::decode::{self, Node, TypeMeta};
use crate::analysis::model::{Crd, Definition, Finding, Object, Role, Verdict};
use crate::files::yaml::{self, Cursor, Detail, SourceText, YamlError};
use crate::files::{objects_in, text};

/// What to fix, and what is known beyond the file.
pub(crate) struct Fixer<'a> {
    pub(crate) allow_unsafe: bool,
    /// The objects of the whole input, which can show a misspelt path.
    pub(crate) objects: Vec<&'a Object>,
    /// What the user has chosen to live with.
    pub(crate) ignored: &'a [Finding],
}

#[derive(Debug, Default)]
pub(crate) struct FixedText {
    pub(crate) text: String,
    /// The fixes that were made, in words.
    pub(crate) made: Vec<String>,
    /// What was not fixed, and what else must change.
    pub(crate) advice: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {source}")]
pub(crate) struct ParseError {
    line: usize,
    source: YamlError,
}

/// The outcome of fixing one CRD as far as it goes.
struct Fixed {
    text: String,
    crd: Crd,
    made: Vec<(String, Fix)>,
}

/// Calls `read` with the definitions among the documents of a text.
fn with_definitions<T>(
    text: &str,
    read: impl FnOnce(&[Cursor<'_>], Vec<(Cursor<'_>, TypeMeta)>) -> T,
) -> Result<T, YamlError> {
    let documents = yaml::parse(text, Detail::Whole)?;
    let placed = SourceText::unnamed(text);
    let roots: Vec<_> = documents
        .iter()
        .map(|document| document.root(&placed))
        .collect();
    let objects = roots.iter().flat_map(|&root| objects_in(root));
    Ok(read(
        &roots,
        objects
            .filter_map(|(node, of)| Some((node, of.filter(decode::is_definition)?)))
            .collect(),
    ))
}

/// The `nth` definition of a text.
fn crd_in(text: &str, nth: usize) -> Option<(Crd, Option<Generator>)> {
    let read = with_definitions(text, |_, found| {
        let (node, of) = found.get(nth)?;
        Some((
            decode::crd(*node, of, node.origin()).ok()?,
            Generator::of(*node),
        ))
    });
    read.ok().flatten()
}

/// Every definition of a text, and how many documents there are.
fn contents(text: &str) -> Option<(usize, Vec<Value>)> {
    with_definitions(text, |roots, found| {
        (
            roots.len(),
            found.into_iter().map(|(node, _)| node.to_json()).collect(),
        )
    })
    .ok()
}

fn edited(text: &str, nth: usize, edit: &Edit) -> Result<String, Obstacle> {
    let mut expected = contents(text).ok_or(Obstacle::Unwritable)?;
    let parent = expected
        .1
        .get_mut(nth)
        .and_then(|crd| crd.pointer_mut(&edit.parent.pointer())?.as_object_mut());
    let parent = parent.ok_or(Obstacle::Unwritable)?;
    let (key, value) = match &edit.change {
        Change::Set(value) => (edit.key.as_str(), value.clone()),
        Change::Rename(name) => (*name, parent.remove(&edit.key).unwrap_or_default()),
    };
    parent.insert(key.to_owned(), value);
    let splices = with_definitions(text, |_, found| {
        splice::splices(text, found.get(nth).ok_or(Obstacle::Unwritable)?.0, edit)
    });
    let mut candidates = splices
        .map_err(|_| Obstacle::Unwritable)??
        .into_iter()
        .filter_map(|splice| splice.applied_to(text));
    candidates
        .find(|candidate| contents(candidate).as_ref() == Some(&expected))
        .ok_or(Obstacle::Unwritable)
}

/// For each version, whether the CRD is refused , and its verdict.

fn standing(definition: &Definition<'_>) -> Vec<(bool, Verdict)> {
    definition
        .subresources
        .iter()
        .map(|subresource| (subresource.refused, subresource.verdict()))
        .collect()
}

fn is_worse(after: &[(bool, Verdict)], before: &[(bool, Verdict)]) -> bool {
    after
        .iter()
        .zip(before)
        .any(|(after, before)| after.0 && !before.0 || after.1 > before.1)
}

impl Fixer<'_> {
    /// Fixes every CRD of a file. A file with a document that does not parse is refused whole.
    pub(crate) fn repair(&self, whole: &str) -> Result<FixedText, ParseError> {
        let mut repair = FixedText::default();
        let mut lines_before = 0;
        for piece in text::documents(whole.as_bytes()).filter_map(|range| whole.get(range)) {
            let count = with_definitions(piece, |_, found| found.len());
            let count = count.map_err(|source| ParseError {
                line: lines_before + source.line,
                source,
            })?;
            lines_before += text::count_lines(piece.as_bytes());
            let fixed = (0..count).fold(piece.to_owned(), |piece, nth| {
                self.fix_one(piece, nth, &mut repair)
            });
            repair.text += &fixed;
        }
        Ok(repair)
    }

    fn judge<'c>(&self, crd: &'c Crd) -> Definition<'c> {
        let own: Vec<&Object> = self
            .objects
            .iter()
            .copied()
            .filter(|object| object.meta.kind == crd.kind)
            .collect();
        Definition::new(crd, &own)
    }

    /// The fixes that a CRD is open to, each with its version.
    fn fixes(&self, definition: &Definition<'_>) -> Vec<(String, Fix)> {
        let subresources = definition
            .subresources
            .iter()
            .filter(|subresource| subresource.version.served || subresource.refused);
        let fixes = subresources.flat_map(|subresource| {
            let keys = subresource
                .version
                .stray_keys
                .iter()
                .filter_map(plan::of_stray_key);
            let paths = Role::ALL
                .into_iter()
                .filter_map(|role| plan::of_path(subresource, role));
            keys.chain(paths)
                .chain(plan::of_status(subresource))
                .map(|fix| (subresource.version.name.clone(), fix))
        });
        let is_ignored = |(version, fix): &(String, Fix)| {
            let crd = &definition.crd.meta.name;
            self.ignored.iter().any(|finding| {
                finding.rule == fix.rule
                    && finding.subject.name == *crd
                    && finding.version.as_ref() == Some(version)
            })
        };
        fixes.filter(|fix| !is_ignored(fix)).collect()
    }

    fn fix_one(&self, text: String, nth: usize, repair: &mut FixedText) -> String {
        let Some((crd, generator)) = crd_in(&text, nth).filter(|(crd, _)| crd.means_to_scale())
        else {
            return text;
        };
        let mut blocked = Vec::new();
        let fixed = self.as_far_as_it_goes(&text, nth, &crd, self.allow_unsafe, &mut blocked);
        let name = &crd.meta.name;
        repair.made.extend(
            fixed
                .made
                .iter()
                .map(|(version, fix)| format!("{name} {version}: {}", fix.summary)),
        );
        let open = self.fixes(&self.judge(&fixed.crd));
        let mut advice: Vec<(String, String)> = Vec::new();
        for (version, fix) in &open {
            let why_not = blocked
                .iter()
                .find(|(other, _)| other == fix)
                .map(|(_, obstacle)| obstacle);
            advice.push((
                version.clone(),
                match why_not {
                    Some(obstacle) => format!("not done, as {obstacle}: {}", fix.summary),
                    None => format!("with --unsafe: {}", fix.summary),
                },
            ));
        }
        advice.extend(advice::by_hand(&self.judge(&fixed.crd), self.ignored));
        let in_full = self.as_far_as_it_goes(&text, nth, &crd, true, &mut blocked);
        advice.extend(advice::for_the_source(
            &self.judge(&crd),
            &self.judge(&in_full.crd),
            generator,
        ));
        repair.advice.extend(
            advice
                .into_iter()
                .map(|(version, line)| format!("{name} {version}: {line}")),
        );
        fixed.text
    }

    /// One fix can uncover another, and a step back is all right if later ones make up for it.
    /// If they do not, that step is ruled out and the work starts again.
    fn as_far_as_it_goes(
        &self,
        text: &str,
        nth: usize,
        crd: &Crd,
        allow_unsafe: bool,
        blocked: &mut Vec<(Fix, Obstacle)>,
    ) -> Fixed {
        let at_first = standing(&self.judge(crd));
        loop {
            let mut state = Fixed {
                text: text.to_owned(),
                crd: crd.clone(),
                made: Vec::new(),
            };
            let mut step_back = None;
            loop {
                let definition = self.judge(&state.crd);
                let is_new = |fix: &Fix| {
                    blocked.iter().all(|(other, _)| other != fix)
                        && state.made.iter().all(|(_, other)| other != fix)
                };
                let next = self
                    .fixes(&definition)
                    .into_iter()
                    .find(|(_, fix)| (fix.safe || allow_unsafe) && is_new(fix));
                let Some((version, fix)) = next else { break };
                let text = fix
                    .edits
                    .iter()
                    .try_fold(state.text.clone(), |text, edit| edited(&text, nth, edit));
                match text
                    .and_then(|text| Ok((crd_in(&text, nth).ok_or(Obstacle::Unwritable)?.0, text)))
                {
                    Err(obstacle) => blocked.push((fix, obstacle)),
                    Ok((crd, text)) => {
                        if is_worse(&standing(&self.judge(&crd)), &standing(&definition)) {
                            step_back = Some(fix.clone());
                        }
                        state.made.push((version, fix));
                        (state.text, state.crd) = (text, crd);
                    }
                }
            }
            match step_back.filter(|_| is_worse(&standing(&self.judge(&state.crd)), &at_first)) {
                Some(fix) => blocked.push((fix, Obstacle::Worsens)),
                None => return state,
            }
        }
    }
}

//! A node of a manifest that knows the way to it, and the defects that start from one.

use std::ops::Deref;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::analysis::decode::{Node, Shape};
use crate::analysis::model::{
    Change, Confidence, Defect, DefectKind, Edit, KeyPath, KeyStep, Releases, Safety,
};

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

#[derive(Clone)]
pub(crate) struct Entry<'a, N> {
    node: N,
    steps: Vec<Step<'a>>,
}

impl<N> Deref for Entry<'_, N> {
    type Target = N;

    fn deref(&self) -> &N {
        &self.node
    }
}

/// Who refuses a manifest.
#[derive(Clone, Copy)]
pub(crate) enum Judge {
    ApiServer,
    /// The API server, when a client asks for strict validation as kubectl does.
    Strict,
    Kubectl,
    KedaWebhook,
    VpaWebhook,
}

impl Judge {
    fn refuses(self, words: &str) -> String {
        match self {
            Self::ApiServer => format!("the API server refuses it: {words}"),
            Self::Strict => format!(
                "kubectl apply is refused: {words}. A client that does not validate loses the field"
            ),
            Self::Kubectl => format!("kubectl refuses it: {words}"),
            Self::KedaWebhook => format!("KEDA's webhook refuses it: {words}"),
            Self::VpaWebhook => format!("the VPA's webhook refuses it: {words}"),
        }
    }
}

/// Whether a tool or a script may have yet to fill the text in: `$MAX`, `<name>`, `__TAG__`, `CHANGEME`.
pub(crate) fn is_unfilled(text: &str) -> bool {
    static MARK: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"[$<{@#\[]|\(\(|%\w|__|[A-Z]{4}|[A-Z]_[A-Z]").ok());
    MARK.as_ref().is_some_and(|mark| mark.is_match(text))
}

impl<'a, N: Node<'a>> Entry<'a, N> {
    pub(crate) fn root(node: N) -> Self {
        let steps = Vec::new();
        Self { node, steps }
    }

    fn below(&self, step: Step<'a>, node: N) -> Self {
        let steps = [&self.steps[..], &[step]].concat();
        Self { node, steps }
    }

    /// The value under `key`, unless that is null.
    pub(crate) fn field(&self, key: &'a str) -> Option<Self> {
        Some(self.below(Step::Key(key), self.node.get(key)?))
    }

    pub(crate) fn field_at(&self, keys: &[&'a str]) -> Option<Self> {
        let steps = self.steps.iter().copied();
        Some(Self {
            node: self.node.at(keys)?,
            steps: steps.chain(keys.iter().copied().map(Step::Key)).collect(),
        })
    }

    pub(crate) fn follow(&self, path: &KeyPath) -> Option<N> {
        path.steps()
            .iter()
            .try_fold(self.node, |here, step| match step {
                KeyStep::Key(key) => here.entry(key),
                KeyStep::Index(index) => here.items().get(*index).copied(),
            })
    }

    /// Those that are null too.
    pub(crate) fn fields(&self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.node.entries().into_iter();
        entries.map(|(key, node)| (key, self.below(Step::Key(key), node)))
    }

    pub(crate) fn members(&self) -> Vec<Self> {
        let items = self.node.items().into_iter().enumerate();
        items
            .map(|(index, node)| self.below(Step::Index(index), node))
            .collect()
    }

    pub(crate) fn members_at(&self, keys: &[&'a str]) -> Vec<Self> {
        let list = self.field_at(keys);
        list.map(|it| it.members()).unwrap_or_default()
    }

    /// Its text, unless that has yet to be filled in.
    pub(crate) fn literal(&self) -> Option<&'a str> {
        self.node.text().filter(|text| !is_unfilled(text))
    }

    pub(crate) fn is_unfilled(&self) -> bool {
        self.node.text().is_some_and(is_unfilled)
    }

    pub(crate) fn path(&self) -> KeyPath {
        let steps = self.steps.iter();
        steps.fold(KeyPath::default(), |path, step| match *step {
            Step::Key(key) => path.key(key),
            Step::Index(index) => path.index(index),
        })
    }

    /// Its value, in a sentence.
    pub(crate) fn shown(&self) -> String {
        match self.node.shape() {
            Shape::Null => "empty".to_owned(),
            Shape::List => "a list".to_owned(),
            Shape::Map => "a mapping".to_owned(),
            _ => self.node.to_json().to_string(),
        }
    }

    fn edit(&self, change: Change) -> Edit {
        let (parent, key) = self.path().split_last();
        Edit {
            parent,
            key,
            change,
        }
    }

    pub(crate) fn becoming(&self, value: impl Into<Value>) -> Edit {
        self.edit(Change::Set(value.into()))
    }

    pub(crate) fn renamed(&self, name: &'static str) -> Edit {
        self.edit(Change::Rename(name))
    }

    pub(crate) fn removed(&self) -> Edit {
        self.edit(Change::Remove)
    }

    pub(crate) fn defect(&self, kind: DefectKind, message: String, effect: &str) -> Defect {
        let is_a_value = !matches!(self.node.shape(), Shape::List | Shape::Map | Shape::Null);
        Defect {
            kind,
            field: self.path(),
            clashes_with: None,
            is_a_lack: self.node.shape() == Shape::Text(""),
            at: match is_a_value {
                true => self.node.place(),
                false => self.node.key_place(),
            },
            message,
            effect: effect.to_owned(),
            help: String::new(),
            releases: Releases::All,
            gate: None,
            confidence: Confidence::Certain,
            edits: Vec::new(),
            safety: Safety::Safe,
        }
    }

    /// `words` are from the judge's own answer.
    pub(crate) fn refused(&self, message: String, by: Judge, words: &str) -> Defect {
        self.defect(DefectKind::Refused, message, &by.refuses(words))
    }

    /// "PATH is VALUE, `why`".
    pub(crate) fn invalid(&self, why: &str, words: &str) -> Defect {
        let message = format!("{} is {}, {why}", self.path(), self.shown());
        self.refused(message, Judge::ApiServer, words)
    }

    /// For a field of this mapping that is absent or empty.
    pub(crate) fn lacks(&self, key: &str, by: Judge, words: &str) -> Defect {
        let field = self.path().key(key);
        let defect = self.refused(format!("{field} is not set"), by, words);
        Defect {
            field,
            is_a_lack: true,
            at: self
                .node
                .entry(key)
                .map_or(defect.at.clone(), Node::key_place),
            ..defect.help(format!("set {key}"))
        }
    }
}

impl Defect {
    /// Points at the key of the entry, and not at its value.
    pub(crate) fn at_key<'a>(self, entry: &Entry<'a, impl Node<'a>>) -> Self {
        let at = entry.key_place();
        Self { at, ..self }
    }
}

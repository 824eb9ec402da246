//! The `#[kube(...)]` attributes of kube-rs.

use std::ops::Range;
use std::sync::Arc;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use crate::analysis::model::{Generator, Location, Marker};
use crate::files::{Source, sniff};

pub(super) fn may_scale(text: &[u8]) -> bool {
    sniff::contains(text, "spec_replicas_path") || sniff::contains(text, "specReplicasPath")
}

/// What the attributes of one type say, which may be spread over several.
#[derive(Default)]
struct Attributes {
    group: Option<String>,
    version: Option<String>,
    kind: Option<String>,
    scale: Option<Range<usize>>,
    /// The words and strings of that argument. What lies between them may be a comment.
    tokens: Vec<Range<usize>>,
}

pub(super) fn markers(source: &Source) -> Vec<Marker> {
    let text = super::text_of(source).unwrap_or_default();
    let (mut markers, mut pending) = (Vec::new(), Vec::from_iter(text.parse::<TokenStream>()));
    while let Some(items) = pending.pop() {
        let mut attributes = Attributes::default();
        for token in items {
            match token {
                TokenTree::Group(group) if group.delimiter() == Delimiter::Bracket => {
                    attributes.add(&group)
                }
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                    pending.push(group.stream())
                }
                TokenTree::Ident(word) if word == "struct" || word == "enum" => {
                    markers.extend(std::mem::take(&mut attributes).marker(&source.name, &text));
                }
                _ => {}
            }
        }
    }
    markers
}

impl Attributes {
    fn add(&mut self, attribute: &Group) {
        let tokens = Vec::from_iter(attribute.stream());
        let [TokenTree::Ident(name), TokenTree::Group(arguments)] = tokens.as_slice() else {
            return;
        };
        let arguments = Vec::from_iter(arguments.stream().into_iter().filter(|_| name == "kube"));
        for argument in
            arguments.split(|it| matches!(it, TokenTree::Punct(mark) if mark.as_char() == ','))
        {
            let [key, .., value] = argument else { continue };
            let text = || Some(value.to_string().trim_matches('"').to_owned());
            match &*key.to_string() {
                "group" => self.group = text(),
                "version" => self.version = text(),
                "kind" => self.kind = text(),
                "scale" => {
                    self.scale = Some(key.span().byte_range().start..value.span().byte_range().end);
                    let tokens = match value {
                        TokenTree::Group(group) => Vec::from_iter(group.stream()),
                        _ => vec![value.clone()],
                    };
                    self.tokens = tokens.iter().map(|it| it.span().byte_range()).collect();
                }
                _ => {}
            }
        }
    }

    fn marker(self, file: &Arc<str>, text: &str) -> Option<Marker> {
        let scale = self.scale?;
        Some(Marker {
            generator: Generator::KubeRs,
            group: self.group,
            version: self.version?,
            kind: self.kind?,
            at: Location::within(file, text, scale.clone())?.into(),
            paths: Some(super::paths(file, text, scale, |at| {
                self.tokens.iter().any(|it| it.contains(&at))
            })),
            types: Arc::default(),
            regenerate: "regenerate the CRD with the program that prints `crd()`".to_owned(),
            is_given: true,
        })
    }
}

//! kubebuilder markers, and the structs of their package.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use tree_sitter::{Node, Parser};

use crate::analysis::model::{Generator, Location, Marker, Struct, StructField, Structs};
use crate::files::Source;
use crate::files::layout::within_repository;

pub(super) const SCALE: &str = "+kubebuilder:subresource:scale";

/// What one file adds to its package.
#[derive(Default)]
struct Part {
    package: Option<String>,
    group: Option<String>,
    version: Option<String>,
    structs: Vec<Struct>,
    /// With what only the whole package knows left empty.
    markers: Vec<Marker>,
}

/// Those of one package. A root type among `kinds` gets an entry even with no scale marker.
pub(super) fn markers(files: &[&Source], kinds: &HashSet<&[u8]>) -> Vec<Marker> {
    let parts: Vec<Part> = files
        .par_iter()
        .filter_map(|source| read(source, kinds))
        .collect();
    let said = |get: fn(&Part) -> &Option<String>| parts.iter().find_map(|part| get(part).clone());
    let (group, version) = (
        said(|it| &it.group),
        said(|it| &it.version).or(said(|it| &it.package)),
    );
    let (structs, markers): (Vec<_>, Vec<_>) =
        parts.into_iter().map(|it| (it.structs, it.markers)).unzip();
    let structs = Arc::new(Structs::from_iter(
        structs
            .into_iter()
            .flatten()
            .map(|it| (it.name.clone(), it)),
    ));
    let regenerate = regenerate(files.first().and_then(|it| it.real_path()).as_deref());
    let completed = markers.into_iter().flatten().map(|marker| Marker {
        group: group.clone(),
        version: version.clone().unwrap_or_default(),
        structs: structs.clone(),
        regenerate: regenerate.clone(),
        ..marker
    });
    completed.collect()
}

/// By the nearest Makefile that has one of the usual targets.
fn regenerate(file: Option<&Path>) -> String {
    let folders = file.into_iter().flat_map(within_repository);
    let mut makefiles =
        folders.filter_map(|it| Source::file(it.join("Makefile"), false).to_text().ok());
    let target = makefiles.find_map(|text| {
        let has = |target: &&str| {
            text.lines().any(|line| {
                line.strip_prefix(*target)
                    .is_some_and(|rest| rest.starts_with(':'))
            })
        };
        [
            "manifests",
            "generate-manifests",
            "crds",
            "crd",
            "gen-crd",
            "generate",
        ]
        .into_iter()
        .find(has)
    });
    match target {
        Some(target) => format!("regenerate the CRD with `make {target}`"),
        None => {
            "regenerate the CRD with controller-gen (`make manifests` in a kubebuilder project)"
                .to_owned()
        }
    }
}

struct File<'a> {
    name: &'a Arc<str>,
    text: &'a str,
}

fn read(source: &Source, kinds: &HashSet<&[u8]>) -> Option<Part> {
    let text = super::text_of(source)?;
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_go::LANGUAGE.into()).ok()?;
    let tree = parser.parse(&text, None)?;
    let (file, mut part) = (
        File {
            name: &source.name,
            text: &text,
        },
        Part::default(),
    );
    // Since the last declaration.
    let mut comments = Vec::new();
    let declarations = children(tree.root_node()).into_iter();
    let nodes = declarations.flat_map(|it| {
        if it.kind() == "type_declaration" {
            children(it)
        } else {
            vec![it]
        }
    });
    for node in nodes {
        match node.kind() {
            "comment" => {
                let value = |name| {
                    Some(
                        file.marker(node)?
                            .strip_prefix(name)?
                            .trim()
                            .trim_matches('"')
                            .to_owned(),
                    )
                };
                part.group = part.group.or(value("+groupName="));
                part.version = part.version.or(value("+versionName="));
                comments.push(node);
                continue;
            }
            "package_clause" => {
                part.package = node.named_child(0).map(|it| file.text(it).to_owned())
            }
            "type_spec" => {
                part.structs.extend(file.structure(node));
                part.markers.extend(file.root_type(node, &comments, kinds));
            }
            _ => {}
        }
        comments.clear();
    }
    Some(part)
}

fn children(node: Node<'_>) -> Vec<Node<'_>> {
    node.named_children(&mut node.walk()).collect()
}

impl<'a> File<'a> {
    fn text(&self, node: Node<'_>) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn place(&self, node: Node<'_>) -> Option<Arc<Location>> {
        // The parser knows the line, which saves counting up to each field of a large file.
        let (position, bytes) = (node.start_position(), node.byte_range());
        let line = self.text.get(bytes.start.checked_sub(position.column)?..)?;
        let within = Location::within(
            self.name,
            line,
            position.column..position.column + bytes.len(),
        )?;
        Some(Arc::new(Location {
            line: position.row + 1,
            ..within
        }))
    }

    fn marker(&self, comment: Node<'_>) -> Option<&'a str> {
        Some(self.text(comment).strip_prefix("//")?.trim())
    }

    fn root_type(
        &self,
        node: Node<'_>,
        comments: &[Node<'_>],
        kinds: &HashSet<&[u8]>,
    ) -> Option<Marker> {
        let name = node.child_by_field_name("name")?;
        let marked = |start| {
            comments
                .iter()
                .copied()
                .find(|it| self.marker(*it).is_some_and(|it| it.starts_with(start)))
        };
        let scale = marked(SCALE);
        let is_root = || {
            marked("+kubebuilder:object:root")
                .or(marked("+kubebuilder:subresource:"))
                .is_some()
        };
        if scale.is_none() && !(kinds.contains(self.text(name).as_bytes()) && is_root()) {
            return None;
        }
        Some(Marker {
            generator: Generator::ControllerGen,
            group: None,
            version: String::new(),
            kind: self.text(name).to_owned(),
            at: self.place(scale.unwrap_or(name))?,
            paths: scale.map(|it| super::paths(self.name, self.text, it.byte_range(), |_| true)),
            structs: Arc::default(),
            regenerate: String::new(),
            is_given: true,
        })
    }

    fn structure(&self, node: Node<'_>) -> Option<Struct> {
        let body = node
            .child_by_field_name("type")
            .filter(|it| it.kind() == "struct_type")?;
        let list = body.named_child(0)?;
        Some(Struct {
            name: self.text(node.child_by_field_name("name")?).to_owned(),
            fields: children(list)
                .into_iter()
                .filter_map(|it| self.field(it))
                .collect(),
            end: self.place(list.children(&mut list.walk()).last()?)?,
        })
    }

    fn field(&self, node: Node<'_>) -> Option<StructField> {
        let type_name = self.text(node.child_by_field_name("type")?);
        let (_, json) = self
            .text(node.child_by_field_name("tag")?)
            .split_once("json:\"")?;
        let mut words = json.split('"').next()?.split(',');
        let name = node
            .child_by_field_name("name")
            .map_or(type_name, |it| self.text(it));
        Some(StructField {
            name: name.to_owned(),
            key: words.next()?.to_owned(),
            type_name: type_name.to_owned(),
            omits_zero: words.any(|it| it == "omitempty" || it == "omitzero"),
            at: self.place(node)?,
        })
    }
}

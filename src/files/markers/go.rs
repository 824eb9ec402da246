//! kubebuilder markers, and the types of their package.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use tree_sitter::{Node, Parser};

use crate::analysis::model::{Generator, GoType, GoTypes, Location, Marker, Struct, StructField};
use crate::files::Source;
use crate::files::layout::within_repository;

pub(super) const SCALE: &str = "+kubebuilder:subresource:scale";

/// With one of these, the fields of a struct do not say what its schema keeps.
const OPENING: [&str; 4] = [
    "+kubebuilder:pruning:PreserveUnknownFields",
    "+kubebuilder:validation:XPreserveUnknownFields",
    "+kubebuilder:validation:Schemaless",
    "+kubebuilder:validation:Type",
];

/// What one file adds to its package.
#[derive(Default)]
struct Part {
    package: Option<String>,
    group: Option<String>,
    version: Option<String>,
    types: Vec<(String, GoType)>,
    /// The type of the receiver, and the name.
    methods: Vec<(String, String)>,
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
    let (mut types, mut markers) = (GoTypes::default(), Vec::new());
    for part in parts {
        for (name, declared) in part.types {
            types.declare(name, declared);
        }
        for (receiver, name) in part.methods {
            types.add_method(receiver, name);
        }
        markers.extend(part.markers);
    }
    let types = Arc::new(types);
    let regenerate = regenerate(files.first().and_then(|it| it.real_path()).as_deref());
    let completed = markers.into_iter().map(|marker| Marker {
        group: group.clone(),
        version: version.clone().unwrap_or_default(),
        types: types.clone(),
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
                part.types.extend(file.declared(node, &comments));
                part.markers.extend(file.root_type(node, &comments, kinds));
            }
            "type_alias" => part.types.extend(file.declared(node, &comments)),
            "method_declaration" => part.methods.extend(file.method(node)),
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
            types: Arc::default(),
            regenerate: String::new(),
            is_given: true,
        })
    }

    fn opens(&self, comments: &[Node<'_>]) -> bool {
        let mut markers = comments.iter().filter_map(|it| self.marker(*it));
        markers.any(|marker| OPENING.iter().any(|start| marker.starts_with(start)))
    }

    fn declared(&self, node: Node<'_>, comments: &[Node<'_>]) -> Option<(String, GoType)> {
        let name = self.text(node.child_by_field_name("name")?);
        let (body, is_open) = (node.child_by_field_name("type")?, self.opens(comments));
        let declared = match body.kind() {
            _ if node.has_error() => GoType::Unclear,
            "struct_type" => GoType::Struct(self.structure(name, body, is_open)?),
            _ => GoType::Like {
                other: self.text(body).to_owned(),
                is_open,
            },
        };
        Some((name.to_owned(), declared))
    }

    fn structure(&self, name: &str, body: Node<'_>, is_open: bool) -> Option<Struct> {
        let list = children(body).pop()?;
        let end = list.children(&mut list.walk()).last()?;
        let (mut fields, mut comments) = (Vec::new(), Vec::new());
        for node in children(list) {
            if node.kind() == "comment" {
                comments.push(node);
            } else {
                fields.extend(self.fields(node, self.opens(&comments))?);
                comments.clear();
            }
        }
        Some(Struct {
            name: name.to_owned(),
            fields,
            is_open,
            end: self.place(end)?,
            end_offset: end.start_byte(),
        })
    }

    /// One declaration may have several names, or none if it embeds a type.
    fn fields(&self, node: Node<'_>, is_open: bool) -> Option<Vec<StructField>> {
        let (type_name, at) = (
            self.text(node.child_by_field_name("type")?),
            self.place(node)?,
        );
        // A tag in double quotes escapes its own.
        let tag = node
            .child_by_field_name("tag")
            .map(|tag| self.text(tag).replace('\\', ""))
            .unwrap_or_default();
        let json = ["`json:\"", "\"json:\"", " json:\""]
            .into_iter()
            .find_map(|start| tag.split_once(start)?.1.split('"').next());
        let has = |option| json.is_some_and(|json| json.split(',').skip(1).any(|it| it == option));
        let key = json.and_then(|json| json.split(',').next());
        let field = |name: &str, untagged_key: &str| StructField {
            name: name.to_owned(),
            key: if has("inline") {
                ""
            } else {
                key.unwrap_or(untagged_key)
            }
            .to_owned(),
            type_name: type_name.to_owned(),
            omits_zero: has("omitempty") || has("omitzero"),
            is_open,
            at: at.clone(),
        };
        let mut fields = Vec::from_iter(
            node.children_by_field_name("name", &mut node.walk())
                .map(|name| field(self.text(name), self.text(name))),
        );
        if fields.is_empty() {
            fields.push(field(type_name.rsplit('.').next()?, ""));
        }
        Some(fields)
    }

    fn method(&self, node: Node<'_>) -> Option<(String, String)> {
        let receiver = node.child_by_field_name("receiver")?.named_child(0)?;
        let type_name = self.text(receiver.child_by_field_name("type")?);
        Some((
            type_name.trim_start_matches('*').to_owned(),
            self.text(node.child_by_field_name("name")?).to_owned(),
        ))
    }
}

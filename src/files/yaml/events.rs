//! Feeds the events of a YAML parser to the builder.

use granit_parser::{Event, Marker, Parser, ScalarStyle, StructureStyle, Tag};

use super::build::Builder;
use super::{Detail, Document, Extent, Kind, YamlError};

pub(super) fn documents(text: &str, detail: Detail) -> Result<Vec<Document>, YamlError> {
    let mut builder = Builder::new(detail);
    let options =
        granit_parser::options! { emit_comments: false, block_scalar_eof_without_line_feed: true };
    let offset = |marker: Marker| marker.byte_offset().unwrap_or_default();
    for event in Parser::new_from_str_with_options(text, options) {
        let (event, span) = event?;
        let extent = Extent {
            start: offset(span.start),
            end: offset(span.end),
            line: span.start.line(),
            column: span.start.col() + 1,
        };
        let result = match event {
            Event::Scalar {
                value,
                style,
                anchor_id,
                tag,
                ..
            } => {
                let kind = kind_of(style, tag.as_deref());
                let is_empty =
                    detail != Detail::Whole && kind == Kind::Plain && matches!(&*value, "" | "~");
                let expression = is_empty
                    .then(|| ytt_expression(text, extent.start))
                    .flatten();
                builder.scalar(expression.unwrap_or(&value), kind, anchor_id, extent)
            }
            Event::MappingStart {
                style: StructureStyle::Flow,
                anchor_id,
                ..
            } => builder.open(Kind::FlowMap, anchor_id, extent),
            Event::MappingStart { anchor_id, .. } => builder.open(Kind::Map, anchor_id, extent),
            Event::SequenceStart { anchor_id, .. } => builder.open(Kind::List, anchor_id, extent),
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => builder.close(extent.end),
            Event::Alias { anchor_id, .. } => builder.alias(anchor_id),
            Event::DocumentEnd { .. } => {
                builder.end_document();
                Ok(())
            }
            _ => Ok(()),
        };
        result.map_err(|cause| YamlError::at(extent, cause))?;
    }
    Ok(builder.documents)
}

/// ytt writes a value as a comment in its place: `replicas: #@ data.values.count`.
fn ytt_expression(text: &str, empty_value: usize) -> Option<&str> {
    let rest = text.get(empty_value..)?.trim_start_matches([':', ' ']);
    rest.starts_with("#@ ").then(|| rest.lines().next())?
}

fn kind_of(style: ScalarStyle, tag: Option<&Tag>) -> Kind {
    match tag.map(Tag::core_suffix) {
        Some(Some("int" | "float" | "bool" | "null")) => Kind::Plain,
        None if matches!(style, ScalarStyle::Plain { .. }) => Kind::Plain,
        _ => Kind::Quoted,
    }
}

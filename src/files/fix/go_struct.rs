//! Adds fields to a Go struct, in the form that gofmt leaves alone.

use std::ops::Range;

use crate::analysis::crd::GoField;
use crate::analysis::model::{ScalePath, Struct};

/// The replacement that puts the fields at the end of the struct, in the text of its file. `None`
/// if that has changed since it was read.
pub(crate) fn with_fields(
    text: &str,
    parent: &Struct,
    fields: &[&GoField],
) -> Option<(Range<usize>, String)> {
    let (before, after) = text.split_at_checked(parent.end_offset)?;
    if !after.starts_with('}') {
        return None;
    }
    let line = before.rsplit('\n').next()?;
    let indent = line.strip_suffix(line.trim_start())?;
    // After a blank line, the fields above keep their alignment.
    let declarations = fields.iter().map(|field| {
        let (name, meaning) = (&field.name, meaning(field.scale_path));
        format!(
            "\n{indent}\t// {name} is {meaning}, for the scale subresource.\
             \n{indent}\t// +optional\
             \n{indent}\t{field}\n"
        )
    });
    let mut added = declarations.collect::<String>() + indent;
    let mut start = before.trim_end().len();
    let kept = before.get(..start)?;
    if !parent.fields.is_empty() || !kept.ends_with('{') {
        added.insert(0, '\n');
    } else if kept.ends_with("struct{") {
        start -= 1;
        added.insert_str(0, " {");
    }
    if text.contains("\r\n") {
        added = added.replace('\n', "\r\n");
    }
    Some((start..parent.end_offset, added))
}

fn meaning(scale_path: ScalePath) -> &'static str {
    match scale_path {
        ScalePath::Spec => "the desired number of pods",
        ScalePath::Status => "the current number of pods",
        ScalePath::Selector => "the label selector of the pods",
    }
}

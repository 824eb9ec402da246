//! What is printed for each object that was scaled, as kubectl prints it.

use serde_json::Value;

use super::request::{Chosen, DryRun};
use crate::output::{self, terminal};

#[derive(Clone, Copy)]
pub(crate) struct Printing {
    /// `None` for the success line.
    pub(crate) form: Option<Printed>,
    pub(crate) managed_fields: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Printed {
    Name,
    Json,
    Yaml,
}

impl Printing {
    pub(super) fn text(
        self,
        chosen: &Chosen,
        mut object: Value,
        dry_run: DryRun,
        follows_another: bool,
    ) -> Result<String, serde_saphyr::ser::Error> {
        if let Some(fields) = object.as_object_mut() {
            // The members of a list of built-in objects do not say what they are.
            let (version, kind) = (chosen.resource.api_version(), &*chosen.key.kind.kind);
            fields.entry("apiVersion").or_insert(version.into());
            fields.entry("kind").or_insert(kind.into());
        }
        if let (false, Some(Value::Object(metadata))) =
            (self.managed_fields, object.get_mut("metadata"))
        {
            metadata.remove("managedFields");
        }
        let name = terminal::plain(&chosen.to_string()).into_owned();
        Ok(match (self.form, dry_run) {
            (Some(Printed::Name), _) => format!("{name}\n"),
            (Some(Printed::Json), _) => output::json(&object),
            (Some(Printed::Yaml), _) => {
                let separator = if follows_another { "---\n" } else { "" };
                format!("{separator}{}", serde_saphyr::to_string(&object)?)
            }
            (None, DryRun::None) => format!("{name} scaled\n"),
            (None, DryRun::Client) => format!("{name} scaled (dry run)\n"),
            (None, DryRun::Server) => format!("{name} scaled (server dry run)\n"),
        })
    }
}

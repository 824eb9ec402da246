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
            fields
                .entry("apiVersion")
                .or_insert(chosen.resource.api_version().into());
            fields
                .entry("kind")
                .or_insert(chosen.key.kind.kind.as_str().into());
        }
        if let Some(metadata) = object
            .get_mut("metadata")
            .and_then(Value::as_object_mut)
            .filter(|_| !self.managed_fields)
        {
            metadata.remove("managedFields");
        }
        let name = terminal::plain(&chosen.to_string()).into_owned();
        Ok(match (self.form, dry_run) {
            (Some(Printed::Name), _) => format!("{name}\n"),
            (Some(Printed::Json), _) => output::json(&object),
            (Some(Printed::Yaml), _) => format!(
                "{}{}",
                if follows_another { "---\n" } else { "" },
                serde_saphyr::to_string(&object)?
            ),
            (None, DryRun::None) => format!("{name} scaled\n"),
            (None, DryRun::Client) => format!("{name} scaled (dry run)\n"),
            (None, DryRun::Server) => format!("{name} scaled (server dry run)\n"),
        })
    }
}

//! Gauges in the OpenMetrics text format.

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Default)]
pub(crate) struct Page(String);

pub(crate) struct Gauge<'p> {
    name: &'static str,
    text: &'p mut String,
}

impl Page {
    pub(crate) fn gauge(&mut self, name: &'static str, help: &'static str) -> Gauge<'_> {
        self.0 += &format!("# HELP {name} {help}\n# TYPE {name} gauge\n");
        Gauge {
            name,
            text: &mut self.0,
        }
    }

    pub(crate) fn finish(self) -> String {
        self.0 + "# EOF\n"
    }
}

impl Gauge<'_> {
    pub(crate) fn set(&mut self, labels: &[(&'static str, &str)], value: i64) {
        let labels = labels.iter().map(|(name, text)| {
            let text = text
                .replace('\\', r"\\")
                .replace('"', r#"\""#)
                .replace('\n', r"\n");
            format!("{name}=\"{text}\"")
        });
        *self.text += &match Vec::from_iter(labels).join(",").as_str() {
            "" => format!("{} {value}\n", self.name),
            labels => format!("{}{{{labels}}} {value}\n", self.name),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_end_its_label_or_its_line() {
        let mut page = Page::default();
        page.gauge("m", "Help.").set(&[("crd", "a\"} 1\nb\\")], 1);
        let line = r#"m{crd="a\"} 1\nb\\"} 1"#;
        assert_eq!(
            page.finish(),
            format!("# HELP m Help.\n# TYPE m gauge\n{line}\n# EOF\n")
        );
    }
}

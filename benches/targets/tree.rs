//! A tree of CRDs in controller-gen's style: 2,200 files and 160 MB, of which 4% of the files
//! and 12% of the bytes declare scale.

use std::fmt::Write;
use std::path::Path;

const FILES: usize = 2200;
const BYTES: usize = 160_000_000;
const ONE_IN: usize = 25;

/// Real descriptions speak of scaling, paths and selectors too, and so try a search's patience.
const WORDS: &str = "the of a to is this in for be that if will set must when by default not specified label selector \
    path scale replicas pod volume container resource name value field key object namespace kind Kubernetes cluster";
const FIELDS: &str = "name key value enabled mountPath subPath port image labelSelector nodeSelector operator replicas minScale path kind";

struct Writer {
    text: String,
    state: u64,
    words: Vec<&'static str>,
    fields: Vec<&'static str>,
}

impl Writer {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self
            .state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        (self.state >> 33) as usize % limit
    }

    fn line(&mut self, depth: usize, text: &str) {
        writeln!(self.text, "{:1$}{text}", "", depth * 2).unwrap();
    }

    fn sentence(&mut self) -> String {
        let picks: Vec<usize> = (0..8 + self.below(8))
            .map(|_| self.below(self.words.len()))
            .collect();
        picks
            .into_iter()
            .map(|pick| self.words[pick])
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn schema(&mut self, depth: usize, levels: usize) {
        match self.below(4) {
            0 => {}
            1 => {
                let sentence = self.sentence();
                self.line(depth, &format!("description: {sentence}."));
            }
            _ => {
                self.line(depth, "description: |-");
                for _ in 0..2 + self.below(3) {
                    let sentence = self.sentence();
                    self.line(depth + 1, &sentence);
                }
            }
        }
        match if levels == 0 { 9 } else { self.below(9) } {
            0..3 => {
                self.line(depth, "properties:");
                let first = self.below(self.fields.len());
                for field in first..first + 2 + self.below(5) {
                    self.line(
                        depth + 1,
                        &format!("{}:", self.fields[field % self.fields.len()]),
                    );
                    self.schema(depth + 2, levels - 1);
                }
                self.line(depth, "type: object");
            }
            3 => {
                self.line(depth, "items:");
                self.schema(depth + 1, levels - 1);
                self.line(depth, "type: array");
            }
            _ => {
                let kind = ["string", "string", "integer", "boolean"][self.below(4)];
                self.line(depth, &format!("type: {kind}"));
            }
        }
    }

    fn crd(&mut self, group: &str, size: usize, scales: bool) -> &str {
        self.text = format!(
            "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: things.{group}\nspec:\n  group: {group}\n  \
             names:\n    kind: Thing\n    plural: things\n  scope: Namespaced\n  versions:\n  - name: v1\n    schema:\n      openAPIV3Schema:\n        \
             properties:\n          spec:\n            properties:\n              replicas:\n                type: integer\n"
        );
        while self.text.len() < size {
            self.line(7, &format!("field{}:", self.text.len()));
            self.schema(8, 4);
        }
        self.text += "            type: object\n          status:\n            properties:\n              replicas:\n                type: integer\n            \
            type: object\n        type: object\n    served: true\n    storage: true\n    subresources:\n      status: {}\n";
        if scales {
            self.text += "      scale:\n        specReplicasPath: .spec.replicas\n        statusReplicasPath: .status.replicas\n";
        }
        &self.text
    }
}

/// Writes the tree, with groups of its own, and returns its size in bytes.
pub fn write(folder: &Path, seed: u64) -> usize {
    let mut writer = Writer {
        text: String::new(),
        state: seed,
        words: WORDS.split_whitespace().collect(),
        fields: FIELDS.split(' ').collect(),
    };
    let (mut written, mut due) = (0, 0);
    for number in 0..FILES {
        let scales = number % ONE_IN == 0;
        let size = if scales {
            BYTES * 12 / 100 / (FILES / ONE_IN)
        } else {
            BYTES * 88 / 100 / (FILES - FILES / ONE_IN)
        };
        // A file ends on a whole field, so the next one makes up for what it ran over.
        due += size;
        let text = writer.crd(
            &format!("g{seed}-{number}.example.com"),
            due.saturating_sub(written),
            scales,
        );
        let project = folder.join(format!("project-{}", number / 20));
        std::fs::create_dir_all(&project).unwrap();
        std::fs::write(project.join(format!("crd-{number}.yaml")), text).unwrap();
        written += text.len();
    }
    written
}

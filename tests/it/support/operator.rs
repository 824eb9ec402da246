//! The repository of an operator, as kubebuilder lays it out.

use serde_json::Value;

use super::docs::{With, crd, stream};
use super::run::Tree;

pub const BASE: &str = "config/crd/bases/shards.yaml";
pub const TYPES: &str = "api/v1/shard_types.go";
pub const MARKER: &str = "// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas,selectorpath=.status.selector\n";

pub fn go_types() -> String {
    format!(
        r#"// +groupName=a.example.com
package v1

type ShardSpec struct {{
	Replicas *int32 `json:"replicas,omitempty"`
}}

type ShardStatus struct {{
	Replicas int32  `json:"replicas"`
	Selector string `json:"selector,omitempty"`
}}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
{MARKER}
// Shard is a set of pods.
type Shard struct {{
	Spec   ShardSpec   `json:"spec"`
	Status ShardStatus `json:"status,omitempty"`
}}
"#
    )
}

pub fn generated() -> Value {
    crd("a").with(
        "/metadata/annotations/controller-gen.kubebuilder.io~1version",
        "v0.19.0",
    )
}

pub fn operator(crd: &Value, types: impl AsRef<[u8]>) -> Tree {
    Tree::new()
        .with(".git/HEAD", "")
        .with("go.mod", "module example.com/shards\n")
        .with("cmd/main.go", "package main\n")
        .with(BASE, stream(std::slice::from_ref(crd)))
        .with(TYPES, types)
}

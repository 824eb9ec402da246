// +groupName=demo.example.com
package v1

type ShardSpec struct {
	// +kubebuilder:default=1
	Replicas *int32 `json:"replicas,omitempty"`
}

type ShardStatus struct {
	// +optional
	Replicas int32  `json:"replicas"`
	Selector string `json:"selector,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas

// Shard is a set of pods.
type Shard struct {
	Spec   ShardSpec   `json:"spec"`
	Status ShardStatus `json:"status,omitempty"`
}

package v1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	schedulerv1 "k8s.io/kube-scheduler/config/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// BerthPlacementArgs configures the BerthPlacement plugin. Only DefaultPolicy and PermitTimeout may differ between the
// profiles of one scheduler.
// +kubebuilder:object:root=true
type BerthPlacementArgs struct {
	metav1.TypeMeta `json:",inline"`

	// DefaultPolicy gives each field that a member's PlacementPolicy leaves out, and all if it has none. What a recogniser
	// says of quorum and levels comes before it.
	DefaultPolicy berth.Placement `json:"defaultPolicy,omitzero"`
	// Recognisers are tried before the built-in ones, and replace those of the same name.
	Recognisers []Recogniser `json:"recognisers,omitempty"`
	// PassingTaints are the keys of further taints that say how a node is today, and not what it is for, so that a member
	// waits for such a node. A * stands for any text without a slash, as in "example.com/*".
	PassingTaints []string `json:"passingTaints,omitempty"`

	// PermitTimeout is how long the members of a new group wait for each other. The default is one minute.
	PermitTimeout *metav1.Duration `json:"permitTimeout,omitempty"`
	// SeatTimeout is how long room is kept for a member that has no pod. The default is ten minutes.
	SeatTimeout *metav1.Duration `json:"seatTimeout,omitempty"`
}

// SetDefaults fills in the fields that are not set.
func (args *BerthPlacementArgs) SetDefaults() {
	if args.PermitTimeout == nil {
		args.PermitTimeout = &metav1.Duration{Duration: time.Minute}
	}
	if args.SeatTimeout == nil {
		args.SeatTimeout = &metav1.Duration{Duration: 10 * time.Minute}
	}
}

// BerthVolumesArgs configures the BerthVolumes plugin. Its fields are those of VolumeBinding, for which it stands in.
// +kubebuilder:object:root=true
type BerthVolumesArgs struct {
	schedulerv1.VolumeBindingArgs `json:",inline"`
}

// BerthPreemptionArgs configures the BerthPreemption plugin. Its fields are those of DefaultPreemption, for which it
// stands in.
// +kubebuilder:object:root=true
type BerthPreemptionArgs struct {
	schedulerv1.DefaultPreemptionArgs `json:",inline"`
}

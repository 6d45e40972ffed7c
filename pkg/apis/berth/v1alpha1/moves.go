package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Consent says which moves a policy allows. Each value allows those of the one before it too.
// +kubebuilder:validation:Enum=Never;OnRequest;ReplaceLost;Automatic
type Consent string

const (
	// AllowNever allows no move.
	AllowNever Consent = "Never"
	// AllowOnRequest allows the moves that somebody asks for.
	AllowOnRequest Consent = "OnRequest"
	// AllowReplaceLost has Berth replace a member whose node has been deleted.
	AllowReplaceLost Consent = "ReplaceLost"
	// AllowAutomatic has Berth repair a layout that is at risk, and leave the nodes that are marked for that.
	AllowAutomatic Consent = "Automatic"
)

// Moves is a policy's consent to have members rebuilt. It states that the database refills an empty member from the others.
type Moves struct {
	// allow is Never (the default), OnRequest, ReplaceLost or Automatic. OnRequest allows the moves that a MemberMove asks for.
	// ReplaceLost also replaces a member whose node has been deleted. Automatic also repairs a layout that is AtRisk, and
	// leaves the nodes labelled berth.dev/evacuate=true. Only a policy with a selector can allow moves.
	// +optional
	Allow Consent `json:"allow,omitempty"`

	// settle is how long every other member must have been ready before one is moved, and how long the new member must be
	// ready before its move has succeeded. The default is 2m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) <= duration('8760h')",message="must be a duration from 0s to 8760h, such as 2m"
	Settle *metav1.Duration `json:"settle,omitempty"`

	// lostAfter is how long a member's node must have been deleted before Berth replaces the member unasked. A node that is
	// only NotReady is not lost. The default is 10m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) <= duration('8760h')",message="must be a duration from 0s to 8760h, such as 10m"
	LostAfter *metav1.Duration `json:"lostAfter,omitempty"`

	// stallAfter is how long the new member may take to become ready before its move is Stalled. That raises an alert, and
	// the move still succeeds if the member becomes ready later. The default is 1h.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) <= duration('8760h')",message="must be a duration from 0s to 8760h, such as 1h"
	StallAfter *metav1.Duration `json:"stallAfter,omitempty"`

	// keepOldVolume is how long the old volumes are kept after a move has succeeded. They then get their first reclaim policy
	// back, as soon as the group is whole. The default is 24h.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) <= duration('8760h')",message="must be a duration from 0s to 8760h, such as 24h"
	KeepOldVolume *metav1.Duration `json:"keepOldVolume,omitempty"`

	// readyMeansCaughtUp states that a member is ready only once it has all the data. It matters where Berth knows no other sign
	// of that. Left out, it is assumed for a move that somebody asks for, and no healthy member is rebuilt unasked. With false,
	// none is rebuilt at all.
	// +optional
	ReadyMeansCaughtUp *bool `json:"readyMeansCaughtUp,omitempty"`
}

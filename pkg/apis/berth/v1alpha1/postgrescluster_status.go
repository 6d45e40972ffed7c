package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PostgresPhase sums up a PostgresCluster's conditions.
type PostgresPhase string

// The phases.
const (
	// PostgresCreating lasts until every instance has been healthy once.
	PostgresCreating PostgresPhase = "Creating"
	// PostgresRunning means that every instance is healthy.
	PostgresRunning PostgresPhase = "Running"
	// PostgresUpdating means that it takes writes, and a change is under way.
	PostgresUpdating PostgresPhase = "Updating"
	// PostgresDegraded means that it takes writes, and an instance is missing.
	PostgresDegraded PostgresPhase = "Degraded"
	// PostgresUnavailable means that it takes no writes.
	PostgresUnavailable PostgresPhase = "Unavailable"
	// PostgresBlocked means that the operator changes nothing until somebody acts.
	PostgresBlocked PostgresPhase = "Blocked"
)

// A PostgresCluster has these conditions beside Ready, Healthy and UpToDate.
const (
	ConditionZoneRedundant     = "ZoneRedundant"
	ConditionReplacesLostDisks = "ReplacesLostDisks"
)

// PostgresClusterStatus says how a database is.
type PostgresClusterStatus struct {
	// observedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is Creating, Running, Updating, Degraded, Unavailable or Blocked.
	// +optional
	Phase PostgresPhase `json:"phase,omitempty"`

	// message is that of the first of Ready, Healthy and UpToDate which is false.
	// +optional
	Message string `json:"message,omitempty"`

	// primary is the pod of the primary. While there is none, it is the last that was.
	// +optional
	Primary string `json:"primary,omitempty"`

	// readyInstances counts the pods that are ready.
	// +optional
	ReadyInstances int32 `json:"readyInstances"`

	// storageGB is the size that the claims ask for.
	// +optional
	StorageGB int32 `json:"storageGB,omitempty"`

	// failovers counts the changes of primary that the operator has seen, and had not asked for.
	// +optional
	Failovers int32 `json:"failovers,omitempty"`

	// switchover is the one that is under way.
	// +optional
	Switchover *Switchover `json:"switchover,omitempty"`

	// conditions are Ready, which says that it takes writes; Healthy, that every instance serves; UpToDate, that the spec is in
	// force; ZoneRedundant, that each commit is in two zones; and ReplacesLostDisks.
	// +optional
	// +listType=map
	// +listMapKey=type
	// +kubebuilder:validation:MaxItems=16
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Switchover is a planned change of primary. A move asks for one by setting to.
type Switchover struct {
	// to is the pod that is to be the primary.
	// +required
	To string `json:"to"`

	// from is the pod that was.
	// +optional
	From string `json:"from,omitempty"`

	// startedAt is when the operator took it up.
	// +optional
	StartedAt metav1.Time `json:"startedAt,omitzero"`
}

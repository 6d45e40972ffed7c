package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// LabelScaffold on a namespace, and on what a ServiceScaffold keeps in it, names that ServiceScaffold.
	LabelScaffold = "berth.dev/scaffold"
	// LabelTeam on such a namespace names the team.
	LabelTeam = "berth.dev/team"

	// ScaffoldPartName is that of the quota, the LimitRange, the PlacementPolicy and a NetworkPolicy in such a namespace.
	ScaffoldPartName = "berth-scaffold"
)

// CatalogName is what both Kubernetes takes for a label's value, and Backstage for an entity's name.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$')",message="must be a name such as payments or data-platform: letters and digits, with dashes, dots or underscores between them"
type CatalogName string

// NamespaceName is the name of a namespace.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="!format.dns1123Label().validate(self).hasValue()",message="must be the name of one namespace, in lower-case letters, digits and dashes"
type NamespaceName string

// ServiceScaffoldSpec says whose the namespace is, and how its parts differ from the defaults.
type ServiceScaffoldSpec struct {
	// team owns the namespace. It is the value of the namespace's label berth.dev/team, and the owner in the catalog.
	// +required
	Team CatalogName `json:"team"`

	// adopt allows taking over a namespace that exists already. The quota and the network policies then apply at once to what
	// runs there. An add-on's namespace, such as one whose name ends in -system, is not adopted. One with NetworkPolicies of its
	// own is adopted only once network.enabled is set.
	// +optional
	Adopt bool `json:"adopt,omitempty"`

	// namespace is about the Namespace object.
	// +optional
	Namespace ScaffoldNamespace `json:"namespace,omitzero"`

	// quota is about the ResourceQuota.
	// +optional
	Quota ScaffoldQuota `json:"quota,omitzero"`

	// limitRange is about the LimitRange.
	// +optional
	LimitRange ScaffoldLimitRange `json:"limitRange,omitzero"`

	// network is about the NetworkPolicies. They admit traffic from the namespace itself, from Berth's, and from no other.
	// +optional
	Network ScaffoldNetwork `json:"network,omitzero"`

	// placement is about the PlacementPolicy, which selects the whole namespace. Here disruptionBudget is true unless it is set.
	// +optional
	Placement ScaffoldPlacement `json:"placement,omitzero"`

	// catalog is about the entry in the catalog, which is a Component in Backstage's format.
	// +optional
	Catalog ScaffoldCatalog `json:"catalog,omitzero"`
}

// ScaffoldPart is what each optional part of a scaffold has.
type ScaffoldPart struct {
	// enabled is true unless it is set. false removes this part.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`
}

// IsEnabled reports whether the part is wanted.
func (p ScaffoldPart) IsEnabled() bool { return p.Enabled == nil || *p.Enabled }

// ScaffoldNamespace describes the Namespace object.
type ScaffoldNamespace struct {
	// schedule is true unless it is set. The namespace then has the label berth.dev/schedule=enabled, with which the
	// controller's webhook hands its databases to Berth.
	// +optional
	Schedule *bool `json:"schedule,omitempty"`

	// labels are up to 64 more, such as pod-security.kubernetes.io/enforce.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, !format.qualifiedName().validate(key).hasValue())",message="each key must be the key of a label, such as example.com/cost-centre, with no spaces"
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.startsWith('berth.dev/') && key != 'kubernetes.io/metadata.name')",message="must not have kubernetes.io/metadata.name or a key of berth.dev; use spec.team and spec.namespace.schedule"
	Labels map[string]LabelValue `json:"labels,omitempty"`
}

// ScaffoldQuota describes the ResourceQuota.
type ScaffoldQuota struct {
	ScaffoldPart `json:",inline"`

	// hard has up to 64 limits, by the names that a ResourceQuota uses. Each replaces one default or adds to them. The
	// defaults are requests.cpu 32, requests.memory 128Gi, requests.storage 1Ti, persistentvolumeclaims 50 and pods 100.
	// Put a fraction in quotes, or write it as 500m. A quota on limits refuses a container that has none, unless
	// limitRange.defaultLimits gives it one.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, !format.qualifiedName().validate(key).hasValue() && (key.contains('/') || key.matches('^((requests|limits)[.](cpu|memory|ephemeral-storage)|requests[.]storage|requests[.]hugepages-.+|pods|services([.]nodeports|[.]loadbalancers)?|secrets|configmaps|persistentvolumeclaims|replicationcontrollers|resourcequotas)$')))",message="each key must be one that a ResourceQuota knows, in full: requests.cpu, requests.memory, requests.storage, limits.memory, pods, count/jobs.batch and so on"
	// +kubebuilder:validation:XValidation:rule="self.all(key, key.endsWith('.cpu') || type(self[key]) == int || !self[key].matches('(m|[.][0-9]+)$'))",message="only CPU comes in fractions, and m means thousandths; write memory and storage as in 512Mi, and a count as a whole number"
	Hard map[string]Amount `json:"hard,omitempty"`
}

// ScaffoldLimitRange describes the LimitRange.
// +kubebuilder:validation:XValidation:rule="!self.?defaultRequests.?cpu.hasValue() || !self.?defaultLimits.?cpu.hasValue() || !isQuantity(string(self.defaultRequests.cpu)) || !isQuantity(string(self.defaultLimits.cpu)) || !quantity(string(self.defaultRequests.cpu)).isGreaterThan(quantity(string(self.defaultLimits.cpu)))",message="must not be above spec.limitRange.defaultLimits.cpu",fieldPath=".defaultRequests.cpu"
// +kubebuilder:validation:XValidation:rule="!self.?defaultRequests.?memory.hasValue() || !self.?defaultLimits.?memory.hasValue() || !isQuantity(string(self.defaultRequests.memory)) || !isQuantity(string(self.defaultLimits.memory)) || !quantity(string(self.defaultRequests.memory)).isGreaterThan(quantity(string(self.defaultLimits.memory)))",message="must not be above spec.limitRange.defaultLimits.memory",fieldPath=".defaultRequests.memory"
type ScaffoldLimitRange struct {
	ScaffoldPart `json:",inline"`

	// defaultRequests are given to a container that has none, which the quota would refuse. The defaults are cpu 100m and
	// memory 128Mi, or the default limit if that is less.
	// +optional
	DefaultRequests ContainerResources `json:"defaultRequests,omitzero"`

	// defaultLimits are given to a container that has none. There are none unless they are set, since a database that meets
	// a memory limit is killed.
	// +optional
	DefaultLimits ContainerResources `json:"defaultLimits,omitzero"`

	// maxClaim is the most storage that one claim may ask for. Without it, only the quota bounds that.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int || !self.matches('(m|[.][0-9]+)$')",message="is in bytes, and m means thousandths; write it as in 512Mi or 1.5Gi"
	MaxClaim *Amount `json:"maxClaim,omitempty"`
}

// ContainerResources are the requests or the limits of one container.
type ContainerResources struct {
	// cpu is in cores, such as 2 or 500m. Put a fraction in quotes.
	// +optional
	CPU *Amount `json:"cpu,omitempty"`

	// memory is in bytes, such as 1Gi.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int || !self.matches('(m|[.][0-9]+)$')",message="is in bytes, and m means thousandths; write it as in 512Mi or 1.5Gi"
	Memory *Amount `json:"memory,omitempty"`
}

// ScaffoldNetwork describes the NetworkPolicies.
type ScaffoldNetwork struct {
	ScaffoldPart `json:",inline"`

	// allowFrom are up to 256 more namespaces, whose pods may reach every pod of this one.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	AllowFrom []NamespaceName `json:"allowFrom,omitempty"`
}

// ScaffoldPlacement describes the PlacementPolicy.
// +kubebuilder:validation:XValidation:rule="!has(self.survive) || has(self.levels) || self.survive in ['None', 'topology.kubernetes.io/region', 'topology.kubernetes.io/zone', 'topology.kubernetes.io/rack', 'kubernetes.io/hostname']",message="must be topology.kubernetes.io/region, topology.kubernetes.io/zone, topology.kubernetes.io/rack, kubernetes.io/hostname or None, unless spec.placement.levels lists it",fieldPath=".survive"
type ScaffoldPlacement struct {
	ScaffoldPart `json:",inline"`
	Placement    `json:",inline"`
}

// ScaffoldCatalog describes the entry in the catalog.
type ScaffoldCatalog struct {
	ScaffoldPart `json:",inline"`

	// description is up to 1,024 characters about the service.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Description string `json:"description,omitempty"`

	// type is the Component's. The default is service.
	// +optional
	Type CatalogName `json:"type,omitempty"`

	// lifecycle is the Component's. The default is production.
	// +optional
	Lifecycle CatalogName `json:"lifecycle,omitempty"`

	// system is the System in Backstage that the Component is part of, if any.
	// +optional
	System CatalogName `json:"system,omitempty"`
}

// ServiceScaffoldStatus says whether the parts are in place.
type ServiceScaffoldStatus struct {
	// observedGeneration is the generation of the spec that this status is about.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// namespaceUID is that of the namespace which the scaffold has made or adopted. By it, the scaffold knows a namespace that
	// has lost its labels.
	// +optional
	NamespaceUID types.UID `json:"namespaceUID,omitempty"`

	// conditions has Ready, which says that every part is in place, or else which is not and why.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ServiceScaffold has berth-operator keep a namespace of the same name, with a quota, default requests, network policies, a
// PlacementPolicy and an entry in a catalog. Deleting it removes only that entry.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,shortName=scaffold;scaffolds
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Team",type=string,JSONPath=`.spec.team`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63 && !self.metadata.name.contains('.')",message="metadata.name becomes the namespace's, so it must have up to 63 lower-case letters, digits and dashes, and no dot"
// +kubebuilder:validation:XValidation:rule="!self.metadata.name.matches('^(default|berth-system|openshift|(kube|openshift)-.*)$')",message="metadata.name is that of a system namespace, which a scaffold never manages; choose another"
type ServiceScaffold struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says whose the namespace is, and how its parts differ from the defaults. team is enough.
	// +required
	Spec ServiceScaffoldSpec `json:"spec"`

	// status says whether the parts are in place. It is absent unless berth-operator runs.
	// +optional
	Status ServiceScaffoldStatus `json:"status,omitzero"`
}

// ServiceScaffoldList is a list of ServiceScaffold objects.
// +kubebuilder:object:root=true
type ServiceScaffoldList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ServiceScaffold `json:"items"`
}

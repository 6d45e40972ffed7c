package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	// LabelPostgresCluster on an object names the PostgresCluster that it was made for.
	LabelPostgresCluster = "berth.dev/postgres-cluster"
	// LabelRole on an instance's pod is primary or replica.
	LabelRole = "berth.dev/role"
	// AnnotationSwitchoverTo on a PostgresCluster names the pod that is to become its primary. The operator removes it afterwards.
	AnnotationSwitchoverTo = "berth.dev/switchover-to"

	// MaxInstances is the most that a PostgresCluster has.
	MaxInstances = 9
)

// Replication says whether a commit waits for standbys.
// +kubebuilder:validation:Enum=Synchronous;Asynchronous
type Replication string

// The values of Replication.
const (
	ReplicationSynchronous  Replication = "Synchronous"
	ReplicationAsynchronous Replication = "Asynchronous"
)

// SQLName is the name of a database or a role. It is always quoted, so it keeps its case.
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:XValidation:rule="self.matches('^[^[:cntrl:]]+$') && size(bytes(self)) <= 63",message="must have 1 to 63 bytes, and no line break or other control character"
// +kubebuilder:validation:XValidation:rule="!self.matches('^(postgres|template[01]|public|none|berth-replication|pg_.*)$')",message="is a name that PostgreSQL or Berth has reserved; choose another"
type SQLName string

// ParameterValue is a whole number or text.
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= -2147483648 && self <= 2147483647 : !self.matches(r'\\pC')",message="must be text on one line, or a whole number of 32 bits; put a larger one in quotes"
type ParameterValue struct {
	intstr.IntOrString `json:",inline"`
}

// PostgresClusterSpec describes a database.
// +kubebuilder:validation:XValidation:rule="has(self.storageClassName) ? has(oldSelf.storageClassName) && self.storageClassName == oldSelf.storageClassName : !has(oldSelf.storageClassName)",message="cannot be changed, since a volume keeps its class",fieldPath=".storageClassName"
// +kubebuilder:validation:XValidation:rule="(has(self.database) ? self.database : 'app') == (has(oldSelf.database) ? oldSelf.database : 'app')",message="cannot be changed; create further databases with SQL",fieldPath=".database"
// +kubebuilder:validation:XValidation:rule="(has(self.owner) ? self.owner : 'app') == (has(oldSelf.owner) ? oldSelf.owner : 'app')",message="cannot be changed; create further roles with SQL",fieldPath=".owner"
type PostgresClusterSpec struct {
	// version is the major version of PostgreSQL, in quotes: "15", "16", "17" or "18". It cannot be changed.
	// +required
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self in ['15', '16', '17', '18']",message="must be a major version from 15 to 18; the image decides the minor one"
	// +kubebuilder:validation:XValidation:rule="self >= oldSelf",message="cannot be lowered, since PostgreSQL has no downgrade; dump the data into a new PostgresCluster"
	// +kubebuilder:validation:XValidation:rule="self <= oldSelf",message="cannot be raised in place; dump the data into a new PostgresCluster"
	Version string `json:"version"`

	// instances is the number of servers, from 1 to 9. One is the primary, and the others are its standbys. It takes three to
	// survive the loss of a zone.
	// +required
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 9",message="must be from 1 to 9; to stop a database and keep its data, delete the PostgresCluster"
	Instances int32 `json:"instances"`

	// storageGB is the size of each instance's volume, in GiB. It can grow, and never shrink.
	// +required
	// +kubebuilder:validation:XValidation:rule="self >= 1 && self <= 1048576",message="must be a number of GiB from 1 to 1048576"
	StorageGB int32 `json:"storageGB"`

	// storageClassName is the class of the volumes, if not the default one. It cannot be changed.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="!format.dns1123Subdomain().validate(self).hasValue()",message="must be the name of a StorageClass; leave it out for the default one"
	StorageClassName string `json:"storageClassName,omitempty"`

	// resources are those of each instance. The memory settings and max_connections follow them.
	// +optional
	Resources PostgresResources `json:"resources,omitzero"`

	// parameters are up to 128 settings of PostgreSQL, by their names in lower case. They come before those that follow the
	// resources. Put on, off and fractions in quotes.
	// +optional
	// +kubebuilder:validation:MaxProperties=128
	// +kubebuilder:validation:XValidation:rule="self.all(key, size(key) <= 127 && key.matches('^[a-z_][a-z0-9_.]*$'))",message="each key must be the name of a parameter in lower case, such as work_mem or pg_stat_statements.track"
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.matches('^(ssl|ssl_(ca|cert|key)_file|synchronous_standby_names|fsync|full_page_writes|wal_log_hints|hot_standby|primary_.*|promote_trigger_file|recovery_(target.*|end_command|min_apply_delay)|restore_command|archive_(mode|command|library|cleanup_command))$'))",message="must leave TLS, replication, recovery, archiving, fsync and full_page_writes to Berth, since commits could be lost otherwise"
	// +kubebuilder:validation:XValidation:rule="self.all(key, !key.matches('^(include.*|port|listen_addresses|cluster_name|data_directory|unix_socket_.*|(config|hba|ident|external_pid)_file|password_encryption)$'))",message="must leave addresses, files and password_encryption to Berth"
	// +kubebuilder:validation:XValidation:rule="!('synchronous_commit' in self) || self['synchronous_commit'] == 'on' || self['synchronous_commit'] == 'remote_apply'",message="synchronous_commit must be on or remote_apply; for commits that wait for no standby, set spec.replication to Asynchronous"
	// +kubebuilder:validation:XValidation:rule="['max_connections', 'max_locks_per_transaction', 'max_prepared_transactions', 'max_replication_slots', 'max_wal_senders', 'max_worker_processes'].all(key, !(key in self) || (type(self[key]) == int ? self[key] >= 0 && self[key] <= 9999 : self[key].matches('^[0-9]{1,4}$')))",message="the limits on connections, locks, prepared transactions, slots, senders and workers must be whole numbers from 0 to 9999"
	// +kubebuilder:validation:XValidation:rule="['max_replication_slots', 'max_wal_senders'].all(key, !(key in self) || (type(self[key]) == int ? self[key] >= 20 : self[key].matches('^([2-9][0-9]|[1-9][0-9]{2,})$')))",message="max_replication_slots and max_wal_senders must be at least 20, since the standbys need them"
	Parameters map[string]ParameterValue `json:"parameters,omitempty"`

	// replication is Synchronous, which is the default, or Asynchronous. With Asynchronous, a failover loses the latest commits.
	// +optional
	Replication Replication `json:"replication,omitempty"`

	// database is the name of the application's database. The default is app. It cannot be changed.
	// +optional
	Database SQLName `json:"database,omitempty"`

	// owner is the name of the role that owns it, which is no superuser. The default is app. It cannot be changed.
	// +optional
	Owner SQLName `json:"owner,omitempty"`

	// image has PostgreSQL and Patroni. The default is the operator's, which make image-postgres builds.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^[!-~]+$')",message="must be the name of an image, with no spaces"
	Image string `json:"image,omitempty"`

	// imagePullSecrets are for that image, and for Berth's own.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// nodeSelector is that of the pods.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	// +kubebuilder:validation:XValidation:rule="self.all(key, !format.qualifiedName().validate(key).hasValue())",message="each key must be the key of a node label, with no spaces"
	NodeSelector map[string]LabelValue `json:"nodeSelector,omitempty"`

	// tolerations are those of the pods.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// moves is as in a PlacementPolicy, but here allow is ReplaceLost unless it is set.
	// +optional
	Moves Moves `json:"moves,omitzero"`
}

// PostgresResources are the requests and the limits of an instance.
// +kubebuilder:validation:XValidation:rule="!self.?requests.?memory.hasValue() || !isQuantity(string(self.requests.memory)) || !quantity(string(self.requests.memory)).isLessThan(quantity('256Mi'))",message="must be at least 256Mi",fieldPath=".requests.memory"
// +kubebuilder:validation:XValidation:rule="!self.?limits.?memory.hasValue() || !isQuantity(string(self.limits.memory)) || !quantity(string(self.limits.memory)).isLessThan(quantity('256Mi'))",message="must be at least 256Mi",fieldPath=".limits.memory"
// +kubebuilder:validation:XValidation:rule="!self.?requests.?cpu.hasValue() || !self.?limits.?cpu.hasValue() || !isQuantity(string(self.requests.cpu)) || !isQuantity(string(self.limits.cpu)) || !quantity(string(self.requests.cpu)).isGreaterThan(quantity(string(self.limits.cpu)))",message="must not be above spec.resources.limits.cpu",fieldPath=".requests.cpu"
// +kubebuilder:validation:XValidation:rule="!self.?requests.?memory.hasValue() || !self.?limits.?memory.hasValue() || !isQuantity(string(self.requests.memory)) || !isQuantity(string(self.limits.memory)) || !quantity(string(self.requests.memory)).isGreaterThan(quantity(string(self.limits.memory)))",message="must not be above spec.resources.limits.memory",fieldPath=".requests.memory"
type PostgresResources struct {
	// requests default to the limits, and else to cpu 500m and memory 1Gi.
	// +optional
	Requests ContainerResources `json:"requests,omitzero"`

	// limits are none unless they are set.
	// +optional
	Limits ContainerResources `json:"limits,omitzero"`
}

// PostgresCluster has berth-operator run a PostgreSQL whose instances Berth places, and which fails over by itself. Deleting
// it keeps the claims and the Secrets, and applying it again finds its data.
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=berth,shortName=bpg
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.spec.version`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Primary",type=string,JSONPath=`.status.primary`
// +kubebuilder:printcolumn:name="Ready",type=integer,JSONPath=`.status.readyInstances`
// +kubebuilder:printcolumn:name="Instances",type=integer,JSONPath=`.spec.instances`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 50 && self.metadata.name.matches('^[a-z][^.]*$')",message="metadata.name is in the names of Services, so it must begin with a letter, have no dot, and have up to 50 characters"
// +kubebuilder:validation:XValidation:rule="self.spec.storageGB >= oldSelf.spec.storageGB || (self.spec.storageGB >= oldSelf.?status.?storageGB.orValue(oldSelf.spec.storageGB) && oldSelf.?status.?conditions.hasValue() && oldSelf.status.conditions.exists(c, c.reason in ['NoRoom', 'NotExpandable']))",message="cannot be lowered, since a volume does not shrink; only a growth that was refused can be taken back. If it has no volume yet, delete the PostgresCluster and apply it again",fieldPath=".spec.storageGB"
type PostgresCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec describes the database. version, instances and storageGB are enough.
	// +required
	Spec PostgresClusterSpec `json:"spec"`

	// status says how the database is. It is absent unless berth-operator runs.
	// +optional
	Status PostgresClusterStatus `json:"status,omitzero"`
}

// PostgresClusterList is a list of PostgresCluster objects.
// +kubebuilder:object:root=true
type PostgresClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PostgresCluster `json:"items"`
}

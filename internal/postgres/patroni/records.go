// Package patroni owns the form of the records that Patroni keeps in the API server: the annotations of four ConfigMaps, and
// one of each pod. They were read from Patroni 4.0.7, in dcs/kubernetes.py and ha.py.
package patroni

import (
	"encoding/json"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A Record is one of the ConfigMaps.
type Record string

// The records.
const (
	// Config has the configuration that all instances share, and the database's system identifier.
	Config Record = "config"
	// Leader is the lock. Its holder is the primary, or is about to be.
	Leader Record = "leader"
	// Sync names the voters: the standbys that commits wait for. Only they and the last primary can be promoted.
	Sync Record = "sync"
	// Failover is a request for a switchover. Patroni clears it.
	Failover Record = "failover"
)

// Name returns that of the record's ConfigMap.
func (r Record) Name(cluster string) string { return cluster + "-" + string(r) }

// The keys of the annotations.
const (
	KeyConfig = "config"
	// KeyIdentifier is in Config. Without it, Patroni takes the data of whichever instance starts first for the database.
	KeyIdentifier = "initialize"
	// KeyLeader is in Leader, Sync and Failover.
	KeyLeader = "leader"
	// KeyStatus is on a pod.
	KeyStatus = "status"

	keyVoters = "sync_standby"
	keyQuorum = "quorum"
)

// The values of a role, a state and a state of replication.
const (
	RolePrimary = "primary"
	RoleReplica = "replica"
	// RoleUninitialised is that of an instance without data.
	RoleUninitialised = "uninitialized"

	StateRunning     = "running"
	StateStartFailed = "start failed"
	StateCloning     = "creating replica"
	StateStreaming   = "streaming"
)

// Voters returns the names in the record Sync.
func Voters(sync *corev1.ConfigMap) []string {
	return strings.FieldsFunc(sync.Annotations[keyVoters], func(r rune) bool { return r == ',' })
}

// Votes returns how many other voters must confirm to one that it lacks nothing, before that is promoted.
func Votes(sync *corev1.ConfigMap) int {
	votes, _ := strconv.Atoi(sync.Annotations[keyQuorum]) // Patroni leaves it out if there are no voters.
	return votes
}

// UnknownLeader is in a record Sync that has been written in place of one that was lost.
const UnknownLeader = "unknown"

// AskAll returns the annotations of a record Sync under which an instance is promoted only if all the others answer, and none
// has more WAL. Its leader is no instance, since that one would need no answers.
func AskAll(instances []string) map[string]string {
	return map[string]string{
		KeyLeader: UnknownLeader,
		keyVoters: strings.Join(instances, ","),
		keyQuorum: strconv.Itoa(len(instances) - 1),
	}
}

// Status is what an instance last said of itself. It stays on the pod of one that has died.
type Status struct {
	State       string `json:"state"`
	Role        string `json:"role"`
	Replication string `json:"replication_state"`
	// Position is how many bytes of WAL it has written or received.
	Position int64 `json:"xlog_location"`
	// Pending has the parameters whose new values need a restart.
	Pending map[string]Change `json:"pending_restart_reason"`
	Tags    Tags              `json:"tags"`
}

// Change is that of a parameter.
type Change struct {
	Old string `json:"old_value"`
	New string `json:"new_value"`
}

// Tags are part of an instance's own configuration.
type Tags struct {
	// FailoverPriority decides an election among instances that have the same WAL. The default is 1.
	FailoverPriority int `json:"failover_priority,omitempty"`
	// NoFailover keeps it from standing in an election, and from voting.
	NoFailover bool `json:"nofailover,omitempty"`
}

// StatusOf returns an empty one for a pod whose Patroni has not yet spoken.
func StatusOf(pod *corev1.Pod) Status {
	var status Status
	_ = json.Unmarshal([]byte(pod.Annotations[KeyStatus]), &status) // What cannot be read is as if it had not been said.
	return status
}

// IsPrimary reports whether the server runs, and is not in recovery.
func (s Status) IsPrimary() bool { return s.State == StateRunning && s.Role == RolePrimary }

// IsStreaming reports whether the server runs, and receives WAL from a primary.
func (s Status) IsStreaming() bool { return s.State == StateRunning && s.Replication == StateStreaming }

// Package instance owns what berth-operator and the pod of a PostgreSQL instance agree on.
package instance

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
)

// Program is the supervisor's, in Berth's image. An init container copies it to ProgramDir.
const Program = "berth-postgres"

// The pod's paths.
const (
	ProgramDir = "/berth"
	// VolumeDir is the claim. It has a data directory that is named for the major version.
	VolumeDir = "/var/lib/postgresql/data"
	// RunDir has the server's socket, and the files that are made anew at each start.
	RunDir            = "/run/postgresql"
	PatroniConfigPath = RunDir + "/patroni.yaml"

	TLSDir      = "/etc/berth/tls"
	AppDir      = "/etc/berth/app"
	InternalDir = "/etc/berth/internal"
)

// The pod's ports.
const (
	PostgresPort = 5432
	PatroniPort  = 8008
	ProbePort    = 8009
)

// The container's environment. It has no text of a user's, since a kubelet expands $(NAME) in a value.
const (
	EnvCluster   = "BERTH_CLUSTER"
	EnvNamespace = "BERTH_NAMESPACE"
	EnvPod       = "BERTH_POD"
	EnvAddress   = "BERTH_ADDRESS"
	EnvVersion   = "BERTH_VERSION"
	// EnvTuning has, in JSON, the parameters that follow the pod's resources. So they change with the pod, and no sooner.
	EnvTuning = "BERTH_TUNING"
)

// The keys of the Secrets that the supervisor reads.
const (
	KeyAppPassword         = "password"
	KeyReplicationPassword = "replication-password"
	KeyAPIPassword         = "api-password"
)

// The annotations of a pod.
const (
	// AnnotationRestart is the operator's. When its value changes, the supervisor restarts the server, if a parameter needs that.
	AnnotationRestart = "berth.dev/restart"
	// AnnotationParameters is the supervisor's. It has the digest of the parameters that Patroni has taken up.
	AnnotationParameters = "berth.dev/parameters"
	// AnnotationRejected is the supervisor's. It says which of the user's parameters PostgreSQL does not take, and why.
	AnnotationRejected = "berth.dev/rejected-parameters"
)

// SettingsKey is that of the Settings in their ConfigMap.
const SettingsKey = "settings.json"

// SettingsName returns the name of that ConfigMap.
func SettingsName(cluster string) string { return cluster + "-settings" }

// PodName returns that of an instance.
func PodName(cluster string, ordinal int) string { return fmt.Sprintf("%s-%d", cluster, ordinal) }

// Settings are what the operator tells the instances while they run.
type Settings struct {
	// MayInitialise is set while nothing says that the database has ever existed. The first instance may then make an empty one.
	MayInitialise bool `json:"mayInitialise,omitempty"`
	// Strict has every commit wait for a standby, also while there is none.
	Strict bool `json:"strict,omitempty"`
	// Zones has the zone of each instance for which that is known, by its pod's name.
	Zones map[string]string `json:"zones,omitempty"`
	// NextPrimary is the pod that wins an election among equals.
	NextPrimary string `json:"nextPrimary,omitempty"`

	Database string `json:"database"`
	Owner    string `json:"owner"`
	// Parameters are the user's.
	Parameters map[string]string `json:"parameters,omitempty"`
}

// ParametersDigest is empty if there are none.
func (s Settings) ParametersDigest() string {
	if len(s.Parameters) == 0 {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", s.Parameters)))
}

// SettingsIn reads them from their ConfigMap.
func SettingsIn(stored *corev1.ConfigMap) (Settings, error) {
	var settings Settings
	if err := json.Unmarshal([]byte(stored.Data[SettingsKey]), &settings); err != nil {
		return Settings{}, fmt.Errorf("reading %s of ConfigMap %s: %w", SettingsKey, stored.Name, err)
	}
	return settings, nil
}

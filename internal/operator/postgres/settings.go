package postgres

import (
	"context"
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/postgres/guard"
	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// fewestForStrict is how many instances it takes for commits to wait for a standby whatever happens. Of two, either could stop
// the database.
const fewestForStrict = 3

// wantedSettings needs the view's size.
func (v *view) wantedSettings() instance.Settings {
	settings := instance.Settings{
		MayInitialise: v.identity().isZero(),
		Zones:         v.zones(),
		Database:      databaseOf(v.cluster),
		Owner:         ownerOf(v.cluster),
		Parameters:    parametersOf(v.cluster.Spec),
	}
	// A database that grows from one instance would stop until its first standby has been cloned.
	mustWait := v.stored != nil && !v.stored.Strict && !settings.MayInitialise && !v.hasStandbysForCommit(settings.Zones)
	settings.Strict = v.isSynchronous() && v.size >= fewestForStrict && !mustWait
	return settings
}

// zones keeps that of an instance whose pod has no node, since its data stays where it was.
func (v *view) zones() map[string]string {
	zones := map[string]string{}
	for _, m := range v.members() {
		zone := ""
		switch {
		case m.node != nil:
			zone = m.node.Labels[corev1.LabelTopologyZone]
		case v.stored != nil:
			zone = v.stored.Zones[m.name]
		}
		if zone != "" {
			zones[m.name] = zone
		}
	}
	return zones
}

// hasStandbysForCommit reports whether the voters are enough for the guard.
func (v *view) hasStandbysForCommit(zones map[string]string) bool {
	voters := patroni.Voters(&v.sync)
	return len(voters) >= guard.Needed(v.sync.Annotations[patroni.KeyLeader], voters, zones)
}

// synchronousCount returns for how many standbys a commit waits while all are there.
//
// With the primary, that is a majority but for a tie, and more instances than any zone has. It does not wait to see the zones,
// so it is right before a new instance starts.
func synchronousCount(size int, zones map[string]string) int {
	count := max(1, (size-1)/2, (size+2)/3)
	if !guard.SpansZones(zones) {
		return count
	}
	inZone := map[string]int{}
	for _, zone := range zones {
		inZone[zone]++
		count = max(count, inZone[zone])
	}
	return count
}

// failoverLag returns how many bytes a standby may be behind the last primary, and be promoted.
//
// While every standby is a voter, their quorum finds one that has every commit, however much of a bulk write they all lack.
// Once Patroni has dropped one, those that are left may still lack a commit that only that one had confirmed.
func (v *view) failoverLag() int64 {
	if v.isSynchronous() && len(patroni.Voters(&v.sync)) >= v.size-1 {
		return v.volumeSize()
	}
	return mebibyte
}

// sharedConfig returns the part of Patroni's configuration that all instances have in common.
func (v *view) sharedConfig() map[string]any {
	config := map[string]any{
		// The lock lasts 20 seconds, which is the least that Patroni allows.
		"ttl":           20,
		"loop_wait":     2,
		"retry_timeout": 6,
		// While the API server is away, a primary carries on if every other instance agrees.
		"failsafe_mode": true,
		// A primary that has crashed gets this long to recover before a standby takes over.
		"primary_start_timeout": 15,
		// An old primary may have more WAL than those who came after it, and none of their commits.
		"check_timeline":          true,
		"maximum_lag_on_failover": v.failoverLag(),
		// Patroni would else drop a user's logical slot, and with it the changes that its reader has yet to see.
		"ignore_slots": []any{map[string]any{"type": "logical"}},
		"postgresql": map[string]any{
			"use_pg_rewind": true,
			"use_slots":     true,
			"parameters":    sharedTuning(v.cluster.Spec, v.volumeSize()),
		},
	}
	if v.isSynchronous() {
		// Even one instance has this, so that one which comes back without the last commits is never promoted.
		config["synchronous_mode"] = "quorum"
		config["synchronous_mode_strict"] = v.settings.Strict
		config["synchronous_node_count"] = synchronousCount(v.size, v.settings.Zones)
	}
	return config
}

func settingsObject(cluster *berth.PostgresCluster, settings instance.Settings) (*corev1.ConfigMap, error) {
	encoded, err := json.MarshalIndent(settings, "", "  ")
	return &corev1.ConfigMap{
		ObjectMeta: ownedMeta(cluster, instance.SettingsName(cluster.Name)),
		Data:       map[string]string{instance.SettingsKey: string(encoded)},
	}, err
}

// keepSharedConfig undoes what patronictl edit-config does. It also gives a record that was lost its identifier back.
func (r *Reconciler) keepSharedConfig(ctx context.Context, v *view) error {
	config, err := json.Marshal(v.sharedConfig())
	if err != nil {
		return err
	}
	annotations := map[string]string{}
	if !isSameJSON(config, []byte(v.config.Annotations[patroni.KeyConfig])) {
		annotations[patroni.KeyConfig] = string(config)
	}
	if known := v.identity(); !known.isZero() && v.config.Annotations[patroni.KeyIdentifier] == "" {
		annotations[patroni.KeyIdentifier] = known.identifier
	}
	if len(annotations) == 0 {
		return nil
	}
	return r.writeRecord(ctx, v.cluster, patroni.Config, &v.config, annotations)
}

func isSameJSON(a, b []byte) bool {
	var first, second any
	return json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

// writeRecord sets annotations of one of Patroni's records, at the version that was read. It brings stored up to date.
func (r *Reconciler) writeRecord(
	ctx context.Context, cluster *berth.PostgresCluster, record patroni.Record, stored *corev1.ConfigMap, annotations map[string]string,
) error {
	wanted := stored.DeepCopy()
	if !exists(stored) {
		wanted.ObjectMeta = lastingMeta(cluster, record.Name(cluster.Name))
	}
	for key, value := range annotations {
		metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, key, value)
	}
	if err := r.Store(ctx, stored, wanted); err != nil {
		return err
	}
	*stored = *wanted
	return nil
}

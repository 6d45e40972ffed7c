package postgres

import (
	"cmp"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
)

// sharedParameters are those that Patroni takes only from the configuration that all instances share.
var sharedParameters = []string{
	"max_connections", "max_locks_per_transaction", "max_prepared_transactions", "max_replication_slots", "max_wal_senders",
	"max_worker_processes", "track_commit_timestamp", "wal_keep_size", "wal_level",
}

func resourcesOf(given berth.PostgresResources) corev1.ResourceRequirements {
	cpu := cmp.Or(given.Requests.CPU, given.Limits.CPU, &berth.Amount{Quantity: resource.MustParse("500m")})
	memory := cmp.Or(given.Requests.Memory, given.Limits.Memory, &berth.Amount{Quantity: resource.MustParse("1Gi")})
	resources := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: cpu.Quantity, corev1.ResourceMemory: memory.Quantity},
		Limits:   corev1.ResourceList{},
	}
	if given.Limits.CPU != nil {
		resources.Limits[corev1.ResourceCPU] = given.Limits.CPU.Quantity
	}
	if given.Limits.Memory != nil {
		resources.Limits[corev1.ResourceMemory] = given.Limits.Memory.Quantity
	}
	return resources
}

// sizeOf goes by the requests, since only those are sure to be there.
func sizeOf(spec berth.PostgresClusterSpec) (memory, cores int64) {
	requests := resourcesOf(spec.Resources).Requests
	return requests.Memory().Value(), max(1, requests.Cpu().Value())
}

func parametersOf(spec berth.PostgresClusterSpec) map[string]string {
	parameters := map[string]string{}
	for name, value := range spec.Parameters {
		parameters[name] = value.String()
	}
	return parameters
}

// connectionsOf returns the user's number, or else a hundred for each GiB.
func connectionsOf(spec berth.PostgresClusterSpec) int64 {
	given, err := strconv.ParseInt(parametersOf(spec)["max_connections"], 10, 32)
	if err == nil && given > 0 {
		return given
	}
	memory, _ := sizeOf(spec)
	return min(max(25, memory/mebibyte*100/1024), 500)
}

func inMegabytes(bytes int64) string { return fmt.Sprint(max(1, bytes/mebibyte), "MB") }

// podTuning returns the parameters that suit one pod's resources. The user's come before them.
func podTuning(spec berth.PostgresClusterSpec) map[string]string {
	memory, cores := sizeOf(spec)
	parameters := map[string]string{
		"shared_buffers":       inMegabytes(memory / 4),
		"effective_cache_size": inMegabytes(memory / 4 * 3),
		"maintenance_work_mem": inMegabytes(min(memory/16, 2*gibibyte)),
		// One sort on every connection at once takes a quarter of the memory.
		"work_mem":                        inMegabytes(min(memory/4/connectionsOf(spec), gibibyte)),
		"max_parallel_workers":            fmt.Sprint(min(cores, 64)),
		"max_parallel_workers_per_gather": fmt.Sprint(min(cores/2, 4)),
	}
	if spec.Version != "15" {
		parameters["reserved_connections"] = "3" // For pg_rewind. The supervisor grants them, and makes do without in 15.
	}
	return parameters
}

// sharedTuning returns the parameters that all instances share, with the user's among them. storage is the size of a volume.
func sharedTuning(spec berth.PostgresClusterSpec, storage int64) map[string]string {
	_, cores := sizeOf(spec)
	parameters := map[string]string{
		"max_connections":      fmt.Sprint(connectionsOf(spec)),
		"max_worker_processes": fmt.Sprint(min(max(8, cores), 64)),
		// A standby that is being cloned takes two.
		"max_wal_senders":       "30",
		"max_replication_slots": "30",
		"wal_level":             "replica",

		// WAL takes about a third of the volume at most, so a standby that is away does not fill the primary's.
		"max_wal_size":           inMegabytes(min(storage/8, 16*gibibyte)),
		"wal_keep_size":          inMegabytes(min(storage/8, 16*gibibyte)),
		"max_slot_wal_keep_size": inMegabytes(storage / 4),

		// These bound how long commits wait for a standby that has died, and how soon a standby follows a new primary.
		"wal_sender_timeout":          "15s",
		"wal_receiver_timeout":        "15s",
		"wal_retrieve_retry_interval": "500ms",
	}
	given := parametersOf(spec)
	for _, name := range sharedParameters {
		if value, isGiven := given[name]; isGiven {
			parameters[name] = value
		}
	}
	return parameters
}

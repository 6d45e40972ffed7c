package refusal

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/internal/model/storage"
)

// Storage is a pod whose new claims do not fit. Its Words are for the node that came closest.
type Storage struct {
	storage.Shortfall
	// Holders have the space that is in flight.
	Holders Claims
}

// Reason implements Refusal.
func (Storage) Reason() Reason { return ReasonStorage }

// Words implements Refusal.
func (r Storage) Words() Words {
	subject := r.subject()
	switch r.Obstacle {
	case storage.NoVolume:
		return factAndFix(subject+": no free PersistentVolume matches", "add one of at least "+formatDisk(r.Needed))
	case storage.NoPool:
		return factAndFix(subject+": its driver publishes no CSIStorageCapacity for these nodes", "check that it runs there")
	case storage.Failed:
		return factAndFix(subject+": provisioning failed, and that node is tried again after a pause", "see the claim's events")
	case storage.TooLarge:
		return factAndFix(
			fmt.Sprintf("%s: %s needed, and the largest volume is %s at best", subject, formatDisk(r.Needed), formatDisk(r.Available)),
			"ask for less, or add a larger disk")
	default:
		return factAndFix(r.amounts("at best"), r.addDisk()+", or ask for less")
	}
}

// OnNode words the shortfall for a reader who is looking at the one node that it was measured on.
func (r Storage) OnNode() Words {
	if r.Obstacle != storage.NoRoom {
		return r.Words()
	}
	return factAndFix(r.amounts("free"), r.addDisk())
}

// Summary is the shortfall as a filter reports it. It has no numbers, so that the scheduler can count alike nodes.
func (r Storage) Summary() string {
	switch r.Obstacle {
	case storage.NoVolume:
		return "node(s) didn't find available persistent volumes to bind"
	case storage.NoPool:
		return "node(s) had no published capacity of the storage class"
	case storage.Failed:
		return "node(s) had just failed to provision the volume"
	case storage.TooLarge:
		return "node(s) could not make a volume that large"
	default:
		return SummaryNoDisk
	}
}

func (r Storage) subject() string {
	noun := "claim "
	if len(r.Claims) > 1 {
		noun = "claims "
	}
	return noun + strings.Join(r.Claims, " and ") + " of class " + r.Class
}

// amounts gives "claim a of class b: 10Gi needed, 4Gi free", with the given word for "free".
func (r Storage) amounts(available string) string {
	amounts := fmt.Sprintf("%s: %s needed, %s %s", r.subject(), formatDisk(r.Needed), formatDisk(r.Available), available)
	if r.InFlight > 0 {
		amounts += " (after " + formatDisk(r.InFlight) + " promised to other claims" + r.Holders.suffix() + ")"
	}
	return amounts
}

func (r Storage) addDisk() string {
	return "add " + formatDisk(r.Needed-r.Available) + " of disk"
}

const mebibyte = 1 << 20

// formatDisk rounds down to whole MiB.
func formatDisk(bytes int64) string {
	if bytes > mebibyte {
		bytes -= bytes % mebibyte
	}
	return resource.NewQuantity(bytes, resource.BinarySI).String()
}

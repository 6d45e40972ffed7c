package refusal

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/internal/model/storage"
	"berth.dev/berth/internal/text"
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
	words := r.words()
	words.Fact += r.ofMove()
	words.Message += r.ofMove()
	return words
}

// ofMove says why a claim that has its volume needs room, or is empty.
func (r Storage) ofMove() string {
	if !r.Moves {
		return ""
	}
	return " (its data is rebuilt on the pod's new node, so the pod waits a while for one with room)"
}

func (r Storage) words() Words {
	subject := r.subject()
	switch r.Obstacle {
	case storage.SourceUnbound:
		return fact(subject + ": it is a clone of claim " + r.Source + ", and waits until that is bound to a volume")
	case storage.AwayFromSource:
		if r.Presumed {
			return fact(subject + ": it is cloned only where claim " + r.Source + " has its volume, since its driver may fail " +
				"elsewhere after the pod's other volume has been made")
		}
		return fact(subject + ": its driver makes a clone only where claim " + r.Source + " has its volume")
	case storage.NoVolume:
		return fact(subject + ": no free PersistentVolume matches, for " + FormatDisk(r.Needed))
	case storage.NoPool:
		return fact(subject + ": its driver publishes no CSIStorageCapacity for these nodes")
	case storage.Unmeasured:
		return factAndFix(subject+": its free space is unknown, since berth-agent has no current figure there", "run kubectl berth check")
	case storage.Failed:
		return factAndFix(subject+": provisioning failed, and that node is tried again after a pause", "see the claim's events")
	case storage.TooLarge:
		return fact(fmt.Sprintf("%s: %s needed, and the largest volume is %s at best", subject, FormatDisk(r.Needed), FormatDisk(r.Available)))
	default:
		return fact(r.amounts("at best"))
	}
}

// OnNode words the shortfall for a reader who is looking at the one node that it was measured on.
func (r Storage) OnNode(node string) Obstacle {
	o := Obstacle{Fact: r.Words().Fact, Kind: r.Summary() + r.Class, Lacks: "disk of class " + r.Class, Effort: effortOfRepair}
	step := Step{Node: node, Class: r.Class, Claims: r.Claims}
	switch r.Obstacle {
	case storage.NoVolume:
		step.Action = AddVolume
	case storage.SourceUnbound:
		step = Step{Action: Provision, Claims: []string{r.Source}}
		o.Wide = true
	case storage.AwayFromSource:
		step = Step{Action: CopyVolume, Node: node, Claims: []string{r.Source}}
		o.Effort = effortOfRule
		o.Wide = true
	case storage.NoPool:
		step = Step{Action: StartDriver, Node: node, Class: r.Class}
	case storage.Unmeasured:
		step = Step{Action: StartAgent, Node: node, Class: r.Class}
	case storage.Failed:
		step.Action = Provision
	case storage.TooLarge:
		step.Action = AddLargerDisk
		step.Amount = r.Needed
	default:
		step.Action = AddDisk
		step.Amount = r.Needed - r.Available
		o.Fact = r.amounts("free") + r.ofMove()
		o.Effort = float64(step.Amount) / float64(r.Needed)
	}
	o.Steps = []Step{step}
	return o
}

// Summary is the shortfall as a filter reports it. It has no numbers, so that the scheduler can count alike nodes.
func (r Storage) Summary() string {
	switch r.Obstacle {
	case storage.NoVolume:
		return "node(s) didn't find available persistent volumes to bind"
	case storage.SourceUnbound, storage.AwayFromSource:
		return "node(s) didn't have the volume to be cloned"
	case storage.NoPool:
		return "node(s) had no published capacity of the storage class"
	case storage.Unmeasured:
		return "node(s) had no current figure from berth-agent"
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
	subject := noun + strings.Join(r.Claims, " and ") + " of class " + r.Class
	if len(r.Beside) > 0 {
		subject += ", which shares its pool with " + text.List(r.Beside, "and")
	}
	return subject
}

// amounts gives "claim a of class b: 10Gi needed, 4Gi free", with the given word for "free".
func (r Storage) amounts(available string) string {
	amounts := fmt.Sprintf("%s: %s needed, %s %s", r.subject(), FormatDisk(r.Needed), FormatDisk(r.Available), available)
	if r.InFlight > 0 {
		amounts += " (after " + FormatDisk(r.InFlight) + " promised to other claims" + r.Holders.suffix() + ")"
	}
	return amounts
}

const mebibyte = 1 << 20

// FormatDisk rounds down to whole MiB.
func FormatDisk(bytes int64) string {
	if bytes > mebibyte {
		bytes -= bytes % mebibyte
	}
	return resource.NewQuantity(bytes, resource.BinarySI).String()
}

package refusal

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/text"
)

// foreignDatabase stands for any database in a message that the users of another namespace can read. They may learn that
// it exists, since it is in their way, and nothing else of it.
const foreignDatabase = "a database in another namespace"

// Databases is as much of some databases as the users of one namespace may know.
type Databases struct {
	// Own are those of that namespace, as "namespace/name", in order.
	Own []string
	// Foreign is true if there are others. It does not tell how many.
	Foreign bool
}

// DatabasesSeenFrom leaves out what the users of a namespace may not know.
func DatabasesSeenFrom(namespace string, databases []types.NamespacedName) Databases {
	own := sets.New[string]()
	foreign := false
	for _, database := range databases {
		if database.Namespace == namespace {
			own.Insert(database.String())
		} else {
			foreign = true
		}
	}
	return Databases{Own: sets.List(own), Foreign: foreign}
}

// Any reports whether there is a database at all.
func (d Databases) Any() bool { return d.Foreign || len(d.Own) > 0 }

// String gives "shop/orders or a database in another namespace".
func (d Databases) String() string {
	names := slices.Clone(d.Own)
	if d.Foreign {
		names = append(names, foreignDatabase)
	}
	return text.List(names, "or")
}

// QuorumSpared is a pod that could make room only by evicting members that their groups cannot spare.
type QuorumSpared struct {
	Spared Databases
}

// Reason implements Refusal.
func (QuorumSpared) Reason() Reason { return ReasonQuorumSpared }

// Words implements Refusal.
func (r QuorumSpared) Words() Words {
	return fact("preemption: it would take " + r.Spared.String() + " below its quorum")
}

// OutOfPreemptions is a pod that has evicted others too often without getting to run.
type OutOfPreemptions struct {
	Rounds int
}

// Reason implements Refusal.
func (OutOfPreemptions) Reason() Reason { return ReasonOutOfPreemptions }

// Words implements Refusal.
func (r OutOfPreemptions) Words() Words {
	return factAndFix(
		fmt.Sprintf("preemption: stopped after %d rounds, because the room was taken each time, probably by the default scheduler",
			r.Rounds),
		"add room, or taint the database nodes")
}

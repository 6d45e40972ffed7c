package controllertest

import (
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Event is one that a replica has recorded.
type Event struct {
	Reason    string
	Regarding v1.ObjectReference
	Related   v1.ObjectReference
	Note      string
}

// Events returns those with a reason. Repeats are folded as client-go's recorder folds them: by reason and references.
func (c *Cluster) Events(reason string) []Event {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.events), func(e Event) bool { return e.Reason != reason })
}

type recorder struct{ cluster *Cluster }

// Eventf takes only references. An object would bring its resource version, and its Events would not be folded.
func (r recorder) Eventf(regarding, related runtime.Object, _, reason, _, note string, args ...any) {
	event := Event{Reason: reason, Regarding: *regarding.(*v1.ObjectReference), Note: fmt.Sprintf(note, args...)}
	if related != nil {
		event.Related = *related.(*v1.ObjectReference)
	}
	isRepeat := func(other Event) bool {
		return other.Reason == event.Reason && other.Regarding == event.Regarding && other.Related == event.Related
	}

	r.cluster.mu.Lock()
	defer r.cluster.mu.Unlock()
	if !slices.ContainsFunc(r.cluster.events, isRepeat) {
		r.cluster.events = append(r.cluster.events, event)
	}
}

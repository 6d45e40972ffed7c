package state

import (
	"context"
	"time"

	v1 "k8s.io/api/core/v1"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/policy"
)

// PodGroup returns the spec of the scheduling.x-k8s.io PodGroup that a pod's label names. It is zero if there is none.
func (c *Cluster) PodGroup(pod *v1.Pod) coscheduling.PodGroupSpec {
	if c.sources == nil {
		return coscheduling.PodGroupSpec{}
	}
	return c.sources.PodGroup(pod)
}

// Policies returns the PlacementPolicies of a namespace.
func (c *Cluster) Policies(namespace string) []*policy.Policy {
	if c.sources == nil {
		return nil
	}
	return c.sources.Policies(namespace)
}

// Policy returns what governs a member's pod.
func (c *Cluster) Policy(db *group.Database, pod *v1.Pod) policy.Effective {
	return policy.Resolve(c.Policies(pod.Namespace), c.profiles[pod.Spec.SchedulerName].DefaultPolicy, db.Operator(),
		pod.Labels)
}

// Freshen reads, once for each pod, the custom resources that may have been applied just before it. It reports whether
// it did.
func (c *Cluster) Freshen(ctx context.Context, pod *v1.Pod, db *group.Database) bool {
	c.mu.Lock()
	since, seen := c.arrivals[pod.UID]
	c.arrivals[pod.UID] = time.Time{}
	c.mu.Unlock()
	if c.sources == nil || seen && since.IsZero() {
		return false
	}
	if !seen {
		since = time.Now()
	}
	c.sources.Freshen(ctx, pod, db.Recogniser, since)
	return true
}

// needsUnknown reports whether a database may need more members than can be read just now.
func (c *Cluster) needsUnknown(db *group.Database) bool {
	unlisted := c.sources != nil && db.Recogniser.ReadsNeed() && c.sources.SizeUnlisted(db.Recogniser)
	return unlisted || db.NeedsUnseen()
}

// SizeUnreadable returns why the operator's resource that declares a database's size cannot be read. It does so only
// once for each database.
func (c *Cluster) SizeUnreadable(db *group.Database) error {
	if c.sources == nil || !db.Recogniser.ReadsSize() {
		return nil
	}
	err := c.sources.SizeUnreadable(db.Recogniser)
	if err == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	rec := c.record(db.Key)
	if rec.toldUnreadable {
		return nil
	}
	rec.toldUnreadable = true
	return err
}

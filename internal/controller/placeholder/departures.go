package placeholder

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"berth.dev/berth/internal/model/group"
)

// departures remembers what members had, for as long as a new seat could last. It is the only source of a seat's size:
// a template or a pending pod says whatever a tenant likes, but a pod that started was admitted by its quota and its node.
type departures struct {
	mu sync.Mutex
	// seats are by namespace, database and pod name. One member can have several, such as its bootstrap Job's and its own:
	// labels alone do not tell which pods are one member, so that is settled when the database is reconciled.
	seats map[string]map[group.Key]map[string]*seat
}

func newSeat(id group.Identity, pod *v1.Pod, absent bool, expires time.Time) *seat {
	return &seat{
		Namespace: id.Key.Namespace, Kind: id.Key.Kind, Group: id.Key.Name, Member: id.Member, Pod: pod.Name, UID: pod.UID,
		Node: pod.Spec.NodeName, Absent: absent, Expires: expires.UTC(), requests: granted(pod),
		priorityClass: pod.Spec.PriorityClassName, scheduler: pod.Spec.SchedulerName,
	}
}

// granted returns what a pod has of its node, which after a resize can be less than it asks for.
func granted(pod *v1.Pod) v1.ResourceList {
	pod = pod.DeepCopy()
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	// A kubelet that reports what containers have leaves the field out for one that has nothing.
	reported := slices.ContainsFunc(statuses, func(s v1.ContainerStatus) bool { return s.AllocatedResources != nil || s.Resources != nil })
	for _, status := range statuses {
		for _, containers := range [][]v1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
			i := slices.IndexFunc(containers, func(c v1.Container) bool { return c.Name == status.Name })
			if i >= 0 && reported {
				containers[i].Resources.Requests = status.AllocatedResources
			}
		}
	}
	if pod.Spec.Resources != nil && pod.Status.AllocatedResources != nil {
		pod.Spec.Resources.Requests = pod.Status.AllocatedResources
	}
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// covers reports whether a pod asks for all that a seat keeps.
func covers(pod *v1.Pod, s *seat) bool {
	missing := quota.SubtractWithNonNegativeResult(s.requests, resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}))
	return quota.IsZero(missing)
}

// note keeps a pod's latest departure until it expires.
func (d *departures) note(s *seat) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.seats == nil {
		d.seats = map[string]map[group.Key]map[string]*seat{}
	}
	if d.seats[s.Namespace] == nil {
		d.seats[s.Namespace] = map[group.Key]map[string]*seat{}
	}
	if d.seats[s.Namespace][s.key()] == nil {
		d.seats[s.Namespace][s.key()] = map[string]*seat{}
	}
	d.seats[s.Namespace][s.key()][s.Pod] = s
	time.AfterFunc(time.Until(s.Expires), func() { d.forget(s.key(), func(other *seat) bool { return other == s }) })
}

func (d *departures) forget(key group.Key, matches func(*seat) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	databases := d.seats[key.Namespace]
	if maps.DeleteFunc(databases[key], func(_ string, s *seat) bool { return matches(s) }); len(databases[key]) == 0 {
		delete(databases, key)
	}
	if len(databases) == 0 {
		delete(d.seats, key.Namespace)
	}
}

// of returns copies of a database's departures, oldest first.
func (d *departures) of(key group.Key) []*seat {
	d.mu.Lock()
	defer d.mu.Unlock()
	var seats []*seat
	for _, s := range d.seats[key.Namespace][key] {
		seats = append(seats, new(*s))
	}
	slices.SortFunc(seats, func(a, b *seat) int { return cmp.Or(a.Expires.Compare(b.Expires), cmp.Compare(a.Pod, b.Pod)) })
	return seats
}

// keys returns the databases that have departures in a namespace, or in any for "".
func (d *departures) keys(namespace string) []group.Key {
	d.mu.Lock()
	defer d.mu.Unlock()
	keys := slices.Collect(maps.Keys(d.seats[namespace]))
	if namespace == "" {
		for _, databases := range d.seats {
			keys = slices.AppendSeq(keys, maps.Keys(databases))
		}
	}
	return keys
}

// inferred returns the seat of a member that left while nobody was watching, or nil. Its size is known only if it is the
// one member missing from a StatefulSet that is not being rolled out: it then had what the others have.
func inferred(db *group.Database, m *group.Member, expires time.Time) *seat {
	set := m.StatefulSet()
	if set == nil || m.Node != "" || m.Pin.Node == "" || m.Pin.Claim.Status.Phase != v1.ClaimBound ||
		set.Status.ObservedGeneration != set.Generation || set.Status.CurrentRevision != set.Status.UpdateRevision {
		return nil
	}
	var s *seat
	for _, other := range db.Members {
		switch {
		case other == m || other.StatefulSet() != set:
		case other.Pod == nil || other.Pod.Status.Phase != v1.PodRunning:
			return nil
		case s == nil:
			s = newSeat(group.Identity{Key: db.Key, Member: m.Name}, other.Pod, true, expires)
			s.Pod, s.UID, s.Node = m.PodName(), m.Pin.Claim.UID, m.Pin.Node
		default:
			s.requests = quota.Subtract(s.requests, quota.SubtractWithNonNegativeResult(s.requests, granted(other.Pod)))
		}
	}
	return s
}

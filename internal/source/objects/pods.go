package objects

import (
	"strconv"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/model/group"
)

// The indexes of bound pods.
const (
	byNode     = "berth.dev/node"
	byPriority = "berth.dev/priority"
)

// kindPod is the Kind of a group.Key that stands for one pod that is no member.
const kindPod = "Pod"

func boundPodIndexers() cache.Indexers {
	ifBound := func(value func(*v1.Pod) string) cache.IndexFunc {
		return func(obj any) ([]string, error) {
			pod := obj.(*v1.Pod)
			if pod.Spec.NodeName == "" {
				return nil, nil
			}
			return []string{value(pod)}, nil
		}
	}
	return cache.Indexers{
		byNode:     ifBound(func(pod *v1.Pod) string { return pod.Spec.NodeName }),
		byPriority: ifBound(func(pod *v1.Pod) string { return strconv.Itoa(int(corev1helpers.PodPriority(pod))) }),
	}
}

// KeyOf returns the key of a pod's database. A pod that is no member gets a key of its own, since its claims are
// charged and its wake-ups addressed by key too.
func (c *Cache) KeyOf(pod *v1.Pod) group.Key {
	if id, isMember := c.Identify(pod); isMember {
		return id.Key
	}
	return group.Key{Namespace: pod.Namespace, Kind: kindPod, Name: pod.Name}
}

// IsDatabase reports whether a key from KeyOf is that of a database, and not of a lone pod.
func IsDatabase(key group.Key) bool { return key.Kind != kindPod }

// Latest returns the newest version of a pod. It returns nil if the pod is gone, even if another has taken its name.
func (c *Cache) Latest(pod *v1.Pod) *v1.Pod {
	latest := c.Pod(pod.Namespace, pod.Name)
	if latest == nil || latest.UID != pod.UID {
		return nil
	}
	return latest
}

// IsPending reports whether a pod still exists, and has no node.
func (c *Cache) IsPending(pod *v1.Pod) bool {
	latest := c.Latest(pod)
	return latest != nil && latest.Spec.NodeName == ""
}

// ScheduledAt returns when a pod was bound to its node.
func ScheduledAt(pod *v1.Pod) time.Time {
	if _, condition := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); condition != nil {
		return condition.LastTransitionTime.Time
	}
	return pod.CreationTimestamp.Time
}

// PodsOn returns the pods that are bound to a node, by any scheduler.
func (c *Cache) PodsOn(node string) []*v1.Pod {
	found, _ := c.Pods.ByIndex(byNode, node) // The index exists.
	pods := make([]*v1.Pod, len(found))
	for i, obj := range found {
		pods[i] = obj.(*v1.Pod)
	}
	return pods
}

// AnyBoundBelow reports whether any bound pod has a lower priority than the given one. It costs one step for each
// priority in use.
func (c *Cache) AnyBoundBelow(priority int32) bool {
	for _, value := range c.Pods.ListIndexFuncValues(byPriority) {
		other, _ := strconv.Atoi(value) // The index has written it.
		if other < int(priority) {
			return true
		}
	}
	return false
}

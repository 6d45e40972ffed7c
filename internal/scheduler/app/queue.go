package app

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/requeue"
)

const (
	// byInterest indexes pending pods by the subjects of the events that may help them: a claim, or newPod.
	byInterest = "berth.dev/interest"
	newPod     = "pod"
)

// screenedQueue keeps waiting pods from slowing the others. Upstream's queue puts each event to every waiting pod, and
// placing one member with a volume causes some ten events. Its own remedy, SchedulerPreQueueingHints, is alpha.
type screenedQueue struct {
	queue.SchedulingQueue
	pods cache.Indexer
}

func screen(q queue.SchedulingQueue, pods cache.Indexer, profiles []config.KubeSchedulerProfile) (screenedQueue, error) {
	allSpread := slices.ContainsFunc(profiles, spreadsByDefault)
	return screenedQueue{q, pods}, pods.AddIndexers(cache.Indexers{byInterest: func(obj any) ([]string, error) {
		return interests(obj.(*v1.Pod), allSpread), nil
	}})
}

// spreadsByDefault reports whether a profile gives a hard spread to pods that have none of their own.
func spreadsByDefault(profile config.KubeSchedulerProfile) bool {
	return slices.ContainsFunc(profile.PluginConfig, func(plugin config.PluginConfig) bool {
		args, ok := plugin.Args.(*config.PodTopologySpreadArgs)
		return ok && slices.ContainsFunc(args.DefaultConstraints, func(c v1.TopologySpreadConstraint) bool {
			return c.WhenUnsatisfiable == v1.DoNotSchedule
		})
	})
}

func (q screenedQueue) MoveAllToActiveOrBackoffQueue(
	logger klog.Logger, event fwk.ClusterEvent, oldObj, newObj any, check queue.PreEnqueueCheck,
) {
	if subject := subjectOf(event, newObj); subject != "" {
		waiting := q.waitingFor(subject)
		if waiting.Len() == 0 {
			return
		}
		if check == nil {
			check = func(pod *v1.Pod) bool { return waiting.Has(pod.UID) }
		}
	}
	q.SchedulingQueue.MoveAllToActiveOrBackoffQueue(logger, event, oldObj, newObj, check)
}

// waitingFor returns the pods that are interested in a subject, and are being scheduled or are queued. One that moves
// from the queue into a cycle between the two looks needs no event: the cycle sees what has happened.
func (q screenedQueue) waitingFor(subject string) sets.Set[types.UID] {
	inFlight, waiting := sets.New[types.UID](), sets.New[types.UID]()
	for _, pod := range q.InFlightPods() {
		inFlight.Insert(pod.UID)
	}
	pods, _ := q.pods.ByIndex(byInterest, subject) // It fails only for an index that was not added.
	for _, obj := range pods {
		pod := obj.(*v1.Pod)
		if _, queued := q.GetPod(pod.Name, pod.Namespace, nil); queued || inFlight.Has(pod.UID) || pod.Spec.SchedulingGroup != nil {
			waiting.Insert(pod.UID)
		}
	}
	return waiting
}

// subjectOf returns what an event is about, or "" if a hint of a compiled-in plugin may accept it for any pod.
func subjectOf(event fwk.ClusterEvent, newObj any) string {
	switch object := newObj.(type) {
	case *v1.PersistentVolumeClaim:
		return object.Namespace + "/" + object.Name
	case *v1.PersistentVolume:
		if ref := object.Spec.ClaimRef; ref != nil {
			return ref.Namespace + "/" + ref.Name
		}
	case *v1.Pod:
		if event.Resource == fwk.AssignedPod && event.ActionType == fwk.Add {
			return newPod
		}
	}
	return ""
}

func interests(pod *v1.Pod, allSpread bool) []string {
	if pod.Spec.NodeName != "" {
		return nil
	}
	subjects := group.ClaimKeys(pod)
	if allSpread || pod.Spec.SchedulingGroup != nil || requeue.DependsOnOtherPods(pod) {
		subjects = append(subjects, newPod)
	}
	return subjects
}

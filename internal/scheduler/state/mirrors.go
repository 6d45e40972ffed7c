package state

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/utils/lru"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/scheduler/events"
	"berth.dev/berth/internal/source/objects"
)

const (
	// boundPods selects the pods that occupy a node, as far as the scheduler's informer keeps them.
	boundPods = "spec.nodeName!=,status.phase!=Succeeded,status.phase!=Failed"
	// namespacesKept bounds a mirror's memory. Forgetting a namespace costs only another list.
	namespacesKept = 10_000
)

// mirrors see to it that the scheduler's own informers are not behind in a way that misplaces a new member.
//
// What this leader has placed is covered by its reservations. What an earlier one has placed shows only in claims and
// pods, so each namespace is compared with the API server before its first new member, and again after an outage. Volumes
// need no comparison: a member waits for one that a sibling's claim names.
type mirrors struct {
	objects            *objects.Cache
	claims, pods, sets *mirror
	// nodes and nodeStore serve [State.ConfirmFleet].
	nodes     *mirror
	nodeStore cache.Store
}

type mirror struct {
	*watch.Mirror
	resource string
	// compared has the namespaces that have caught up since this scheduler took the lease, with the lapses before each.
	compared *lru.Cache
	lapses   func() int
}

// newMirrors returns nil for a scheduler without an API server, where no pod asks at the gate.
func newMirrors(ctx context.Context, handle fwk.Handle, objectCache *objects.Cache, lapses func() int) (*mirrors, error) {
	server := handle.KubeConfig()
	if server == nil {
		return nil, nil //nolint:nilnil // There is nothing to compare with.
	}
	clients, err := watch.NewClients(server)
	if err != nil {
		return nil, fmt.Errorf("making a client for lists of metadata: %w", err)
	}
	of := func(resource schema.GroupVersionResource, fields string, informer cache.SharedInformer) *mirror {
		return &mirror{
			Mirror:   watch.NewMirror(ctx, clients, resource, fields, informer),
			resource: resource.Resource,
			compared: lru.New(namespacesKept),
			lapses:   lapses,
		}
	}
	factory := handle.SharedInformerFactory()
	core := factory.Core().V1()
	return &mirrors{
		objects: objectCache,
		claims:  of(v1.SchemeGroupVersion.WithResource("persistentvolumeclaims"), "", core.PersistentVolumeClaims().Informer()),
		pods:    of(v1.SchemeGroupVersion.WithResource("pods"), boundPods, core.Pods().Informer()),
		sets:    of(appsv1.SchemeGroupVersion.WithResource("statefulsets"), "", factory.Apps().V1().StatefulSets().Informer()),
		nodes:   of(v1.SchemeGroupVersion.WithResource("nodes"), "", core.Nodes().Informer()),

		nodeStore: core.Nodes().Informer().GetStore(),
	}, nil
}

// readingsFor returns the comparisons that a new member needs, which are usually none.
func (m *mirrors) readingsFor(pod *v1.Pod) []reading {
	var readings []reading
	for _, candidate := range []*mirror{m.claims, m.pods, m.sets} {
		lapses, found := candidate.compared.Get(pod.Namespace)
		compared := found && lapses == candidate.lapses()
		isSuspect := candidate == m.sets && m.isAheadOfSet(pod)
		if !compared || isSuspect {
			readings = append(readings, candidate.reading(pod.Namespace))
		}
	}
	return readings
}

// isAheadOfSet reports whether a pod's StatefulSet, as last seen, would not have made it. The set may have been scaled or
// replaced since, and then gives a wrong size.
func (m *mirrors) isAheadOfSet(pod *v1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil || owner.Kind != group.KindStatefulSet {
		return false
	}
	set := m.objects.StatefulSet(pod.Namespace, owner.Name)
	if set == nil {
		return false // The cycle refuses such a pod, until the set is seen.
	}
	ordinal, err := strconv.Atoi(strings.TrimPrefix(pod.Name, set.Name+"-"))
	isWanted := err == nil && group.OrdinalsOf(set).Has(ordinal)
	return set.UID != owner.UID || !isWanted
}

func (m *mirror) reading(namespace string) reading {
	return reading{
		catchUp: m.compare,
		why:     func(error) refusal.Refusal { return refusal.WatchBehind{Resource: m.resource, Namespace: namespace} },
		event:   events.WaitingForWatch,
	}
}

func (m *mirror) compare(ctx context.Context, namespace string) error {
	lapses := m.lapses()
	if err := m.CatchUp(ctx, namespace); err != nil {
		return err
	}
	m.compared.Add(namespace, lapses)
	return nil
}

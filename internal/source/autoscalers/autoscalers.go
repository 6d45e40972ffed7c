// Package autoscalers owns Berth's view of the objects by which Karpenter and Cluster Autoscaler show themselves. It does
// not interpret them: the model's package prospect does.
//
// A cluster may lack any of these, or forbid them. The marks on its nodes then still tell that nodes come on demand.
//
// Every method may be called from any goroutine. All answer from memory, except [Watcher.CatchUp] and [Watcher.Reread].
package autoscalers

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/prospect"
	"berth.dev/berth/internal/source/config"
)

// Resource is one kind of object that is read. If Name is set, only the objects of that name are.
type Resource struct {
	schema.GroupVersionResource
	Kind string
	Name string
}

var (
	pools    = Resource{GroupVersionResource: version1("karpenter.sh", "nodepools"), Kind: "NodePool"}
	statuses = Resource{GroupVersionResource: v1.SchemeGroupVersion.WithResource("configmaps"), Kind: "ConfigMap", Name: prospect.StatusName}
	leases   = Resource{GroupVersionResource: version1(coordinationv1.GroupName, "leases"), Kind: "Lease", Name: prospect.LeaseName}
	// takers is the lease by which Berth's own controller says that it takes requests for nodes.
	takers = Resource{GroupVersionResource: leases.GroupVersionResource, Kind: leases.Kind, Name: demand.Lease}
	// classes are those of Karpenter on AWS and of EKS Auto Mode, whose status has the zones of their subnets.
	classes = []Resource{
		{GroupVersionResource: version1("karpenter.k8s.aws", "ec2nodeclasses"), Kind: "EC2NodeClass"},
		{GroupVersionResource: version1("eks.amazonaws.com", "nodeclasses"), Kind: "NodeClass"},
	}
)

func version1(group, resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource}
}

// Resources returns all that are read.
func Resources() []Resource { return append([]Resource{pools, statuses, leases, takers}, classes...) }

const (
	// leasePatience is how long a lease counts after its last renewal. It outlasts a change of the autoscaler's leader.
	leasePatience = 5 * time.Minute
	// recheckInterval is how often CatchUp asks whether Karpenter has been installed.
	recheckInterval = time.Second
)

// Watcher has the objects of one cluster.
type Watcher struct {
	// Home returns Berth's own namespace. A lease of the controller's name elsewhere may be a tenant's.
	Home func() string

	pools    source[prospect.Pool]
	statuses source[prospect.Status]
	leases   source[lease]
	takers   source[lease]
	// openClasses starts to read one kind of node class. That is put off until a pool names the kind.
	openClasses func(Resource) source[[]string]

	mu      sync.Mutex
	classes map[Resource]source[[]string]
	checked time.Time
}

// Watch follows the objects on an API server until ctx ends.
func Watch(ctx context.Context, server *rest.Config) (*Watcher, error) {
	clients, err := watch.NewClients(server)
	if err != nil {
		return nil, err
	}
	return &Watcher{
		Home:        usualHome,
		pools:       watched(ctx, clients, pools, prospect.ReadPool),
		statuses:    watched(ctx, clients, statuses, prospect.ReadStatus),
		leases:      watched(ctx, clients, leases, readLease),
		takers:      watched(ctx, clients, takers, readLease),
		openClasses: func(r Resource) source[[]string] { return watched(ctx, clients, r, prospect.ReadSubnets) },
		classes:     map[Resource]source[[]string]{},
	}, nil
}

// Fixed returns a Watcher of objects that never change. They may be of any kinds.
func Fixed(objects []*unstructured.Unstructured) *Watcher {
	return &Watcher{
		Home:        usualHome,
		pools:       fixed(objects, pools, prospect.ReadPool),
		statuses:    fixed(objects, statuses, prospect.ReadStatus),
		leases:      fixed(objects, leases, readLease),
		takers:      fixed(objects, takers, readLease),
		openClasses: func(r Resource) source[[]string] { return fixed(objects, r, prospect.ReadSubnets) },
		classes:     map[Resource]source[[]string]{},
	}
}

func usualHome() string { return config.LeaseNamespace }

// lease is what is kept of one. The zero value has long run out.
type lease struct {
	renewed  time.Time
	declared prospect.Autoscaler
}

func readLease(object *unstructured.Unstructured) (lease, error) {
	var stored coordinationv1.Lease
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &stored)
	if err != nil || stored.Spec.RenewTime == nil {
		return lease{}, err
	}
	return lease{renewed: stored.Spec.RenewTime.Time, declared: prospect.Autoscaler(stored.Annotations[demand.LeaseAutoscaler])}, nil
}

func (l lease) isYoungerThan(age time.Duration, now time.Time) bool {
	return now.Sub(l.renewed).Abs() < age
}

// Signs returns what the objects show at a moment. It leaves the marks on nodes to the caller.
func (w *Watcher) Signs(now time.Time) prospect.Signs {
	signs := prospect.Signs{
		Pools:         valuesOf(w.pools),
		PoolsUnknown:  isUnknown(w.pools),
		StatusUnknown: isUnknown(w.statuses) || isUnknown(w.leases),
		Statuses:      valuesOf(w.statuses),
		Subnets:       map[prospect.ClassRef][]string{},
	}
	signs.LeaseHeld = slices.ContainsFunc(valuesOf(w.leases), func(l lease) bool { return l.isYoungerThan(leasePatience, now) })
	controller := w.takers.List(w.Home())[demand.Lease]
	signs.TakesRequests = controller.isYoungerThan(demand.LeaseDuration, now)
	if controller.isYoungerThan(leasePatience, now) {
		signs.Declared = controller.declared
	}
	for _, pool := range signs.Pools {
		if source := w.classesOf(pool.Class); source != nil {
			signs.Subnets[pool.Class] = source.List(metav1.NamespaceNone)[pool.Class.Name]
		}
	}
	return signs
}

func isUnknown(source anySource) bool { return source.Status().Availability == watch.Unknown }

// classesOf returns the source of a kind of node class, or nil for one that names no zones.
func (w *Watcher) classesOf(class prospect.ClassRef) source[[]string] {
	i := slices.IndexFunc(classes, func(r Resource) bool { return r.Group == class.Group && r.Kind == class.Kind })
	if i < 0 {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.classes[classes[i]] == nil {
		w.classes[classes[i]] = w.openClasses(classes[i])
	}
	return w.classes[classes[i]]
}

// CatchUp blocks until each resource has been tried once, so that a scheduler that has just started does not take the
// cluster for one without an autoscaler. It also looks, now and then, whether Karpenter has been installed since. A failure
// is no error: what could not be read shows in the Signs.
func (w *Watcher) CatchUp(ctx context.Context) {
	for _, source := range w.sources() {
		switch source.Status().Availability {
		case watch.Pending:
			_ = source.CatchUp(ctx, metav1.NamespaceAll)
		case watch.Absent:
			w.recheck(ctx, source)
		default:
		}
	}
}

// Reread blocks until Signs shows the autoscalers that the API server had when the call began. It costs a list of each
// resource's metadata, which concurrent callers share. It returns false if a watch stays behind what a list has shown.
// As in CatchUp, a list may fail.
func (w *Watcher) Reread(ctx context.Context) (caughtUp bool) {
	sources := w.sources()
	errs := make([]error, len(sources))
	var reading sync.WaitGroup
	for i, source := range sources {
		if source.Status().Availability != watch.Forbidden {
			reading.Go(func() { errs[i] = source.CatchUp(ctx, metav1.NamespaceAll) })
		}
	}
	reading.Wait()
	return !errors.Is(errors.Join(errs...), watch.ErrBehind)
}

func (w *Watcher) sources() []anySource { return []anySource{w.pools, w.statuses, w.leases, w.takers} }

// recheck asks for a resource that was not served, unless that has just been done.
func (w *Watcher) recheck(ctx context.Context, source anySource) {
	w.mu.Lock()
	isDue := time.Since(w.checked) >= recheckInterval
	if isDue {
		w.checked = time.Now()
	}
	w.mu.Unlock()
	if isDue {
		_ = source.CatchUp(ctx, metav1.NamespaceAll)
	}
}

// valuesOf returns all of a source's values, in the order of their namespaces and names.
func valuesOf[T any](s source[T]) []T {
	var values []T
	for _, namespace := range slices.Sorted(slices.Values(s.Namespaces())) {
		byName := s.List(namespace)
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			values = append(values, byName[name])
		}
	}
	return values
}

package check

import (
	"cmp"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// patience is how long a scheduler may take to answer a pod, or be late with its lease. It covers a skewed clock.
const patience = 30 * time.Second

// bindPatience is how long a scheduler that runs may hold a pod without a word, at Permit or while its volumes are made.
const bindPatience = 15 * time.Minute

func (c *checker) leases() []*coordinationv1.Lease {
	var leases []*coordinationv1.Lease
	for _, object := range c.Of(coordinationv1.Resource(snapshot.Leases)) {
		if object.GetNamespace() == v1.NamespaceNodeLease {
			continue
		}
		if lease, err := snapshot.Typed[coordinationv1.Lease](object); err == nil && lease.Spec.RenewTime != nil {
			leases = append(leases, lease)
		}
	}
	return leases
}

func (c *checker) now(leases []*coordinationv1.Lease) time.Time {
	if !c.Now.IsZero() {
		return c.Now
	}
	times := []time.Time{{}}
	for _, lease := range leases {
		times = append(times, lease.Spec.RenewTime.Time)
	}
	for _, pod := range c.Pods {
		times = append(times, pod.CreationTimestamp.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// clients are the pods that name one scheduler.
type clients struct {
	// unanswered have neither a node nor a refusal, and waited is the longest that one of them has.
	all, unanswered []string
	waited          time.Duration
}

func (c *checker) clients(now time.Time) map[string]clients {
	byScheduler := map[string]clients{}
	for _, pod := range c.Pods {
		name := cmp.Or(pod.Spec.SchedulerName, v1.DefaultSchedulerName)
		if name == v1.DefaultSchedulerName || podutil.IsPodTerminal(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		pods := byScheduler[name]
		pods.all = append(pods.all, pod.Namespace+"/"+pod.Name)
		if _, answer := podutil.GetPodCondition(&pod.Status, v1.PodScheduled); answer == nil && pod.Spec.NodeName == "" {
			pods.unanswered = append(pods.unanswered, pod.Namespace+"/"+pod.Name)
			pods.waited = max(pods.waited, now.Sub(pod.CreationTimestamp.Time))
		}
		byScheduler[name] = pods
	}
	return byScheduler
}

// schedulers looks for pods whose scheduler is not running. No object says that one is: the signs are its lease, and
// pods that nobody answers.
func (c *checker) schedulers() {
	leases := c.leases()
	now := c.now(leases)
	byScheduler := c.clients(now)
	_, hidden := c.Missing[snapshot.Leases]
	hidden = hidden || c.Server == nil && len(leases) == 0
	for _, name := range slices.Sorted(maps.Keys(byScheduler)) {
		pods, leaseName := byScheduler[name], name
		if slices.Contains(c.Schedulers, name) {
			leaseName = c.Lease
		}
		found, held := false, false
		for _, lease := range leases {
			if lease.Name == leaseName {
				duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
				found, held = true, held || ptr.Deref(lease.Spec.HolderIdentity, "") != "" && now.Sub(lease.Spec.RenewTime.Time) < duration+patience
			}
		}
		switch {
		case held && pods.waited <= patience:
		case held:
			status := Warning
			if pods.waited > bindPatience {
				status = Failed
			}
			c.report(status, "scheduler %q has not answered pod %s, though the lease %q is held; correct spec.schedulerName, or see "+
				"the scheduler's log", name, text.List(pods.unanswered, "and"), leaseName)
		case pods.waited > patience || len(pods.unanswered) > 0 && !hidden:
			c.report(Failed, "scheduler %q does not seem to run, and has not answered pod %s; start it, or correct spec.schedulerName",
				name, text.List(pods.unanswered, "and"))
		case found:
			c.report(Failed, "scheduler %q has stopped renewing its lease, so pod %s would not come back; start it",
				name, text.List(pods.all, "and"))
		case hidden:
			c.report(Unknown, "scheduler %q is named by pod %s, and its lease could not be read", name, text.List(pods.all, "and"))
		default:
			c.report(Warning, "scheduler %q is named by pod %s, and there is no lease %q; make sure that it runs",
				name, text.List(pods.all, "and"), leaseName)
		}
	}
	c.lacking(snapshot.Pods)
	c.otherwise("no pod names a scheduler that is not running")
}

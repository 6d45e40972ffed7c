package check

import (
	"cmp"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"berth.dev/berth/internal/source/snapshot"
	"berth.dev/berth/internal/text"
)

// patience is how long a scheduler may take to answer a pod, or be late with its lease. It covers a skewed clock.
const patience = 30 * time.Second

// bindPatience is how long a scheduler that runs may hold a pod without a word, at Permit or while its volumes are made.
const bindPatience = 15 * time.Minute

// lately is how long a pod that a scheduler has placed shows that it runs, if no lease does.
const lately = time.Hour

// namedScheduler is a scheduler that pods name.
type namedScheduler struct {
	name string
	// lease is the name that its lease should have.
	lease string
	// pods are all that name it, as "namespace/name".
	pods []string
	// unanswered are those with neither a node nor a refusal, and longestWait is the age of the oldest of them.
	unanswered  []string
	longestWait time.Duration
	// placedLately is true if it has given a pod a node within lately.
	placedLately bool
}

// schedulers looks for pods whose scheduler is not running. No object says that one is: the signs are its lease, and
// pods that nobody answers.
func (c *checker) schedulers() {
	leases := c.leases()
	now := c.now(leases)
	byName := c.namedSchedulers(now)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		scheduler := byName[name]
		lease := c.stateOfLease(scheduler.lease, leases, now)
		switch {
		case lease == leaseHeld:
			c.checkRunning(scheduler)
		case lease != leaseLapsed && c.runsWithoutLease(scheduler):
			c.checkHosted(scheduler)
		default:
			c.reportNotSeen(scheduler, lease, c.leasesUnread(leases))
		}
	}
	c.reportUnread(snapshot.Pods)
	c.otherwise("no pod names a scheduler that is not running")
}

// checkRunning looks for pods that a scheduler ignores, although its lease is held.
func (c *checker) checkRunning(scheduler *namedScheduler) {
	if scheduler.longestWait <= patience {
		return
	}
	status := Warning
	if scheduler.longestWait > bindPatience {
		status = Failed
	}
	c.report(status, "scheduler %q has not answered pod %s, though the lease %q is held; correct spec.schedulerName, or see "+
		"the scheduler's log", scheduler.name, text.List(scheduler.unanswered, "and"), scheduler.lease)
}

// runsWithoutLease reports whether a scheduler is one that shows no lease of its own name: the cluster's provider hosts it, or
// it is a profile of another. Its name tells, if no lease could have that, as with gke.io/optimize-utilization-scheduler. So
// does its work.
func (c *checker) runsWithoutLease(scheduler *namedScheduler) bool {
	if slices.Contains(c.Schedulers, scheduler.name) {
		return false
	}
	cannotBeALease := len(validation.IsDNS1123Subdomain(scheduler.name)) > 0
	return cannotBeALease || scheduler.placedLately
}

// checkHosted goes by the pods alone, for a scheduler that has no lease to see.
func (c *checker) checkHosted(scheduler *namedScheduler) {
	if scheduler.longestWait <= patience {
		return
	}
	status := Failed
	if scheduler.placedLately && scheduler.longestWait <= bindPatience {
		status = Warning
	}
	c.report(status, "scheduler %q has not answered pod %s; correct spec.schedulerName, or make sure that the cluster runs it",
		scheduler.name, text.List(scheduler.unanswered, "and"))
}

// reportNotSeen is for a scheduler whose lease is not known to be held.
func (c *checker) reportNotSeen(scheduler *namedScheduler, lease leaseState, leasesUnread bool) {
	// A new pod without an answer is proof enough only if every lease could be read. Otherwise it has to have waited.
	nobodyToAnswer := len(scheduler.unanswered) > 0 && !leasesUnread
	pods := text.List(scheduler.pods, "and")
	switch {
	case nobodyToAnswer || scheduler.longestWait > patience:
		c.report(Failed, "scheduler %q does not seem to run, and has not answered pod %s; start it, or correct spec.schedulerName",
			scheduler.name, text.List(scheduler.unanswered, "and"))
	case lease == leaseLapsed:
		c.report(Failed, "scheduler %q has stopped renewing its lease, so pod %s would not come back; start it", scheduler.name, pods)
	case lease == leaseUnread:
		c.report(Unknown, "scheduler %q is named by pod %s, and its lease could not be read", scheduler.name, pods)
	default:
		c.report(Warning, "scheduler %q is named by pod %s, and there is no lease %q; make sure that it runs",
			scheduler.name, pods, scheduler.lease)
	}
}

// now returns the time of the snapshot. A file does not give it, so there it is the latest time that the file has.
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

// namedSchedulers returns, by name, the schedulers other than the default one that live pods name.
func (c *checker) namedSchedulers(now time.Time) map[string]*namedScheduler {
	byName := map[string]*namedScheduler{}
	for _, pod := range c.Pods {
		name := cmp.Or(pod.Spec.SchedulerName, v1.DefaultSchedulerName)
		ended := podutil.IsPodTerminal(pod) || pod.DeletionTimestamp != nil
		if name == v1.DefaultSchedulerName || ended {
			continue
		}
		if byName[name] == nil {
			byName[name] = &namedScheduler{name: name, lease: c.leaseName(name)}
		}
		byName[name].add(pod, now)
	}
	return byName
}

// leaseName returns the lease of Berth for any of its profiles. Another scheduler's lease is taken to have its own name.
func (c *checker) leaseName(scheduler string) string {
	if slices.Contains(c.Schedulers, scheduler) {
		return c.Lease
	}
	return scheduler
}

func (s *namedScheduler) add(pod *v1.Pod, now time.Time) {
	name := pod.Namespace + "/" + pod.Name
	s.pods = append(s.pods, name)
	_, answer := podutil.GetPodCondition(&pod.Status, v1.PodScheduled)
	if answer != nil && answer.Status == v1.ConditionTrue && now.Sub(answer.LastTransitionTime.Time) < lately {
		s.placedLately = true
	}
	if answer == nil && pod.Spec.NodeName == "" {
		s.unanswered = append(s.unanswered, name)
		s.longestWait = max(s.longestWait, now.Sub(pod.CreationTimestamp.Time))
	}
}

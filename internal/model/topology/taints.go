package topology

import (
	"path"
	"regexp"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
)

// Untolerated returns those of some taints that keep a pod off a node.
func Untolerated(pod *v1.Pod, taints []v1.Taint) []v1.Taint {
	// The API server admits the comparison operators only where their feature gate is on.
	const comparisonOperators = true
	var found []v1.Taint
	for _, taint := range taints {
		tolerated := corev1helpers.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, &taint, comparisonOperators)
		if !tolerated && taint.Effect != v1.TaintEffectPreferNoSchedule {
			found = append(found, taint)
		}
	}
	return found
}

// A lasting taint says what a node is for. A passing one says how it is today: starting, being serviced, or about to go.
// To take a passing taint for a lasting one misplaces a volume for good, and the reverse only makes a member wait.

// passingPrefixes start the keys of Kubernetes' own taints, and those of autoscalers and termination handlers.
var passingPrefixes = []string{
	"node.kubernetes.io/",
	"node.cloudprovider.kubernetes.io/",
	"readiness.k8s.io/",
	"ToBeDeletedByClusterAutoscaler",
	"DeletionCandidateOfClusterAutoscaler",
	"ignore-taint.cluster-autoscaler.kubernetes.io/",
	"startup-taint.cluster-autoscaler.kubernetes.io/",
	"status-taint.cluster-autoscaler.kubernetes.io/",
	"aws-node-termination-handler/",
}

// passingWords are looked for in a key's last part. They are whole words, since "gke-preemptible" and "interruptible" say
// what a node is for.
var passingWords = regexp.MustCompile(`(?i)(^|[-_.])(` +
	// It is starting.
	`not-?ready|unready|uninitiali[sz]ed|initiali[sz]ing|unregistered|start-?up|starting|bootstrap|bootstrapping|` +
	// It is being serviced.
	`cordon|cordoned|drain|drained|draining|maintenance|reboot|rebooting|upgrade|upgrading|unhealthy|unreachable|` +
	// It is about to go.
	`termination|terminating|shutdown|shutting-down|disruption|disrupted|interruption|preemption|preempted|rebalance|` +
	`deletion|deleting|decommission|decommissioning|evicting|outdated` +
	`)($|[-_.])`)

// rolePrefixes start the keys that are known to say what a node is for, even on one that is cordoned.
var rolePrefixes = []string{"node-role.kubernetes.io/", "dedicated", "CriticalAddonsOnly", "nvidia.com/gpu"}

func hasAnyPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

// mayLast returns the taints that keep pods off a node, and that are not passing by their keys alone.
func mayLast(node *v1.Node) []v1.Taint {
	var taints []v1.Taint
	for _, taint := range node.Spec.Taints {
		passing := hasAnyPrefix(taint.Key, passingPrefixes) || passingWords.MatchString(withoutPrefix(taint.Key))
		if !passing && taint.Effect != v1.TaintEffectPreferNoSchedule {
			taints = append(taints, taint)
		}
	}
	return taints
}

// taintReader tells the two kinds apart, for one fleet.
type taintReader struct {
	// passing are the user's own patterns, as for [path.Match].
	passing []string
	// inUse are the keys of the taints on nodes that are not cordoned.
	inUse sets.Set[string]
}

func newTaintReader(nodes []*v1.Node, passing []string) taintReader {
	reader := taintReader{passing: passing, inUse: sets.New[string]()}
	for _, node := range nodes {
		if node.Spec.Unschedulable {
			continue
		}
		for _, taint := range node.Spec.Taints {
			reader.inUse.Insert(taint.Key)
		}
	}
	return reader
}

// lasting returns the taints that say what a node is for.
func (r taintReader) lasting(node *v1.Node) []v1.Taint {
	return slices.DeleteFunc(mayLast(node), func(taint v1.Taint) bool {
		return r.isNamedPassing(taint.Key) || r.cameWithCordon(node, taint.Key)
	})
}

func (r taintReader) isNamedPassing(key string) bool {
	return slices.ContainsFunc(r.passing, func(pattern string) bool {
		matches, _ := path.Match(pattern, key) // The configuration has been validated.
		return matches
	})
}

// cameWithCordon takes a taint on a cordoned node to be part of the work on it, unless something shows that it names a
// role: its key is a usual one, a node in service has it too, or the node has a label of the same key.
func (r taintReader) cameWithCordon(node *v1.Node, key string) bool {
	_, labelled := node.Labels[key]
	namesRole := labelled || r.inUse.Has(key) || hasAnyPrefix(key, rolePrefixes)
	return node.Spec.Unschedulable && !namesRole
}

// taintsDiffer reports whether two versions of a node may differ in their lasting taints.
func taintsDiffer(before, after *v1.Node) bool {
	old := mayLast(before)
	sameTaint := func(a, b v1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }
	if !slices.EqualFunc(old, mayLast(after), sameTaint) {
		return true
	}
	return len(old) > 0 && before.Spec.Unschedulable != after.Spec.Unschedulable
}

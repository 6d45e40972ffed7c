package integration

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox"
)

// scaler stands for Cluster Autoscaler, whose own program is not run. Like that, it puts the unschedulable pods to upstream's
// real filters: on the nodes that exist or are on order, and then on a new node of each node group. It has a group for each
// zone, and takes any that fits.
type scaler struct {
	*world
	stock  *rig.Stock
	random *rand.Rand
	zones  []string
	// ordered are the nodes that have yet to join, and bought are all that were ever ordered.
	ordered, bought []node
}

func (w *world) newScaler(seed uint64, zones ...string) *scaler {
	return &scaler{world: w, stock: rig.StartStock(w.t, nil), random: rand.New(rand.NewPCG(seed, 0)), zones: zones}
}

// scaleUp is one round.
func (s *scaler) scaleUp() { s.buyFor(s.listPods()) }

// listPods returns the world's pods, and Berth's own for them, fresh and as of one moment. A real autoscaler's rounds are too far
// apart for its cache's lag to matter.
func (s *scaler) listPods() (pods []*corev1.Pod) {
	all, err := s.Client.CoreV1().Pods("").List(s.ctx, metav1.ListOptions{})
	s.must(err)
	for i := range all.Items {
		if all.Items[i].Spec.NodeSelector[worldKey] == s.id {
			pods = append(pods, &all.Items[i])
		}
	}
	return pods
}

func (s *scaler) buyFor(pods []*corev1.Pod) {
	nodes, _ := s.liveNodes.List(labels.Set{worldKey: s.id}.AsSelector()) // A cache does not fail.
	for _, n := range s.ordered {
		nodes = append(nodes, s.template(n))
	}
	var placed, waiting []*corev1.Pod
	for _, pod := range pods {
		pod.Spec.Volumes = nil
		switch {
		case observe.IsBound(pod):
			placed = append(placed, pod)
		case observe.IsRefused(pod) && pod.Status.NominatedNodeName == "":
			waiting = append(waiting, pod)
		}
	}

	s.random.Shuffle(len(waiting), func(i, j int) { waiting[i], waiting[j] = waiting[j], waiting[i] })
	for _, pod := range waiting {
		fits := s.stock.Passes(pod, nodes, placed)
		for _, i := range s.random.Perm(len(s.zones)) {
			if len(fits) > 0 {
				break
			}
			next := node{name: fmt.Sprint("new", len(s.bought)), zone: s.zones[i]}
			grown := append(slices.Clone(nodes), s.template(next))
			fits = s.stock.Passes(pod, grown, placed)
			if slices.Contains(fits, s.name(next.name)) {
				nodes = grown
				s.ordered = append(s.ordered, next)
				s.bought = append(s.bought, next)
			}
		}
		if len(fits) > 0 {
			pod.Spec.NodeName = fits[0]
			placed = append(placed, pod)
		}
	}
}

func (s *scaler) template(n node) *corev1.Node {
	spec := sandbox.Node{Name: s.name(n.name), Zone: s.name(n.zone), CPU: nodeCPU, Labels: map[string]string{worldKey: s.id}}
	return spec.Object()
}

// runUntilRunning scales up until a set's members run. Nodes join one at a time, in any order, and each once the last has a pod.
func (s *scaler) runUntilRunning(set string, count int) []*corev1.Pod {
	s.t.Helper()
	running := func() int { return len(observe.Only(s.podsOf(set), observe.IsReady)) }
	for running() < count {
		s.eventually("a node is ordered, or all members run", func() bool {
			pods := s.listPods()
			if s.hasOutdatedStandIn(pods) {
				return false
			}
			s.buyFor(pods)
			return len(s.ordered) > 0 || running() == count
		})
		if len(s.ordered) == 0 {
			break
		}
		i := s.random.IntN(len(s.ordered))
		joining := s.ordered[i]
		s.ordered = slices.Delete(s.ordered, i, i+1)
		s.addNodes(joining)
		s.awaitInUse(joining)
	}
	return s.awaitRunning(set, count)
}

// awaitInUse waits until a member runs on a node, or a group that has yet to start counts on it.
func (s *scaler) awaitInUse(n node) {
	s.t.Helper()
	s.eventually("a member has node "+n.name+" in zone "+n.zone, func() bool {
		return slices.ContainsFunc(s.podsOf(""), func(pod *corev1.Pod) bool {
			request, _ := demand.RequestOn(pod)
			return pod.Spec.NodeName == s.name(n.name) || slices.Contains(request.Planned, s.name(n.name))
		})
	})
}

// hasOutdatedStandIn reports whether the controller has yet to take back one that it shows. That takes it a moment after a node has
// joined. A real autoscaler's rounds are ten seconds apart, which gives it the time.
func (s *scaler) hasOutdatedStandIn(pods []*corev1.Pod) bool {
	members := observe.Only(pods, func(pod *corev1.Pod) bool { return pod.Namespace == s.namespace })
	return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return pod.Namespace != s.namespace && observe.IsRefused(pod) && s.isOutdated(pod, members)
	})
}

// isOutdated reports whether a stand-in answers no current request, or selects a node that another member has or counts on.
func (s *scaler) isOutdated(standIn *corev1.Pod, members []*corev1.Pod) bool {
	_, name, _ := strings.Cut(standIn.Annotations["berth.dev/stands-in-for"], "/")
	bound := len(observe.Only(members, observe.IsBound))
	isAskedFor := false
	var inUse []string
	for _, member := range members {
		request, _ := demand.RequestOn(member)
		switch {
		case observe.IsBound(member):
			inUse = append(inUse, member.Spec.NodeName)
		case slices.ContainsFunc(request.Wants, func(want demand.Want) bool { return want.Member == name }):
			if request.Placed < bound {
				return true
			}
			isAskedFor = true
			inUse = append(inUse, request.Planned...)
		}
	}
	return !isAskedFor || slices.ContainsFunc(inUse, func(node string) bool {
		isSelected, err := nodeaffinity.GetRequiredNodeAffinity(standIn).Match(s.nodes[node])
		s.must(err)
		return isSelected
	})
}

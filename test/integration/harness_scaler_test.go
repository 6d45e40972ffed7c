package integration

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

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
func (s *scaler) scaleUp() {
	nodes, _ := s.liveNodes.List(labels.Set{worldKey: s.id}.AsSelector()) // A cache does not fail.
	for _, n := range s.ordered {
		nodes = append(nodes, s.template(n))
	}
	// The list is fresh and of one moment. A real autoscaler's rounds are too far apart for its cache's lag to matter.
	all, err := s.Client.CoreV1().Pods("").List(s.ctx, metav1.ListOptions{})
	s.must(err)
	var placed, waiting []*corev1.Pod
	for i := range all.Items {
		pod := &all.Items[i]
		pod.Spec.Volumes = nil
		switch {
		case pod.Spec.NodeSelector[worldKey] != s.id:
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
			s.scaleUp()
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
		s.awaitCurrentStandIns(set)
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

// awaitCurrentStandIns waits until the controller shows no stand-in that the set's bound members have made outdated. A real
// autoscaler's rounds are ten seconds apart, which gives it the time.
func (s *scaler) awaitCurrentStandIns(set string) {
	s.t.Helper()
	s.eventually("no outdated stand-in is shown", func() bool {
		pods := s.podsOf(set)
		bound := len(observe.Only(pods, observe.IsBound))
		isOutdated := func(standIn *corev1.Pod) bool {
			return observe.IsRefused(standIn) && slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
				request, _ := demand.RequestOn(pod)
				isItsMember := standIn.Annotations["berth.dev/stands-in-for"] == s.namespace+"/"+pod.Name
				return isItsMember && (observe.IsBound(pod) || (len(request.Wants) > 0 && request.Placed < bound))
			})
		}
		return !slices.ContainsFunc(s.berthsPods("stand-in"), isOutdated)
	})
}

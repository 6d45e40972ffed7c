package e2e

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/lab/image"
)

func TestMembersReturnToTheirDataOnFullNodes(t *testing.T) {
	s := newSite(t)
	s.addDisks("100Gi", nil)
	// A filler asks for as much as a member, so it fits exactly the room that one leaves.
	var smallest, total int64 = math.MaxInt64, 0
	for _, node := range s.nodes {
		smallest = min(smallest, node.Status.Allocatable.Cpu().MilliValue())
		total += node.Status.Allocatable.Cpu().MilliValue()
	}
	share := smallest / 4
	if len(s.nodes) < 3 {
		share = smallest / 8 // Several members must fit one node.
	}
	cpu := fmt.Sprint(share, "m")

	db := s.startEtcd("db", values{"CPU": cpu})
	homes := db.awaitMembers(s)
	db.awaitWrites(s, homes)
	s.apply("fillers.yaml", values{"Image": image.Idle.Reference(*registry), "CPU": cpu, "Replicas": total / share})
	awaitFullNodes(s)

	s.run("after a rolling update", func(s *site) {
		s.kubectl("rollout", "restart", "statefulset/db")
		s.kubectl("rollout", "status", "statefulset/db", "--timeout="+patience.String())
		for i, member := range db.awaitMembers(s) {
			wantReturned(s, homes[i], member)
		}
		db.awaitAllKeys(s)
		awaitFullNodes(s)
	})

	s.run("after a drain", func(s *site) {
		if len(s.nodes) == 1 {
			s.t.Skip("The cluster's only node cannot be drained.")
		}
		before := db.awaitMembers(s)[0]
		uncordon := s.drain(before.Spec.NodeName)
		s.await("the member waits for its node", func() error {
			return wantCount("members that wait", len(observe.Only(s.pods("app=db"), observe.IsRefused)), 1)
		})
		awaitFullNodes(s)

		uncordon()
		wantReturned(s, before, db.awaitMembers(s)[0])
		db.awaitAllKeys(s)
		awaitFullNodes(s)
	})

	events, err := s.Client.CoreV1().Events(s.namespace).List(s.ctx, metav1.ListOptions{FieldSelector: "source=kubelet"})
	s.must(err)
	if len(events.Items) == 0 {
		t.Fatal("no kubelet has sent an event, so a refusal would go unseen")
	}
	for _, event := range events.Items {
		if strings.HasPrefix(event.Reason, "OutOf") || event.Reason == "UnexpectedAdmissionError" {
			t.Errorf("the kubelet of %s refused %s: %s", event.Source.Host, event.InvolvedObject.Name, event.Message)
		}
	}
	for _, event := range s.events("Preempted") {
		if strings.HasPrefix(event.InvolvedObject.Name, "db-") {
			t.Errorf("%s was preempted: %s", event.InvolvedObject.Name, event.Message)
		}
	}
}

// awaitFullNodes waits until every filler runs or has been refused, and some have been.
func awaitFullNodes(s *site) {
	s.t.Helper()
	s.await("the nodes are full", func() error {
		fillers := s.pods("app=filler")
		running, refused := observe.Only(fillers, observe.IsReady), observe.Only(fillers, observe.IsRefused)
		if len(refused) == 0 {
			return errors.New("no filler waits")
		}
		return wantCount("fillers on their way", len(fillers)-len(running)-len(refused), 0)
	})
}

// wantReturned checks that a member has a new pod on its old node. Its claim is the same, since it has the same name.
func wantReturned(s *site, before, after *corev1.Pod) {
	s.t.Helper()
	if after.UID == before.UID {
		s.t.Errorf("%s never left", before.Name)
	}
	if after.Spec.NodeName != before.Spec.NodeName {
		s.t.Errorf("%s is on %s, and its data on %s", after.Name, after.Spec.NodeName, before.Spec.NodeName)
	}
}

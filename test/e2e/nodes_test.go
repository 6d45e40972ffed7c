package e2e

import (
	"context"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/internal/contract"
	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/lab/image"
)

func TestRealNodesBehaveAsTheSandboxAssumes(t *testing.T) {
	s := newSite(t)
	node := slices.Min(slices.Collect(maps.Keys(s.nodes)))
	s.addDisks("0", map[string]string{node: "10Gi"})
	subject := contract.Subject{
		Client: s.Client, Namespace: s.namespace, Node: node, Class: s.namespace, Image: image.Idle.Reference(*registry),
	}
	contract.Kubelet(t, subject)
	contract.Driver(t, subject)
}

func TestAMemberComesBackWithItsNode(t *testing.T) {
	s := newSite(t)
	s.needOwnLab("stops a node")
	s.addDisks("100Gi", nil)
	db := s.startEtcd("db", values{})
	members := db.awaitMembers(s)
	db.awaitWrites(s, members)

	node := members[0].Spec.NodeName
	s.must(ownLab.StopNode(s.ctx, node))
	t.Cleanup(func() { _ = ownLab.StartNode(context.WithoutCancel(s.ctx), node) }) // It runs already, unless the test has failed.
	db.awaitWrites(s, observe.Only(members, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != node }))
	s.wantUnreachable(members[0])

	s.must(ownLab.StartNode(s.ctx, node))
	db.awaitAllKeys(s)
}

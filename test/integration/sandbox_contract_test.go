package integration

import (
	"testing"

	"berth.dev/berth/test/internal/contract"
)

func TestSandboxBehavesAsRealNodesDo(t *testing.T) {
	w := newStockWorld(t)
	w.addNodes(node{name: "n", disk: "10Gi"})
	subject := contract.Subject{Client: w.Client, Namespace: w.namespace, Node: w.name("n"), Class: w.name(local), Image: "idle"}
	contract.Kubelet(t, subject)
	contract.Driver(t, subject)
}

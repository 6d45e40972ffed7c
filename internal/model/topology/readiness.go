package topology

import v1 "k8s.io/api/core/v1"

// Ready reports whether a node exists and is not known to have stopped.
//
// Upstream's IsNodeReady differs in one case: it takes a node without a Ready condition for one that is down. A kubelet
// registers its node with that condition, so such a node comes from a file that leaves out the status, and says nothing
// of its health.
func Ready(node *v1.Node) bool {
	if node == nil {
		return false
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == v1.NodeReady {
			return condition.Status == v1.ConditionTrue
		}
	}
	return true
}

// InService reports whether a node is ready and not cordoned, so that a pod could start there now.
func InService(node *v1.Node) bool {
	return Ready(node) && !node.Spec.Unschedulable
}

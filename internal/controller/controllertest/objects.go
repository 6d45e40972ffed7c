package controllertest

import (
	"fmt"
	"strconv"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// CreateNodes stores the nodes.
func (c *Cluster) CreateNodes(nodes []*v1.Node) {
	c.t.Helper()
	for _, node := range nodes {
		c.Create(node)
	}
}

// RunGroup stores a group of Berth's that is declared by labels, with one ready pod on each of the nodes: name-0, name-1
// and so on.
func (c *Cluster) RunGroup(namespace, name string, nodes ...*v1.Node) []*v1.Pod {
	c.t.Helper()
	pods := GroupPods(namespace, name, nodes...)
	for _, pod := range pods {
		c.Create(pod)
	}
	return pods
}

// GroupPods returns the pods that RunGroup would store.
func GroupPods(namespace, name string, nodes ...*v1.Node) []*v1.Pod {
	var pods []*v1.Pod
	for i, node := range nodes {
		pods = append(pods, &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace:   namespace,
				Name:        fmt.Sprint(name, "-", i),
				Labels:      map[string]string{berth.LabelGroup: name},
				Annotations: map[string]string{berth.AnnotationMembers: strconv.Itoa(len(nodes))},
			},
			Spec: v1.PodSpec{SchedulerName: "berth", NodeName: node.Name, Containers: []v1.Container{{Name: "main"}}},
			Status: v1.PodStatus{
				Phase:      v1.PodRunning,
				Conditions: []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}},
			},
		})
	}
	return pods
}

// Policy returns a PlacementPolicy that selects every member of its namespace.
func Policy(namespace, name string, placement berth.Placement) *berth.PlacementPolicy {
	return &berth.PlacementPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       berth.PlacementPolicySpec{Placement: placement},
	}
}

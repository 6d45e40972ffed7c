package app

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes/fake"
)

func TestOnlyEqualListsOfResourcesAreShared(t *testing.T) {
	t.Parallel()
	cpu := func(amount string) v1.ResourceList {
		return v1.ResourceList{v1.ResourceCPU: resource.MustParse(amount)}
	}
	resizing := &v1.Pod{
		Spec: v1.PodSpec{Containers: []v1.Container{{Resources: v1.ResourceRequirements{Requests: cpu("1")}}}},
		Status: v1.PodStatus{ContainerStatuses: []v1.ContainerStatus{
			{AllocatedResources: cpu("1"), Resources: &v1.ResourceRequirements{Requests: cpu("2")}},
		}},
	}
	pod := resizing.DeepCopy()
	shareEqualLists(pod)
	if diff := cmp.Diff(resizing, pod); diff != "" {
		t.Errorf("the pod has changed (-want +got):\n%s", diff)
	}
	clear(pod.Spec.Containers[0].Resources.Requests)
	if status := pod.Status.ContainerStatuses[0]; len(status.AllocatedResources) > 0 {
		t.Error("the allocated resources are a copy of their own")
	}
}

func TestInformersKeepAllThatPluginsRead(t *testing.T) {
	t.Parallel()
	cpu := v1.ResourceList{v1.ResourceCPU: resource.MustParse("2")}
	want := &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "db"},
		Spec:       v1.PodSpec{NodeName: "node", Containers: []v1.Container{{Name: "db", Image: "db"}}},
		Status: v1.PodStatus{
			Phase:      v1.PodRunning,
			Conditions: []v1.PodCondition{{Type: v1.PodReady}, {Type: v1.PodScheduled}, {Type: v1.PodResizePending}, {Type: v1.DisruptionTarget}},
			ContainerStatuses: []v1.ContainerStatus{
				{Name: "db", Ready: true, AllocatedResources: cpu, Resources: &v1.ResourceRequirements{Requests: cpu}},
			},
		},
	}
	managed := []metav1.ManagedFieldsEntry{{Manager: "kubelet"}}
	stored := want.DeepCopy()
	stored.ManagedFields = managed
	stored.Status.Conditions = append(stored.Status.Conditions, v1.PodCondition{Type: v1.ContainersReady})
	stored.Status.ContainerStatuses[0].ImageID = "sha256:0"
	claim := &v1.PersistentVolumeClaim{ObjectMeta: stored.ObjectMeta}
	node := &v1.Node{ObjectMeta: metav1.ObjectMeta{Name: "node", ManagedFields: managed}}

	factory := informers.NewSharedInformerFactory(fake.NewSimpleClientset(stored, claim, node), 0)
	core := factory.Core().V1()
	claims := core.PersistentVolumeClaims().Lister()
	if err := trimObjects(factory); err != nil {
		t.Fatal(err)
	}
	factory.StartWithContext(t.Context())
	if err := factory.WaitForCacheSyncWithContext(t.Context()).AsError(); err != nil {
		t.Fatal(err)
	}

	gotPod, _ := core.Pods().Lister().Pods("ns").Get("db")
	if diff := cmp.Diff(want, gotPod); diff != "" {
		t.Errorf("the pod (-want +got):\n%s", diff)
	}
	if got, _ := claims.PersistentVolumeClaims("ns").Get("db"); len(got.ManagedFields) == 0 {
		t.Error("the claim has lost its managed fields, which tell when its node was selected")
	}
	if got, _ := core.Nodes().Lister().Get("node"); len(got.ManagedFields) > 0 {
		t.Error("the node has kept its managed fields")
	}
}

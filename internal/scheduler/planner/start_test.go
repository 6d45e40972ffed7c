package planner_test

import (
	"testing"

	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/fixture/rig"
	"berth.dev/berth/internal/model/refusal"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func podGroup(name string, minMember int64) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "scheduling.x-k8s.io/v1alpha1",
		"kind":       "PodGroup",
		"metadata":   map[string]any{"namespace": fixture.Namespace, "name": name},
		"spec":       map[string]any{"minMember": minMember},
	}}
}

// classesWithoutPools returns the class "pre-made", and the classes "by-node" and "by-zone", whose drivers have registered
// with those topologies.
func classesWithoutPools(nodes []*v1.Node) []runtime.Object {
	var objects []runtime.Object
	for name, provisioner := range map[string]string{"pre-made": volume.NotSupportedProvisioner, "by-node": "node", "by-zone": "zone"} {
		objects = append(objects, &storagev1.StorageClass{
			ObjectMeta:        metav1.ObjectMeta{Name: name},
			Provisioner:       provisioner,
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		})
	}
	for _, node := range nodes {
		objects = append(objects, &storagev1.CSINode{
			ObjectMeta: metav1.ObjectMeta{Name: node.Name},
			Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
				{Name: "node", TopologyKeys: []string{v1.LabelHostname}},
				{Name: "zone", TopologyKeys: []string{v1.LabelTopologyZone}},
			}},
		})
	}
	return objects
}

// No node is large enough for a member, so the refusal tells how many the group needs.
func TestHowManyOfFiveMembersMustFitForAGroupToStart(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		start berth.Start
		// class is that of each member's claim, if it has one.
		class     string
		minMember int64
		started   bool
		want      int
	}{
		"by default, without volumes":              {want: 1},
		"by default, with a pool on each node":     {class: fixture.LocalClass, want: 3},
		"by default, with pre-made volumes":        {class: "pre-made", want: 3},
		"by default, with a driver for each node":  {class: "by-node", want: 3},
		"by default, with a driver for each zone":  {class: "by-zone", want: 1},
		"Any, even with local volumes":             {start: berth.StartAny, class: fixture.LocalClass, want: 1},
		"Quorum, even without volumes":             {start: berth.StartQuorum, want: 3},
		"All":                                      {start: berth.StartAll, want: 5},
		"All, once a member runs":                  {start: berth.StartAll, started: true, want: 1},
		"a PodGroup, which comes before a policy":  {start: berth.StartAll, minMember: 4, want: 4},
		"a PodGroup that is larger than its group": {minMember: 9, want: 5},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			set := fixture.StatefulSet("db", 5, "8")
			if test.class != "" {
				set = fixture.StatefulSet("db", 5, "8", "1Gi")
				set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = &test.class
			}
			if test.minMember > 0 {
				set.Spec.Template.Labels["scheduling.x-k8s.io/pod-group"] = "gang"
			}
			nodes := fixture.Nodes("a", "a", "b", "b", "c", "c")
			r := rig.Start(t, rig.Config{
				Nodes:   nodes,
				Disk:    "10Gi",
				Objects: append(classesWithoutPools(nodes), set),
				Custom:  []*unstructured.Unstructured{podGroup("gang", test.minMember)},
				Policy:  berth.Placement{Start: test.start},
			})
			if test.started {
				r.RunMember(set, 1, nodes[0].Name)
			}

			decision := r.Try(r.AddMember(set, 0)).Decision
			need := 1
			if why, ok := decision.Refusal.(refusal.CannotStart); ok {
				need = why.Need
			} else if decision.Refusal != nil {
				t.Fatalf("refused with %+v", decision.Refusal)
			}
			if need != test.want {
				t.Errorf("it needs %d members, want %d", need, test.want)
			}
		})
	}
}

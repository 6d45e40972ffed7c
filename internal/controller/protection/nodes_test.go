package protection

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/volume"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller"
	"berth.dev/berth/internal/controller/autoscaler"
	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/demand"
	"berth.dev/berth/internal/model/room"
)

const doNotDisrupt = "karpenter.sh/do-not-disrupt"

var home = controller.Home{Namespace: "berth-system"}

// world has two nodes, and the objects of one member with a local volume on the first, which are not stored yet.
type world struct {
	*controllertest.Cluster
	t     *testing.T
	nodes []*v1.Node
	set   *appsv1.StatefulSet
	pod   *v1.Pod
	claim *v1.PersistentVolumeClaim
	pv    *v1.PersistentVolume
	moves bool
}

func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{Cluster: controllertest.NewCluster(t), t: t, nodes: fixture.Nodes("a", "b"), set: fixture.StatefulSet("db", 1, "1", "1Gi")}
		w.CreateNodes(w.nodes)
		pod, claims := fixture.Member(w.set, 0)
		w.pod = pod
		w.claim = claims[0]
		w.pv = fixture.Bind(w.claim, w.nodes[0].Name)
		test(w)
	})
}

// storeData stores the member's claim and its volume, which Berth has noted if isNoted is true.
func (w *world) storeData(isNoted bool) {
	w.Create(w.claim)
	w.pv.Spec.ClaimRef = &v1.ObjectReference{Namespace: w.claim.Namespace, Name: w.claim.Name, UID: w.claim.UID}
	if isNoted {
		metav1.SetMetaDataAnnotation(&w.pv.ObjectMeta, room.NoteKey, room.NewNote(w.pod, w.claim).String())
	}
	w.Create(w.pv)
}

func (w *world) startLeader(mode autoscaler.Mode) *controllertest.Replica {
	replica := w.NewReplica("")
	replica.Start(&Nodes{Dependencies: replica.Dependencies, Home: home, Autoscaler: replica.Detect(mode), Moves: w.moves})
	return replica
}

func (w *world) wantMarked(when string, want ...int) {
	w.t.Helper()
	var got []int
	for i, node := range w.nodes {
		w.Read(node)
		if node.Annotations[doNotDisrupt] == "true" {
			got = append(got, i)
		}
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("%s, the nodes %v are marked, want %v", when, got, want)
	}
}

func TestANodeIsMarkedForAsLongAsItHoldsAMembersVolume(t *testing.T) {
	inWorld(t, func(w *world) {
		replica := w.startLeader("Karpenter")
		w.storeData(true)
		w.wantMarked("with neither a pod nor a StatefulSet", 0)
		if got := replica.Gauge("berth_protected_nodes"); got != 1 {
			t.Errorf("the gauge is %v", got)
		}

		replica.Stop()
		writes := len(w.Writes())
		w.startLeader("Karpenter")
		if got := w.Writes()[writes:]; len(got) > 0 {
			t.Errorf("a new leader has made the writes %v", got)
		}
		w.Edit(w.nodes[0], func() { delete(w.nodes[0].Annotations, doNotDisrupt) })
		w.wantMarked("after the mark was removed", 0)

		w.Delete(w.claim)
		w.wantMarked("with only a released volume")
		if len(w.nodes[0].Annotations) > 0 {
			t.Errorf("the node keeps the annotations %v", w.nodes[0].Annotations)
		}
	})
}

func TestWhichNodesAreMarked(t *testing.T) {
	affinity := func(key string, values ...string) *v1.VolumeNodeAffinity {
		return &v1.VolumeNodeAffinity{Required: demand.Selector{{demand.In(key, values...)}}.Affinity()}
	}
	for name, c := range map[string]struct {
		prepare func(*world)
		want    []int
	}{
		"a volume from before Berth": {want: []int{0}, prepare: func(w *world) {
			w.storeData(false)
			w.Create(w.set)
		}},
		"another scheduler's volume": {prepare: func(w *world) {
			w.set.Spec.Template.Spec.SchedulerName = v1.DefaultSchedulerName
			w.Create(w.set)
			w.storeData(false)
		}},
		"a driver's own label": {want: []int{1}, prepare: func(w *world) {
			w.Edit(w.nodes[1], func() { w.nodes[1].Labels["topology.topolvm.io/node"] = "short-name" })
			w.pv.Spec.NodeAffinity = affinity("topology.topolvm.io/node", "short-name")
			w.storeData(true)
		}},
		"a volume with replicas": {want: []int{0, 1}, prepare: func(w *world) {
			w.pv.Spec.NodeAffinity = affinity(v1.LabelHostname, w.nodes[0].Name, w.nodes[1].Name)
			w.storeData(true)
		}},
		"the only node of a volume's zone": {prepare: func(w *world) {
			w.pv.Spec.NodeAffinity = affinity(v1.LabelTopologyZone, "a")
			w.storeData(true)
		}},
		"a volume that is being made": {want: []int{1}, prepare: func(w *world) {
			w.pod.Status.NominatedNodeName = w.nodes[1].Name
			w.Create(w.set, w.pod)
		}},
		"a directory that goes by any label": {want: []int{1}, prepare: func(w *world) {
			w.Edit(w.nodes[1], func() { w.nodes[1].Labels["example.com/disk"] = "7" })
			w.pv.Spec.Local = &v1.LocalVolumeSource{Path: "/mnt"}
			w.pv.Spec.NodeAffinity = affinity("example.com/disk", "7")
			w.storeData(true)
		}},
		"a claim that only says so": {prepare: func(w *world) {
			w.claim.Spec.VolumeName = ""
			w.claim.Annotations = map[string]string{volume.AnnSelectedNode: w.nodes[1].Name}
			w.Create(w.set, w.claim)
		}},
		"a placeholder": {want: []int{1}, prepare: func(w *world) {
			placeholder := home.InertPod(controller.Placeholder, "seat", nil, "")
			placeholder.Status.NominatedNodeName = w.nodes[1].Name
			w.Create(placeholder)
		}},
		"a group that waits for its other nodes": {want: []int{1}, prepare: func(w *world) {
			request := demand.Request{Start: true, Planned: []string{w.nodes[1].Name}}
			w.pod.Status.Conditions = []v1.PodCondition{request.Condition(), demand.Answer{State: demand.Asked}.Condition()}
			w.Create(w.pod)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.startLeader("Karpenter")
				c.prepare(w)
				w.wantMarked("at once", c.want...)
			})
		})
	}
}

func TestSomeoneElsesMarkOutlastsTheVolume(t *testing.T) {
	inWorld(t, func(w *world) {
		w.Edit(w.nodes[0], func() { w.nodes[0].Annotations = map[string]string{doNotDisrupt: "true"} })
		w.startLeader("Karpenter")
		w.storeData(true)
		w.Delete(w.claim)
		w.wantMarked("after the volume", 0)
	})
}

func TestAFailedMarkIsSoonTriedAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		w.FailWrites(func(client.Object) error { return errors.New("unavailable") })
		w.startLeader("Karpenter")
		w.storeData(true)
		controllertest.Advance(time.Hour)
		w.FailWrites(nil)
		controllertest.Advance(slowestRetry)
		w.wantMarked("after the outage", 0)
	})
}

func TestAutoMarksNothingUntilAnAutoscalerShowsItselfAndReleasesNothingWhenItHides(t *testing.T) {
	inWorld(t, func(w *world) {
		w.startLeader(autoscaler.Auto)
		w.storeData(true)
		controllertest.Advance(time.Minute)
		w.wantMarked("without a sign")

		w.Edit(w.nodes[1], func() { w.nodes[1].Labels["karpenter.sh/nodepool"] = "general" })
		controllertest.Advance(signsPoll)
		w.wantMarked("with one", 0)
		w.Edit(w.nodes[1], func() { delete(w.nodes[1].Labels, "karpenter.sh/nodepool") })
		controllertest.Advance(time.Minute)
		w.wantMarked("once it is gone", 0)
	})
}

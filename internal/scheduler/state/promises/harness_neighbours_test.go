package promises

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/room"
)

// edit changes a pod.
type edit func(*v1.Pod)

func asking(name v1.ResourceName, amount string) edit {
	return func(pod *v1.Pod) { pod.Spec.Containers[0].Resources.Requests[name] = resource.MustParse(amount) }
}

func cpu(amount string) edit { return asking(v1.ResourceCPU, amount) }

func onHostPort(pod *v1.Pod) { pod.Spec.Containers[0].Ports = []v1.ContainerPort{{HostPort: 5432}} }

func labelled(app string) edit {
	return func(pod *v1.Pod) { pod.Labels = map[string]string{"app": app} }
}

func inNamespace(name string) edit { return func(pod *v1.Pod) { pod.Namespace = name } }

// avoiding adds a required anti-affinity, for the pod's own namespace or the given ones.
func avoiding(app, key string, namespaces ...string) edit {
	return func(pod *v1.Pod) {
		term := v1.PodAffinityTerm{
			LabelSelector: metav1.SetAsLabelSelector(map[string]string{"app": app}),
			TopologyKey:   key,
			Namespaces:    namespaces,
		}
		pod.Spec.Affinity = &v1.Affinity{
			PodAntiAffinity: &v1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []v1.PodAffinityTerm{term}},
		}
	}
}

// resident is the one member of a StatefulSet, with its data on node 0.
type resident struct {
	*rig
	set    *appsv1.StatefulSet
	key    group.Key
	volume *v1.PersistentVolume
}

// settle runs a resident of 1 CPU, unless an edit says otherwise.
func (r *rig) settle(name string, edits ...edit) *resident {
	m := &resident{
		rig: r,
		set: fixture.StatefulSet(name, 1, "1", "1Gi"),
		key: group.Key{Namespace: fixture.Namespace, Kind: group.KindStatefulSet, Name: name},
	}
	pod, claims := fixture.Member(m.set, 0)
	m.volume = fixture.Bind(claims[0], fixture.NodeName(0))
	r.must(r.objects.StatefulSets.Add(m.set))
	r.must(r.objects.Volumes.Add(m.volume))
	r.must(r.objects.Claims.Add(claims[0]))
	pod.Spec.NodeName = fixture.NodeName(0)
	m.store(pod, edits)
	return m
}

func (m *resident) store(pod *v1.Pod, edits []edit) {
	for _, edit := range edits {
		edit(pod)
	}
	m.made++
	pod.UID = types.UID(fmt.Sprint("pod-", m.made))
	m.must(m.objects.Pods.Update(pod))
	m.changed()
}

func (m *resident) changed() {
	m.Mark(m.key)
	m.RefreshMarked()
}

func (m *resident) pod() *v1.Pod { return m.objects.Pod(fixture.Namespace, m.set.Name+"-0") }

func (m *resident) subject() Subject { return Subject{Pod: m.pod(), Key: m.key, Member: m.pod().Name} }

func (m *resident) leave() *resident {
	pod := m.pod()
	m.must(m.objects.Pods.Delete(pod))
	m.PodLeftQueue(pod, true)
	m.changed()
	return m
}

// comeBack makes its next pod, which is pending.
func (m *resident) comeBack(edits ...edit) *resident {
	pod, _ := fixture.Member(m.set, 0)
	m.store(pod, edits)
	return m
}

// note writes on its volume what its pod has.
func (m *resident) note() *resident {
	note := room.NewNote(m.pod(), &v1.PersistentVolumeClaim{})
	m.volume.Annotations = map[string]string{room.NoteKey: note.String()}
	return m
}

// restart forgets all seats, and derives those of some residents again.
func (r *rig) restart(residents ...*resident) {
	clear(r.records)
	clear(r.nodes)
	r.timed = sets.New[*record]()
	r.farReaching = sets.New[*seat]()
	for _, m := range residents {
		m.changed()
	}
}

// info returns a node with its bound pods.
func (r *rig) info(node int) fwk.NodeInfo {
	info := framework.NewNodeInfo(r.objects.PodsOn(fixture.NodeName(node))...)
	info.SetNode(r.objects.Node(fixture.NodeName(node)))
	return info
}

func (r *rig) editNode0(change func(*v1.Node)) {
	node := r.objects.Node(fixture.NodeName(0)).DeepCopy()
	change(node)
	r.storeNode(node)
}

func stranger(edits ...edit) Newcomer {
	pod := fixture.Pod("stranger", "0")
	for _, edit := range edits {
		edit(pod)
	}
	return Newcomer{Subject: Subject{Pod: pod}, Model: pod}
}

func (m *resident) newcomer() Newcomer {
	return Newcomer{Subject: m.subject(), Model: m.pod(), Pinned: true}
}

// takes returns what a pod would take from the seats on node 0, or "".
func (r *rig) takes(n Newcomer) v1.ResourceName {
	if taking := r.TakenOn(n, r.info(0)); taking != nil {
		return taking.What
	}
	return ""
}

// wantKept checks how much CPU the seats on node 0 keep.
func (r *rig) wantKept(milliCPU int64) {
	r.t.Helper()
	var got int64
	for _, held := range r.HeldAgainst(stranger().Subject, 0, r.info(0)) {
		got += held.Size.MilliCPU
	}
	if got != milliCPU {
		r.t.Errorf("the seats keep %dm of CPU, want %dm", got, milliCPU)
	}
}

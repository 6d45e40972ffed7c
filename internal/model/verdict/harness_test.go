package verdict

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// world builds a snapshot.
type world struct {
	*snapshot.Snapshot
	namespace string
}

func newWorld(paths ...string) *world {
	return &world{namespace: "shop", Snapshot: &snapshot.Snapshot{
		Nodes: fixture.Nodes(paths...), Classes: []*storagev1.StorageClass{{ObjectMeta: metav1.ObjectMeta{Name: "local"}}},
	}}
}

func (w *world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

// set adds a StatefulSet with a ready member on each of the nodes, on a local volume. One on noNode is Pending.
func (w *world) set(name string, nodes ...int) []*v1.Pod {
	w.StatefulSets = append(w.StatefulSets, &appsv1.StatefulSet{ObjectMeta: w.meta(name), Spec: appsv1.StatefulSetSpec{
		Replicas: new(int32(len(nodes))), VolumeClaimTemplates: []v1.PersistentVolumeClaim{{ObjectMeta: metav1.ObjectMeta{Name: "data"}}},
	}})
	var pods []*v1.Pod
	for i, node := range nodes {
		pod := &v1.Pod{ObjectMeta: w.meta(fmt.Sprint(name, "-", i))}
		claim := &v1.PersistentVolumeClaim{ObjectMeta: w.meta("data-" + pod.Name)}
		claim.Spec.StorageClassName = new("local")
		pod.Labels = map[string]string{"app": name}
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "StatefulSet", Name: name, Controller: new(true)}}
		pod.Spec.Tolerations = []v1.Toleration{{Key: v1.TaintNodeNotReady, Operator: v1.TolerationOpExists}}
		pod.Spec.Volumes = []v1.Volume{{VolumeSource: v1.VolumeSource{
			PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
		}}}
		if node != noNode {
			pod.Spec.NodeName = w.Nodes[node].Name
			pod.Status.Conditions = []v1.PodCondition{{Type: v1.PodReady, Status: v1.ConditionTrue}}
			claim.Spec.VolumeName, claim.Status.Phase = w.namespace+"-"+claim.Name, v1.ClaimBound
			w.Volumes = append(w.Volumes, &v1.PersistentVolume{
				ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName},
				Spec:       v1.PersistentVolumeSpec{NodeAffinity: &v1.VolumeNodeAffinity{Required: onNodes(pod.Spec.NodeName)}},
			})
		}
		w.Pods, w.Claims, pods = append(w.Pods, pod), append(w.Claims, claim), append(pods, pod)
	}
	return pods
}

func onNodes(names ...string) *v1.NodeSelector {
	return &v1.NodeSelector{NodeSelectorTerms: []v1.NodeSelectorTerm{{
		MatchExpressions: []v1.NodeSelectorRequirement{{Key: v1.LabelHostname, Operator: v1.NodeSelectorOpIn, Values: names}},
	}}}
}

func (w *world) policy(placement berth.Placement) {
	spec := berth.PlacementPolicySpec{Placement: placement}
	w.Policies = append(w.Policies, &berth.PlacementPolicy{ObjectMeta: w.meta("policy"), Spec: spec})
}

// builtin compiles the recognisers once, since a property test audits thousands of worlds.
var builtin = sync.OnceValues(func() (recognise.Set, error) { return recognise.New(nil, nil) })

func (w *world) audit(tb testing.TB, options Options) *Report {
	tb.Helper()
	var err error
	if options.Recognisers, err = builtin(); err != nil {
		tb.Fatal(err)
	}
	report, err := Run(w.Snapshot, options)
	if err != nil {
		tb.Fatal(err)
	}
	return report
}

// largeWorld has three zones with racks of 20 nodes, and groups of three on random nodes, of which most are at risk.
func largeWorld(nodes, groups int) *world {
	var paths []string
	for i := range nodes {
		paths = append(paths, fmt.Sprintf("%c/r%d", 'a'+i%3, i/60))
	}
	w, random := newWorld(paths...), rand.New(rand.NewPCG(1, 0))
	for i := range groups {
		w.namespace = fmt.Sprint("team-", i/20)
		w.set(fmt.Sprint("db", i), random.IntN(nodes), random.IntN(nodes), random.IntN(nodes))
	}
	return w
}

func BenchmarkAudit(b *testing.B) {
	for _, nodes := range []int{1250, 2500, 5000} {
		b.Run(fmt.Sprintf("%d nodes %d members", nodes, 6*nodes), func(b *testing.B) {
			w := largeWorld(nodes, 2*nodes)
			before := cpuTime(b)
			for b.Loop() {
				w.audit(b, Options{})
			}
			b.ReportMetric((cpuTime(b)-before).Seconds()/float64(b.N), "cpu-s/op")
		})
	}
}

// cpuTime is that of the whole process. Unlike the clock, it hardly depends on what else the machine does.
func cpuTime(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

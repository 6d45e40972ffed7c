package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"berth.dev/berth/test/sandbox"
	"berth.dev/berth/test/sandbox/kubelet"
)

func termAboutSide(side, key string) []corev1.PodAffinityTerm {
	return []corev1.PodAffinityTerm{{LabelSelector: metav1.SetAsLabelSelector(map[string]string{"side": side}), TopologyKey: key}}
}

func awayFromSide(side, key string) option {
	return func(l *workload) {
		l.Spec.Affinity = &corev1.Affinity{
			PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: termAboutSide(side, key)},
		}
	}
}

// runAndLeave runs the one member of a gated set, and deletes its pod. The next one waits at its gate.
func (w *world) runAndLeave(set string, options ...option) (home string) {
	w.t.Helper()
	w.statefulSet(set, 1, append(options, gated)...)
	w.ungate(set + "-0")
	home = w.nodeOf(w.awaitPod(set + "-0"))
	w.deletePod(set + "-0")
	return home
}

// restartAsking gives a set's only member a new pod that asks for other CPU.
func (w *world) restartAsking(set, amount string) {
	w.t.Helper()
	patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/template/spec/containers/0/resources/requests/cpu", "value": %q},
		{"op": "replace", "path": "/spec/updateStrategy", "value": {"type": "OnDelete"}}]`, amount)
	_, err := w.Client.AppsV1().StatefulSets(w.namespace).Patch(w.ctx, set, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
	w.must(err)
	w.eventually("the set's controller has seen the template", func() bool {
		current, err := w.Client.AppsV1().StatefulSets(w.namespace).Get(w.ctx, set, metav1.GetOptions{})
		return err == nil && current.Status.ObservedGeneration == current.Generation
	})
	w.deletePod(set + "-0")
}

func TestASeatKeepsAllThatItsMemberNeedsToReturn(t *testing.T) {
	t.Parallel()
	const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone
	onHostPort := func(l *workload) {
		l.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 5432, HostPort: 5432}}
	}
	left, right := labelled("side", "left"), labelled("side", "right")
	for need, c := range map[string]struct {
		member, rival []option
		nodes         int
		want          string
	}{
		"mutual anti-affinity": {
			member: []option{left, awayFromSide("right", host)}, rival: []option{right, awayFromSide("left", host)},
			nodes: 1, want: "anti-affinity, as a seat",
		},
		"its own, across a zone": {
			member: []option{awayFromSide("right", zone)}, rival: []option{right}, nodes: 2, want: "anti-affinity, as a seat",
		},
		"the rival's, with zonal disks": {
			member: []option{left, class(zonal)}, rival: []option{awayFromSide("left", zone), class(zonal)},
			nodes: 2, want: "anti-affinity, as a seat",
		},
		"a host port": {member: []option{onHostPort}, rival: []option{onHostPort}, nodes: 1, want: "host port as a seat"},
	} {
		t.Run(need, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": c.nodes})
			w.runAndLeave("db", c.member...)
			w.statefulSet("rival", 1, c.rival...)
			w.wantNoVolume(w.awaitRefused("rival-0", c.want, "group db"))
			w.ungate("db-0")
			w.awaitPod("db-0")
		})
	}
}

func TestASeatKeepsItsAttachSlot(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1})
	csiNodes := w.Client.StorageV1().CSINodes()
	// The limit of a driver that is listed cannot be changed, so the driver is taken out and put back.
	var drivers []storagev1.CSINodeDriver
	w.eventually("the driver has registered", func() bool {
		csiNode, err := csiNodes.Get(w.ctx, w.name("a1"), metav1.GetOptions{})
		drivers = csiNode.Spec.Drivers
		return err == nil && len(drivers) > 0
	})
	for i := range drivers {
		drivers[i].Allocatable = &storagev1.VolumeNodeResources{Count: new(int32(1))}
	}
	for _, listed := range [][]storagev1.CSINodeDriver{nil, drivers} {
		w.must(retry.RetryOnConflict(retry.DefaultRetry, func() error {
			csiNode, err := csiNodes.Get(w.ctx, w.name("a1"), metav1.GetOptions{})
			if err != nil {
				return err
			}
			csiNode.Spec.Drivers = listed
			_, err = csiNodes.Update(w.ctx, csiNode, metav1.UpdateOptions{})
			return err
		}))
	}

	w.runAndLeave("db")
	w.statefulSet("rival", 1)
	w.wantNoVolume(w.awaitRefused("rival-0", "attach slot as a seat"))
	w.ungate("db-0")
	w.awaitPod("db-0")
}

func TestASeatSatisfiesNobodysAffinity(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1})
	w.runAndLeave("db", labelled("side", "left"))
	w.pod("companion", func(l *workload) {
		terms := termAboutSide("left", corev1.LabelHostname)
		l.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	})
	w.awaitRefused("companion", "didn't match pod affinity")
	w.ungate("db-0")
	w.awaitPod("companion")
}

func TestAMemberThatReturnsLargerLeavesItsNeighbourItsSeat(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1})
	w.statefulSet("grown", 1, cpu("4"))
	w.awaitPod("grown-0")
	w.runAndLeave("same", cpu("4"))

	w.restartAsking("grown", "5")
	w.awaitRefused("grown-0", "cpu as a seat", "group same")
	w.ungate("same-0")
	w.awaitPod("same-0")
}

func TestAMemberThatCanNeverFitKeepsNoSeat(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1})
	w.statefulSet("db", 1, oneANode)
	w.awaitPod("db-0")
	w.restartAsking("db", "500")
	w.pod("other", oneANode)
	w.awaitPod("other")
}

func TestANamespacesSeatsAreBoundedByItsQuota(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1})
	w.statefulSet("db", 1, oneANode)
	w.awaitPod("db-0")
	w.denyCreation("db-0")
	w.deletePod("db-0")
	neighbour := w.inNamespace("neighbour")
	neighbour.pod("other", oneANode)
	neighbour.awaitRefused("other", "seat")

	w.must(w.Apply(w.ctx, w.namespace,
		[]byte("{apiVersion: v1, kind: ResourceQuota, metadata: {name: small}, spec: {hard: {requests.cpu: 1}}}")))
	neighbour.awaitPod("other")
}

func TestSeatsAndTheRecheckIgnoreWhatTheProfileIgnores(t *testing.T) {
	const licence = "example.com/licence"
	w := newPrivateWorld(t, sandbox.Options{})
	w.startBerth(sandbox.BerthOptions{Config: `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - pluginConfig:
      - {name: NodeResourcesFit, args: {ignoredResources: [` + licence + `]}}
`})
	w.addZones(zones{"a": 1})
	patch := `{"status": {"capacity": {"` + licence + `": "1"}, "allocatable": {"` + licence + `": "1"}}}`
	_, err := w.Client.CoreV1().Nodes().Patch(w.ctx, w.name("a1"), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	w.must(err)

	// The kubelet may mind, so only the bindings count.
	w.statefulSet("db", 3, parallel, requesting(licence, "2"), func(l *workload) {
		l.Spec.Containers[0].Resources.Limits = corev1.ResourceList{licence: resource.MustParse("2")}
	})
	for i := range 3 {
		w.awaitEvent(ordinal("db", i), "Successfully assigned")
	}
}

func TestPodsWithoutDataOrThatAreDownDoNotKeepAMemberFromItsData(t *testing.T) {
	t.Parallel()
	for squatters, options := range map[string][]option{
		"without volumes": {volumes()},
		"that are down":   {annotated(kubelet.HoldAnnotation, kubelet.HoldUnready)},
	} {
		t.Run(squatters, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 1})
			w.statefulSet("low", 2, append(options, parallel, cpu("4"))...)
			for i := range 2 {
				w.awaitPodThat(ordinal("low", i), "runs", func(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning })
			}
			w.addData("db", local, "a1")
			w.statefulSet("db", 1, oneANode, outranking)
			w.awaitPod("db-0")
		})
	}
}

func TestAVictimsConditionDoesNotNameTheNeighbourThatPreemptsIt(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1})
	w.occupy("a1", slowToStop)
	w.inNamespace(secret).statefulSet(secret, 1, oneANode, outranking)
	w.awaitEvent("filler-a1", "Preempted")
	w.awaitPodThat("filler-a1", "is marked as a victim", func(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	w.wantNoSecret()
	w.letStop("filler-a1")
}

func TestGrowthHoldsOnlyWhatItsPoolCanGive(t *testing.T) {
	w := newWorld(t)
	w.addNodes(node{name: "a1", zone: "a", disk: "100Gi"})
	for _, set := range []string{"hopeless", secret} {
		w.statefulSet(set, 1, volumes("10Gi"))
		w.awaitPod(set + "-0")
	}
	w.awaitPublished(local, "80Gi")
	// Without a pod, no node takes the space.
	w.scale(secret, 0)
	w.eventually("the pod is gone", func() bool { return len(w.podsOf(secret)) == 0 })
	for claim, size := range map[string]string{"data-hopeless-0": "1000Gi", "data-" + secret + "-0": "70Gi"} {
		patch := `{"spec": {"resources": {"requests": {"storage": "` + size + `"}}}}`
		_, err := w.Client.CoreV1().PersistentVolumeClaims(w.namespace).Patch(
			w.ctx, claim, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
		w.must(err)
	}
	w.awaitWarning("data-hopeless-0", "GrowthDoesNotFit", "990Gi")

	w.pod("large", volumes("30Gi"))
	w.awaitRefused("large", "60Gi promised to other claims: data-"+secret+"-0")
	neighbour := w.inNamespace("neighbour")
	neighbour.pod("large", volumes("30Gi"))
	neighbour.awaitRefused("large", "60Gi promised to other claims: some in another namespace")
	neighbour.pod("small", volumes("1Gi"))
	neighbour.awaitPod("small")
	neighbour.wantNoSecret()
}

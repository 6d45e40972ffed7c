package integration

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/test/sandbox"
)

const (
	memberOfAnnotation = "berth.dev/member-of"
	siteAnnotation     = "berth.dev/site"
	admittedAnnotation = "berth.dev/admitted"
)

// addDataOn binds the claim of a pod to a volume, which describe gives a source and a place.
func (w *world) addDataOn(pod string, describe func(*corev1.PersistentVolume)) {
	w.t.Helper()
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data-" + pod}, Spec: w.claimSpec(zonal, "1Gi")}
	claim.Spec.VolumeName = w.namespace + "-" + pod
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName}, Spec: corev1.PersistentVolumeSpec{
		StorageClassName: *claim.Spec.StorageClassName,
		AccessModes:      claim.Spec.AccessModes,
		Capacity:         claim.Spec.Resources.Requests,
	}}
	describe(pv)
	_, err := w.Client.CoreV1().PersistentVolumes().Create(w.ctx, pv, metav1.CreateOptions{})
	w.must(err)
	w.createClaim(claim)
	w.awaitBound(claim.Name)
}

// addLabelledData binds the claim of a pod to a volume that has a zone label and no node affinity.
func (w *world) addLabelledData(pod, label, zone string) {
	w.t.Helper()
	w.addDataOn(pod, func(pv *corev1.PersistentVolume) {
		pv.Labels = map[string]string{label: w.name(zone)}
		pv.Spec.HostPath = &corev1.HostPathVolumeSource{Path: "/mnt/" + pod}
	})
}

// awaitNoted waits for Berth's notes on the claim of a pod, and on its volume.
func (w *world) awaitNoted(pod string) {
	w.t.Helper()
	w.awaitClaimThat("data-"+pod, "is noted", func(claim *corev1.PersistentVolumeClaim) bool {
		pv, err := w.Client.CoreV1().PersistentVolumes().Get(w.ctx, claim.Spec.VolumeName, metav1.GetOptions{})
		onVolume := err == nil && pv.Annotations[siteAnnotation] != "" && strings.Contains(pv.Annotations[admittedAnnotation], "100m")
		return onVolume && strings.Contains(claim.Annotations[memberOfAnnotation], string(claim.UID))
	})
}

func (w *world) orphanPodsOf(set string) {
	w.t.Helper()
	sets := w.Client.AppsV1().StatefulSets(w.namespace)
	w.must(sets.Delete(w.ctx, set, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
	w.eventually("StatefulSet "+set+" is gone", func() bool {
		_, err := sets.Get(w.ctx, set, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}

func TestMembersReturnToVolumesThatHaveOnlyAZoneLabel(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 2, "b": 2, "c": 2})
	w.addLabelledData("db-0", corev1.LabelTopologyZone, "a")
	w.addLabelledData("db-1", corev1.LabelFailureDomainBetaZone, "a")
	w.addLabelledData("db-2", corev1.LabelTopologyZone, "b")
	w.statefulSet("db", 3, parallel, class(zonal))
	w.wantSpread(w.awaitRunning("db", 3), byZone, 2, 1)
}

func TestAMemberIsFoundByItsUnlabelledClaimsWhileItIsAway(t *testing.T) {
	t.Parallel()
	for name, membership := range map[string]option{
		"of a declared size": memberOf("db", 3),
		"of no size":         labelled(groupLabel, "db"),
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 3})
			w.pod("db-0", membership, volumes("1Gi"))
			first := w.awaitPod("db-0")
			w.pod("db-1", membership, volumes("1Gi"))
			second := w.awaitPod("db-1")
			w.forceDeletePod("db-0")

			w.pod("db-2", membership, volumes("1Gi"), preferring(w.nodeOf(first)))
			w.wantSpread([]*corev1.Pod{first, second, w.awaitPod("db-2")}, byNode, 1, 1, 1)
			w.awaitNoted("db-0")
		})
	}
}

func TestAnOrphanStillWaitsForItsZone(t *testing.T) {
	w := newPrivateWorld(t, sandbox.Options{})
	w.startBerth(sandbox.BerthOptions{})
	w.addZones(zones{"a": 2, "b": 2, "c": 1})
	empty := w.fill("c1")
	w.statefulSet("db", 3)
	w.awaitFirstRefusal("db-2", "add room in zone "+w.name("c"))
	w.awaitNoted("db-0")
	w.awaitNoted("db-1")

	w.orphanPodsOf("db")
	w.awaitRefused("db-2", "of 3 members", "add room in zone "+w.name("c"))

	t.Log("A new scheduler knows it too, although a sibling is away and nothing makes its pod again.")
	w.deletePod("db-0")
	w.must(w.berth.Restart(w.ctx))
	w.wantRefusedAgain("db-2", "of 3 members", "add room in zone "+w.name("c"))

	w.statefulSet("db", 3, volumes("2Gi"))
	w.awaitPod("db-0")
	w.wantNoVolume(w.awaitRefused("db-2", "add room in zone "+w.name("c")))
	empty()
	w.wantSpread(w.awaitRunning("db", 3), byZone, 1, 1, 1)
}

func TestANewOrdinalTakesTheZoneOfTheOneThatIsLeaving(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 2, "b": 2, "c": 2})
	w.addData("db", local, "a1", "b1", "c1")
	w.applyPolicy("zones", surviveZone)
	w.statefulSet("db", 3, preferring("b2", "c2"))
	w.awaitRunning("db", 3)
	_, err := w.Client.AppsV1().StatefulSets(w.namespace).Patch(w.ctx, "db", types.MergePatchType,
		[]byte(`{"spec": {"ordinals": {"start": 1}}}`), metav1.PatchOptions{})
	w.must(err)
	if zone := w.zoneOf(w.awaitPod("db-3")); zone != "a" {
		t.Errorf("db-3 is in zone %s, want a", zone)
	}
}

func TestARebuiltMemberLeavesTheZoneOfAGoneNodeAlone(t *testing.T) {
	t.Parallel()
	for name, noted := range map[string]bool{"by its note": true, "by the scheduler's memory": false} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.addZones(zones{"a": 2, "b": 2, "c": 2})
			w.addData("db", local, "a1", "b1", "c1")
			w.statefulSet("db", 3, parallel, preferring("c2"))
			w.awaitRunning("db", 3)
			w.awaitNoted("db-2")
			if !noted {
				_, err := w.Client.CoreV1().PersistentVolumes().Patch(w.ctx, w.getClaim("data-db-2").Spec.VolumeName, types.MergePatchType,
					fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, siteAnnotation), metav1.PatchOptions{})
				w.must(err)
			}
			w.removeNode("c1")
			w.forceDeletePod("db-2")
			w.awaitFirstRefusal("db-2", "no longer exists")

			for i, want := range []string{"b", "c"} {
				member := ordinal("db", i+1)
				w.deleteClaim("data-" + member)
				w.deletePod(member)
				if zone := w.zoneOf(w.awaitPod(member)); zone != want {
					t.Fatalf("%s is rebuilt in zone %s, want %s", member, zone, want)
				}
			}
		})
	}
}

func TestASetThatGrowsAvoidsItsRetainedClaims(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 3})
	w.addData("db", local, "a1", "a2", "a3")
	w.deleteClaim("data-db-1")
	w.eventually("claim data-db-1 is gone", func() bool {
		_, err := w.claims.PersistentVolumeClaims(w.namespace).Get("data-db-1")
		return apierrors.IsNotFound(err)
	})
	w.statefulSet("db", 2, preferring("a3"))
	w.awaitRunning("db", 2)
	w.scale("db", 3)
	w.wantSpread(w.awaitRunning("db", 3), byNode, 1, 1, 1)
}

// An old in-tree volume names its zone by a label that nodes no longer have. Translated, it names the driver's.
func TestAMemberReturnsToAnInTreeVolumeOnceItsNodeHasMigrated(t *testing.T) {
	w := newWorld(t)
	w.addZones(zones{"a": 1, "b": 1})
	w.updateNode("a1", func(n *corev1.Node) { n.Labels["topology.ebs.csi.aws.com/zone"] = w.name("a") })
	inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelFailureDomainBetaZone, Operator: "In", Values: []string{w.name("a")}}
	w.addDataOn("db-0", func(pv *corev1.PersistentVolume) {
		pv.Spec.AWSElasticBlockStore = &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "vol-1"}
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
		}}
	})
	w.statefulSet("db", 1, class(zonal))
	w.awaitFirstRefusal("db-0", "data-db-0")

	migrated := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: "kubernetes.io/aws-ebs"}}}`, corev1.MigratedPluginsAnnotationKey)
	w.eventually("node a1 has migrated", func() bool {
		_, err := w.Client.StorageV1().CSINodes().Patch(w.ctx, w.name("a1"), types.MergePatchType, migrated, metav1.PatchOptions{})
		return err == nil
	})
	w.wantOn(w.awaitPod("db-0"), "a1")
}

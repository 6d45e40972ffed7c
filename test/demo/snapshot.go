package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/sandbox/csi"
)

// snapshot is what the API holds about one trial.
type snapshot struct {
	namespace  string
	nodes      []corev1.Node
	sets       []appsv1.StatefulSet
	pods       []corev1.Pod
	claims     []corev1.PersistentVolumeClaim
	capacities []storagev1.CSIStorageCapacity
	// failures are the ProvisioningFailed events.
	failures []corev1.Event
}

func (t *trial) snapshot(ctx context.Context) (*snapshot, error) {
	client := t.cluster.Client
	all := metav1.ListOptions{}
	core := client.CoreV1()
	nodes, nodesErr := core.Nodes().List(ctx, metav1.ListOptions{LabelSelector: t.nodeSelector()})
	sets, setsErr := client.AppsV1().StatefulSets(t.namespace).List(ctx, all)
	pods, podsErr := core.Pods(t.namespace).List(ctx, all)
	claims, claimsErr := core.PersistentVolumeClaims(t.namespace).List(ctx, all)
	capacities, capacitiesErr := client.StorageV1().CSIStorageCapacities(csi.CapacityNamespace).List(ctx, all)
	events, eventsErr := core.Events(t.namespace).
		List(ctx, metav1.ListOptions{FieldSelector: "reason=ProvisioningFailed"})
	if err := errors.Join(nodesErr, setsErr, podsErr, claimsErr, capacitiesErr, eventsErr); err != nil {
		return nil, err
	}
	return &snapshot{
		namespace:  t.namespace,
		nodes:      nodes.Items,
		sets:       sets.Items,
		pods:       pods.Items,
		claims:     claims.Items,
		capacities: capacities.Items,
		failures:   events.Items,
	}, nil
}

// driverIdle reports whether no volume is being made, and every disk's published free space is up to date.
func (s *snapshot) driverIdle() bool {
	used := map[string]int64{}
	for i := range s.claims {
		claim := &s.claims[i]
		if node := claim.Annotations[volumehelper.AnnSelectedNode]; node != "" {
			if claim.Status.Phase != corev1.ClaimBound {
				return false
			}
			used[node] += claim.Status.Capacity.Storage().Value()
		}
	}
	published := map[string]int64{}
	for i := range s.capacities {
		for _, node := range s.capacities[i].NodeTopology.MatchLabels {
			published[node] = s.capacities[i].Capacity.Value()
		}
	}
	disk := resource.MustParse(diskSize)
	for i := range s.nodes {
		node := s.nodes[i].Name
		free, isPublished := published[node]
		if !isPublished || free != disk.Value()-used[node] {
			return false
		}
	}
	return true
}

func (s *snapshot) outcome() outcome {
	var o outcome
	for i := range s.nodes {
		o.places = append(o.places, s.place(s.nodes[i].Name))
	}
	for i := range s.sets {
		o.databases = append(o.databases, s.database(&s.sets[i]))
	}
	for i := range s.failures {
		o.failedVolumes += int(max(s.failures[i].Count, 1))
	}
	return o
}

// database reads a set's members. An ordered set makes no pod behind one that is refused, so such a member is queued.
func (s *snapshot) database(set *appsv1.StatefulSet) database {
	db := database{name: set.Name}
	ordered := set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
	heldUp := false
	for ordinal := range int(*set.Spec.Replicas) {
		m := s.member(set, ordinal)
		if ordered && heldUp && m.state == absent {
			m.state = queued
		}
		heldUp = m.state == refused || m.state == queued
		db.members = append(db.members, m)
	}
	return db
}

func (s *snapshot) member(set *appsv1.StatefulSet, ordinal int) member {
	m := member{name: fmt.Sprintf("%s-%d", set.Name, ordinal)}
	for i := range set.Spec.VolumeClaimTemplates {
		name := set.Spec.VolumeClaimTemplates[i].Name + "-" + m.name
		j := slices.IndexFunc(s.claims, func(claim corev1.PersistentVolumeClaim) bool { return claim.Name == name })
		if j >= 0 && s.claims[j].Status.Phase == corev1.ClaimBound {
			m.volumes++
			m.place = s.place(s.claims[j].Annotations[volumehelper.AnnSelectedNode])
		}
	}
	m.claims = len(set.Spec.VolumeClaimTemplates)

	i := slices.IndexFunc(s.pods, func(pod corev1.Pod) bool { return pod.Name == m.name })
	if i < 0 {
		return m
	}
	pod := &s.pods[i]
	switch {
	case pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil:
		m.state = running
		m.place = s.place(pod.Spec.NodeName)
	case observe.IsRefused(pod):
		m.state = refused
		m.reason = s.shorten(observe.WhyWaiting(pod))
	default:
		m.state = starting
	}
	return m
}

func (s *snapshot) place(node string) place {
	p := place{node: strings.TrimPrefix(node, s.namespace+"-")}
	if i := slices.IndexFunc(s.nodes, func(n corev1.Node) bool { return n.Name == node }); i >= 0 {
		p.zone = s.nodes[i].Labels[corev1.LabelTopologyZone]
	}
	return p
}

// aside matches the parts of a refusal that count other trials' nodes, or report steps that no scene depends on.
var aside = regexp.MustCompile(`^0/\d+ nodes are available: ` +
	`|\d+ node\(s\) didn't (match Pod's node affinity/selector|satisfy plugin\(s\) \[[^\]]*\])(, )?` +
	`|\. Other nodes are ruled out by [^,]*|no new claims to deallocate,? ?|preemption: .*`)

func (s *snapshot) shorten(message string) string {
	message = aside.ReplaceAllString(strings.ReplaceAll(message, s.namespace+"-", ""), "")
	return strings.Trim(strings.ReplaceAll(message, ", .", "."), " ,.")
}

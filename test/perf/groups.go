package main

import (
	"context"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1beta1 "k8s.io/api/scheduling/v1beta1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/perf/report"
	"berth.dev/berth/test/sandbox/kubelet"
)

const (
	groupSize = 3
	// groupLabel names a pod's StatefulSet, and fleetLabel is both the label and the taint of a fleet's nodes.
	groupLabel = "app"
	fleetLabel = "perf.berth.dev/fleet"
	// siblingLabel marks the pods in the measured namespace that are not measured.
	siblingLabel = "perf.berth.dev/sibling"
)

var zones = []string{"a", "b", "c"}

// group describes one StatefulSet.
type group struct {
	name     string
	members  int
	milliCPU int64
	// claims are the sizes of each member's volumes, in GiB.
	claims           []int64
	class            string
	ordered, unready bool
	// prefers adds the preferred anti-affinity that most operators do.
	prefers bool
	// fleet, unless empty, keeps the group to one fleet's nodes.
	fleet string
}

// create makes the group as a user of the scheduler would. An ordered set gets no gang, which would wait for ever for
// its second pod.
func (g *group) create(ctx context.Context, client kubernetes.Interface, namespace, scheduler string) error {
	set := g.statefulSet(scheduler)
	if scheduler == report.Gangs && !g.ordered {
		set.Spec.Template.Spec.SchedulingGroup = &corev1.PodSchedulingGroup{PodGroupName: &g.name}
		_, err := client.SchedulingV1beta1().PodGroups(namespace).Create(ctx, &schedulingv1beta1.PodGroup{
			ObjectMeta: metav1.ObjectMeta{Name: g.name},
			Spec: schedulingv1beta1.PodGroupSpec{SchedulingPolicy: schedulingv1beta1.PodGroupSchedulingPolicy{
				Gang: &schedulingv1beta1.GangSchedulingPolicy{MinCount: int32(g.members)},
			}},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
	}
	_, err := client.AppsV1().StatefulSets(namespace).Create(ctx, set, metav1.CreateOptions{})
	return err
}

func (g *group) statefulSet(scheduler string) *appsv1.StatefulSet {
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{groupLabel: g.name}}
	pod := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector.MatchLabels}, Spec: podSpec(scheduler, g.milliCPU)}
	if g.unready {
		pod.Annotations = map[string]string{kubelet.HoldAnnotation: kubelet.HoldUnready}
	}
	if g.fleet != "" {
		pod.Spec.NodeSelector = map[string]string{fleetLabel: g.fleet}
		pod.Spec.Tolerations = []corev1.Toleration{{Key: fleetLabel, Value: g.fleet}}
	}
	if g.prefers {
		apart := corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: selector}
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: apart}},
		}}
	}
	if scheduler == report.Stock || scheduler == report.Gangs {
		pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
				{TopologyKey: corev1.LabelHostname, LabelSelector: selector},
			},
		}}
		pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector},
		}
	}
	set := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: g.name},
		Spec: appsv1.StatefulSetSpec{
			Replicas: new(int32(g.members)), Selector: selector, Template: pod, PodManagementPolicy: appsv1.ParallelPodManagement,
		},
	}
	if g.ordered {
		set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
	}
	for i := range g.claims {
		set.Spec.VolumeClaimTemplates = append(set.Spec.VolumeClaimTemplates, g.claimTemplate(i))
	}
	return set
}

// member returns a pod with the claim that the StatefulSet would give it, but with labels in place of an owner.
func (g *group) member(ordinal int, scheduler string) *corev1.Pod {
	pod := &corev1.Pod{Spec: podSpec(scheduler, g.milliCPU)}
	pod.Name = fmt.Sprintf("%s-%d", g.name, ordinal)
	pod.Labels = map[string]string{groupLabel: g.name, berth.LabelGroup: g.name}
	pod.Annotations = map[string]string{berth.AnnotationMembers: strconv.Itoa(g.members)}
	claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: g.claimName(ordinal)}
	pod.Spec.Volumes = []corev1.Volume{{Name: "disk", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	return pod
}

// claimName returns that of a member's first claim.
func (g *group) claimName(ordinal int) string {
	return fmt.Sprintf("%s-%s-%d", g.claimTemplate(0).Name, g.name, ordinal)
}

func (g *group) claimTemplate(index int) corev1.PersistentVolumeClaim {
	return corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprintf("disk%d", index), Labels: map[string]string{groupLabel: g.name}},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: &g.class,
			Resources:        corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: gibibytes(g.claims[index])}},
		},
	}
}

// podSpec asks for 2 MiB of memory with each thousandth of a CPU. Nodes have twice that, so CPU runs out first.
func podSpec(scheduler string, milliCPU int64) corev1.PodSpec {
	return corev1.PodSpec{
		SchedulerName: scheduler,
		Containers: []corev1.Container{{
			Name: "database", Image: "example.invalid/database",
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
				corev1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
				corev1.ResourceMemory: *resource.NewQuantity(milliCPU<<21, resource.BinarySI),
			}},
		}},
	}
}

func gibibytes(n int64) resource.Quantity { return *resource.NewQuantity(n<<30, resource.BinarySI) }

package integration

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// option changes a workload from its default.
type option func(*workload)

// podPolicies are the two orders in which a StatefulSet makes its pods.
var podPolicies = map[string]option{"OrderedReady": orderedReady, "Parallel": parallel}

func orderedReady(l *workload) { l.policy = appsv1.OrderedReadyPodManagement }
func parallel(l *workload)     { l.policy = appsv1.ParallelPodManagement }

// forDefault hands a pod to the stock scheduler.
var forDefault = scheduledBy(corev1.DefaultSchedulerName)

// gated keeps each pod from the scheduler until ungate is called, so that a test sets the order of arrival.
func gated(l *workload) { l.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: worldKey}} }

// runToCompletion makes a pod like a Job's.
func runToCompletion(l *workload) { l.Spec.RestartPolicy = corev1.RestartPolicyNever }

// volumes gives each pod a claim of each size, or with no sizes none at all.
func volumes(sizes ...string) option { return func(l *workload) { l.sizes = sizes } }

// class names the storage class of those claims.
func class(name string) option { return func(l *workload) { l.class = name } }

func scheduledBy(name string) option { return func(l *workload) { l.Spec.SchedulerName = name } }

// boundTo puts a pod on a node without any scheduler.
func boundTo(node string) option { return func(l *workload) { l.Spec.NodeName = l.name(node) } }

func cpu(amount string) option { return requesting(corev1.ResourceCPU, amount) }

func requesting(name corev1.ResourceName, amount string) option {
	return func(l *workload) { l.Spec.Containers[0].Resources.Requests[name] = resource.MustParse(amount) }
}

func labelled(key, value string) option {
	return func(l *workload) { metav1.SetMetaDataLabel(&l.ObjectMeta, key, value) }
}

func annotated(key, value string) option {
	return func(l *workload) { metav1.SetMetaDataAnnotation(&l.ObjectMeta, key, value) }
}

// memberOf puts a pod in a group of a declared size.
func memberOf(group string, size int) option {
	return func(l *workload) {
		labelled(groupLabel, group)(l)
		annotated(membersAnnotation, strconv.Itoa(size))(l)
	}
}

// preferring makes some nodes score best. It tempts the scheduler, and binds it to nothing.
func preferring(nodes ...string) option {
	return func(l *workload) {
		match := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn}
		for _, node := range nodes {
			match.Values = append(match.Values, l.name(node))
		}
		l.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{
				Weight:     100,
				Preference: corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{match}},
			}},
		}}
	}
}

// ephemeralVolume adds a generic ephemeral volume of the class local.
func ephemeralVolume(size string) option {
	return func(l *workload) {
		l.Spec.Volumes = append(l.Spec.Volumes, corev1.Volume{Name: "scratch", VolumeSource: corev1.VolumeSource{
			Ephemeral: &corev1.EphemeralVolumeSource{
				VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: l.claimSpec(local, size)},
			},
		}})
	}
}

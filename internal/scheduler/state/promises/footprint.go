package promises

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/storage"
)

// footprint is all of a pod that can keep another from a node. Every pinned member has a seat, so a seat keeps this, and
// does not keep alive a version of the pod that the informer has dropped. It is not changed once a seat has it.
type footprint struct {
	size         Size
	labels       map[string]string
	antiAffinity []v1.PodAffinityTerm
	// vetted is true if the anti-affinity has passed the filters. One that has not could close a zone that no real pod
	// could, so it binds only its own namespace.
	vetted bool
	ports  []v1.ContainerPort
	// claims are the names of those that it mounts, and scratch are stripped copies of its ephemeral volumes' claims.
	claims  []string
	scratch []*v1.PersistentVolumeClaim
	// priorityClass decides which quotas apply.
	priorityClass string
}

// footprintOf takes the claims and the size apart from the pod, which may be a sibling's or a template's.
func footprintOf(pod *v1.Pod, claims []*v1.PersistentVolumeClaim, size Size) *footprint {
	f := &footprint{
		size:          size,
		labels:        pod.Labels,
		antiAffinity:  fwk.GetPodAntiAffinityTerms(pod.Spec.Affinity),
		ports:         schedutil.GetHostPorts(pod),
		priorityClass: pod.Spec.PriorityClassName,
	}
	for _, claim := range claims {
		f.claims = append(f.claims, claim.Name)
		if storage.IsEphemeral(claim) {
			f.scratch = append(f.scratch, &v1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name},
				Spec:       v1.PersistentVolumeClaimSpec{StorageClassName: claim.Spec.StorageClassName, Resources: claim.Spec.Resources},
			})
		}
	}
	return f
}

func mounted(member *group.Member) []*v1.PersistentVolumeClaim {
	return slices.Concat(member.Claims, member.Shared)
}

func (f *footprint) withSize(size Size) *footprint {
	resized := *f
	resized.size = size
	return &resized
}

// phantom returns a pod that takes the footprint's resources, host ports and attach slots. It has no labels, so that it
// satisfies nobody's affinity and counts in nobody's spread.
func (f *footprint) phantom(namespace string) *v1.Pod {
	pod := f.size.Phantom()
	pod.Namespace = namespace
	pod.Spec.Containers[0].Ports = f.ports
	for _, name := range f.claims {
		source := v1.VolumeSource{PersistentVolumeClaim: &v1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
		pod.Spec.Volumes = append(pod.Spec.Volumes, v1.Volume{VolumeSource: source})
	}
	return pod
}

// reachesBeyondNode reports whether the footprint's anti-affinity is about any wider domain than a node.
func (f *footprint) reachesBeyondNode() bool { return slices.ContainsFunc(f.antiAffinity, isWide) }

func isWide(term v1.PodAffinityTerm) bool { return term.TopologyKey != v1.LabelHostname }

// blocksAllOf reports whether a footprint is sure to refuse every pod that an earlier one did.
func (f *footprint) blocksAllOf(earlier *footprint) bool {
	if f == earlier {
		return true
	}
	return f.size.covers(&earlier.size) &&
		maps.Equal(f.labels, earlier.labels) &&
		slices.Equal(f.ports, earlier.ports) &&
		slices.Equal(f.claims, earlier.claims) &&
		(f.vetted || !earlier.vetted) && f.repelsLike(earlier)
}

func (f *footprint) repelsLike(other *footprint) bool {
	neitherRepels := len(f.antiAffinity)+len(other.antiAffinity) == 0
	return neitherRepels || equality.Semantic.DeepEqual(f.antiAffinity, other.antiAffinity)
}

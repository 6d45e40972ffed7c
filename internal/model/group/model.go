package group

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"
)

// Model is what a member's pod and claims look like, or are expected to.
type Model struct {
	// Pod may be another member's. It is nil if no object says what the member needs.
	Pod *v1.Pod
	// Claims include those that do not exist yet, which have no UID.
	Claims []*v1.PersistentVolumeClaim
}

// Models returns a model for each of the given members. A live sibling is a better guide than a template, because
// admission has added its priority, default requests and sidecars.
func (d *Database) Models(members []*Member) []Model {
	siblings := map[sibling]*Member{}
	var anyLive *Member
	for _, m := range append([]*Member{d.Subject}, d.Members...) {
		if m == nil || m.Pod == nil {
			continue
		}
		anyLive = cmp.Or(anyLive, m)
		for _, kind := range []sibling{m.kind(), {pool: m.pool, groups: int(m.Groups)}} {
			siblings[kind] = cmp.Or(siblings[kind], m)
		}
	}
	templates := map[*appsv1.StatefulSet]*v1.Pod{}
	models := make([]Model, len(members))
	for i, m := range members {
		like := siblings[m.kind()]
		switch {
		case m.Pod != nil:
			models[i].Pod = m.Pod
		case like != nil:
			models[i].Pod = like.Pod
		case m.set != nil:
			if templates[m.set] == nil {
				templates[m.set] = templatePod(m.set, anyLive)
			}
			models[i].Pod = templates[m.set]
		case anyLive != nil:
			like, models[i].Pod = anyLive, anyLive.Pod
		}
		models[i].Claims = d.modelClaims(m, like)
	}
	return models
}

// sibling identifies members that are made from one template.
type sibling struct {
	set    *appsv1.StatefulSet
	pool   string
	groups int
}

func (m *Member) kind() sibling { return sibling{m.set, m.pool, int(m.Groups)} }

// PodName returns the name of the member's pod, as far as it is known.
func (m *Member) PodName() string {
	if m.Pod != nil {
		return m.Pod.Name
	}
	return cmp.Or(m.podName, m.Name)
}

func templatePod(set *appsv1.StatefulSet, live *Member) *v1.Pod {
	template := set.Spec.Template.DeepCopy()
	pod := &v1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace, pod.Name = set.Namespace, set.Name
	corev1.SetObjectDefaults_Pod(pod) // Requests default to limits in a pod, but not in a template.
	if live != nil && live.Pod.Spec.PriorityClassName == pod.Spec.PriorityClassName {
		pod.Spec.Priority, pod.Spec.PreemptionPolicy = live.Pod.Spec.Priority, live.Pod.Spec.PreemptionPolicy
	}
	return pod
}

// modelClaims returns a member's claims, and those that it will get.
func (d *Database) modelClaims(m, like *Member) []*v1.PersistentVolumeClaim {
	claims := slices.Clip(m.Claims)
	expect := func(name string, spec v1.PersistentVolumeClaimSpec) {
		spec.VolumeName = ""
		if !hasClaim(claims, name) {
			claims = append(claims, &v1.PersistentVolumeClaim{
				ObjectMeta: metav1.ObjectMeta{Namespace: d.Key.Namespace, Name: name}, Spec: spec,
			})
		}
	}
	if m.set != nil {
		for i := range m.set.Spec.VolumeClaimTemplates {
			template := &m.set.Spec.VolumeClaimTemplates[i]
			spec := template.Spec
			if class, ok := template.Annotations[v1.BetaStorageClassAnnotation]; ok {
				spec.StorageClassName = &class
			}
			expect(template.Name+"-"+m.podName, spec)
		}
		for _, volume := range m.set.Spec.Template.Spec.Volumes {
			if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
				expect(m.podName+"-"+volume.Name, volume.Ephemeral.VolumeClaimTemplate.Spec)
			}
		}
	} else if len(claims) == 0 && like != nil && (m.Pod == nil || mountsClaims(m.Pod)) {
		for i, claim := range like.Claims {
			// A claim that many may mount is probably one that all members will share.
			if !shareable(claim) {
				expect(fmt.Sprint(d.Key, "/", m.Name, "/", i), claim.Spec)
			}
		}
	}
	return claims
}

func mountsClaims(pod *v1.Pod) bool {
	return slices.ContainsFunc(pod.Spec.Volumes, func(v v1.Volume) bool { return ClaimName(pod, &v) != "" })
}

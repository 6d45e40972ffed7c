package group

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/kubernetes/pkg/apis/core/v1"

	"berth.dev/berth/internal/model/survival"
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
	siblings, anyLive := d.siblings()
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
			like = anyLive
			models[i].Pod = like.Pod
		}
		models[i].Claims = d.modelClaims(m, like)
	}
	return models
}

// memberKind is equal for siblings: members that are made from one template.
type memberKind struct {
	set    *appsv1.StatefulSet
	pool   string
	groups survival.Groups
}

func (m *Member) kind() memberKind { return memberKind{set: m.set, pool: m.pool, groups: m.Groups} }

// siblings returns the first member with a pod of each kind, and the first of all. The subject comes before the others.
func (d *Database) siblings() (byKind map[memberKind]*Member, first *Member) {
	byKind = map[memberKind]*Member{}
	for _, m := range append([]*Member{d.Subject}, d.Members...) {
		if m == nil || m.Pod == nil {
			continue
		}
		first = cmp.Or(first, m)
		// It is also a guide to the members of its pool that no StatefulSet wants yet.
		withoutSet := memberKind{pool: m.pool, groups: m.Groups}
		byKind[m.kind()] = cmp.Or(byKind[m.kind()], m)
		byKind[withoutSet] = cmp.Or(byKind[withoutSet], m)
	}
	return byKind, first
}

// templatePod returns the pod that a StatefulSet would make. Only admission knows the priority of a class, so that is
// taken from another member, which may be nil, if its pod has the same class.
func templatePod(set *appsv1.StatefulSet, other *Member) *v1.Pod {
	template := set.Spec.Template.DeepCopy()
	pod := &v1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Namespace = set.Namespace
	pod.Name = set.Name
	corev1.SetObjectDefaults_Pod(pod) // Requests default to limits in a pod, but not in a template.
	pod.Spec.Priority = nil           // Nothing checks a number in a template.
	if other != nil && other.Pod.Spec.PriorityClassName == pod.Spec.PriorityClassName {
		pod.Spec.Priority = other.Pod.Spec.Priority
		pod.Spec.PreemptionPolicy = other.Pod.Spec.PreemptionPolicy
	}
	return pod
}

// modelClaims returns a member's claims, and those that it will get: from its StatefulSet's templates, or else like those
// of another member, which may be nil.
func (d *Database) modelClaims(m, like *Member) []*v1.PersistentVolumeClaim {
	claims := slices.Clip(m.Claims) // An append must not write into the member's own list.
	if m.set != nil {
		return d.expectTemplates(claims, m)
	}
	runsWithoutClaims := m.Pod != nil && !mountsClaims(m.Pod)
	if len(claims) > 0 || like == nil || runsWithoutClaims {
		return claims
	}
	for i, claim := range like.Claims {
		// A claim that many may mount is probably one that all members will share.
		if !Shareable(claim) {
			claims = d.expect(claims, fmt.Sprint(d.Key, "/", m.Name, "/", i), claim.Spec)
		}
	}
	return claims
}

// expectTemplates adds the claims that a member's StatefulSet and its pod's ephemeral volumes have yet to make.
func (d *Database) expectTemplates(claims []*v1.PersistentVolumeClaim, m *Member) []*v1.PersistentVolumeClaim {
	for i := range m.set.Spec.VolumeClaimTemplates {
		template := &m.set.Spec.VolumeClaimTemplates[i]
		spec := template.Spec
		if class, ok := template.Annotations[v1.BetaStorageClassAnnotation]; ok {
			spec.StorageClassName = &class
		}
		claims = d.expect(claims, template.Name+"-"+m.podName, spec)
	}
	for _, volume := range m.set.Spec.Template.Spec.Volumes {
		if volume.Ephemeral != nil && volume.Ephemeral.VolumeClaimTemplate != nil {
			claims = d.expect(claims, m.podName+"-"+volume.Name, volume.Ephemeral.VolumeClaimTemplate.Spec)
		}
	}
	return claims
}

// expect adds an unbound claim, unless there is one of that name.
func (d *Database) expect(claims []*v1.PersistentVolumeClaim, name string, spec v1.PersistentVolumeClaimSpec) []*v1.PersistentVolumeClaim {
	if hasClaim(claims, name) {
		return claims
	}
	spec.VolumeName = ""
	return append(claims, &v1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: d.Key.Namespace, Name: name},
		Spec:       spec,
	})
}

package group

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// resolver gathers one database.
type resolver struct {
	*Index
	db     *Database
	byName map[string]*Member
	// declared are the numbers of members that the operator's resource asks for.
	declared []recognise.Declared
}

// Resolve derives a database from the stores. The pod that is being placed, if any, stands in for its stored version.
func (x *Index) Resolve(key Key, subject *v1.Pod, fleet *topology.Fleet) *Database {
	r := &resolver{
		Index: x, db: &Database{Key: key, Recogniser: x.Recognisers.Named(key.Kind)}, byName: map[string]*Member{},
	}
	if r.db.Recogniser != nil && x.Declared != nil {
		r.readResource(x.Declared(r.db.Recogniser, key))
	}
	pods := lookup[*v1.Pod](x.Pods, byDatabase, key.String())
	if subject != nil {
		pods = append(slices.DeleteFunc(pods, func(pod *v1.Pod) bool { return pod.Name == subject.Name }), subject)
	}
	slices.SortFunc(pods, func(a, b *v1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})

	for _, set := range lookup[*appsv1.StatefulSet](x.StatefulSets, byDatabase, key.String()) {
		r.addSet(set)
	}
	for _, pod := range pods {
		if m := r.addPod(pod); pod == subject {
			r.db.Subject = m
		}
	}
	if r.db.Subject != nil {
		r.db.Subject.Pod, r.db.Subject.Node = subject, ""
	}
	r.addLabelledClaims()
	r.separateShared(fleet)
	for _, m := range r.db.Members {
		m.Pin = x.PinOf(m.Claims, fleet)
		m.Lost = m.Pin.Gone != "" || m.Pod != nil && retiring(m.Pod) || slices.ContainsFunc(m.Claims, endsMember)
		m.Bootstrapping = x.bootstrapping(m)
	}
	slices.SortFunc(r.db.Members, compareOrdinals)
	r.applySize()
	return r.db
}

// Finished reports whether a pod has ended for good, and so takes no room.
func Finished(pod *v1.Pod) bool {
	return pod.Status.Phase == v1.PodSucceeded || pod.Status.Phase == v1.PodFailed
}

func retiring(obj metav1.Object) bool {
	return obj.GetAnnotations()[berth.AnnotationRetiring] == "true"
}

func endsMember(claim *v1.PersistentVolumeClaim) bool {
	return claim.DeletionTimestamp != nil || claim.Status.Phase == v1.ClaimLost || retiring(claim)
}

func (r *resolver) member(id Identity, labels map[string]string) *Member {
	m := r.byName[id.Member]
	if m == nil {
		m = &Member{Name: id.Member, Groups: id.Groups, pool: r.db.Recogniser.Pool(labels)}
		_, m.ordinal = splitOrdinal(id.Member)
		r.byName[id.Member] = m
		r.db.Members = append(r.db.Members, m)
	}
	return m
}

func (r *resolver) tooLarge(what string, size int) {
	r.db.Err = fmt.Errorf("%s %d members, and Berth places at most %d in one group; split it with the label %s",
		what, size, MaxMembers, berth.LabelGroup)
}

// addSet adds the members that a StatefulSet wants, with the claims that its templates have made for them.
func (r *resolver) addSet(set *appsv1.StatefulSet) {
	first, end := Ordinals(set)
	if set.DeletionTimestamp != nil {
		end = first
	}
	if total := len(r.db.Members) + end - first; total > MaxMembers {
		r.tooLarge("spec.replicas of StatefulSet "+set.Name+" brings its group to", total)
		return
	}
	r.db.Declared = true
	common, _ := r.ClaimsOf(&v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace}, Spec: set.Spec.Template.Spec})
	common = slices.DeleteFunc(common, func(claim *v1.PersistentVolumeClaim) bool { return !shareable(claim) })
	for ordinal := first; ordinal < end; ordinal++ {
		id, _ := r.IdentifySet(set, ordinal)
		podName := PodName(set, ordinal)
		if end-first > 1 {
			id.Member = podName // A member label in the template cannot make one member of several replicas.
		}
		m := r.member(id, set.Spec.Template.Labels)
		m.set, m.podName = set, podName
		r.byName[podName] = m
		for i := range set.Spec.VolumeClaimTemplates {
			if claim := r.Claim(set.Namespace, set.Spec.VolumeClaimTemplates[i].Name+"-"+podName); claim != nil {
				m.Claims = addClaim(m.Claims, claim)
			}
		}
		for _, claim := range common {
			m.Claims = addClaim(m.Claims, claim)
		}
	}
}

// addPod adds a pod to its member, and returns that.
func (r *resolver) addPod(pod *v1.Pod) *Member {
	if Finished(pod) {
		return nil
	}
	id, _ := r.Identify(pod)
	claims, _ := r.ClaimsOf(pod)
	m := r.byName[id.Member]
	if slot := r.byName[pod.Name]; slot != nil && slot.podName == pod.Name {
		m = slot
	} else if m != nil && m.Pod != nil && m.Pod.DeletionTimestamp == nil && !sharesClaim(m.Claims, claims) {
		// Two pods that run side by side on different data are two members, whatever their labels say.
		id.Member, m = pod.Name, nil
	}
	if pod.DeletionTimestamp != nil && (m == nil || m.Pod != nil) {
		return nil // If its claims keep it a member, they are found by their labels.
	}
	if m == nil {
		m = r.member(id, pod.Labels)
	}
	if !r.outranks(m.Pod, pod) {
		m.Pod, m.Groups, m.Node = pod, id.Groups, cmp.Or(pod.Spec.NodeName, m.Node)
	}
	for _, claim := range claims {
		m.Claims = addClaim(m.Claims, claim)
	}
	return m
}

func sharesClaim(a, b []*v1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(a, func(claim *v1.PersistentVolumeClaim) bool {
		return hasClaim(b, claim.Name) && (len(b) == 1 || !shareable(claim))
	})
}

// addLabelledClaims adds the claims that name the database, unless a StatefulSet or a pod has said whose they are.
func (r *resolver) addLabelledClaims() {
	taken := sets.New[string]()
	for _, m := range r.db.Members {
		for _, claim := range m.Claims {
			taken.Insert(claim.Name)
		}
	}
	claims := lookup[*v1.PersistentVolumeClaim](r.Claims, byDatabase, r.db.Key.String())
	slices.SortFunc(claims, func(a, b *v1.PersistentVolumeClaim) int { return cmp.Compare(a.Name, b.Name) })
	for _, claim := range claims {
		if !taken.Has(claim.Name) {
			r.addLabelledClaim(claim)
		}
	}
}

func (r *resolver) addLabelledClaim(claim *v1.PersistentVolumeClaim) {
	id, _ := r.identifyClaim(claim)
	if owners, _ := r.setsOf(claim); len(owners) > 0 && len(r.declared) == 0 {
		return // A scale-down left it behind.
	}
	for _, pod := range slices.DeleteFunc(r.Mounting(claim), Finished) {
		if owner, ok := r.Identify(pod); ok && owner.Key == id.Key {
			id = owner // The pod is terminating, or it would have brought the claim.
		} else if id.Member == claim.Name {
			return
		}
	}
	if id.Groups == 0 {
		id.Groups = r.groupsOfPool(r.db.Recogniser.Pool(claim.Labels))
	}
	if id.Groups != 0 {
		m := r.member(id, claim.Labels)
		m.Claims = addClaim(m.Claims, claim)
	}
}

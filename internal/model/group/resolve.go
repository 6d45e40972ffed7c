package group

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/refusal"
	"berth.dev/berth/internal/model/topology"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// resolver gathers one database.
type resolver struct {
	*Index
	db *Database
	// byName finds a member by its name and, if a StatefulSet wants it, by the name of its pod.
	byName map[string]*Member
	// declared are the numbers of members that the operator's resource asks for.
	declared []recognise.Declared
	// splitByPolicy is true if the shards or the copies of the database's shape are a policy's.
	splitByPolicy bool
}

// Resolve derives a database from the stores. The pod that is being placed, if any, stands in for its stored version.
//
// Members come from several sources, each of which only adds what the earlier ones have not explained: the ordinals of
// StatefulSets, pods, the ordinals of sets that have orphaned their pods, labelled claims, claims that are named
// alike, noted claims, and last the declared size, which also drops what a scale-down has left behind.
func (x *Index) Resolve(key Key, subject *v1.Pod, fleet *topology.Fleet) *Database {
	db := &Database{Key: key, Recogniser: x.Recognisers.Named(key.Kind)}
	r := &resolver{Index: x, db: db, byName: map[string]*Member{}}
	if db.Recogniser != nil && x.Declared != nil {
		r.readResource(x.Declared(db.Recogniser, key))
	}
	statefulSets := lookup[*appsv1.StatefulSet](x.StatefulSets, byDatabase, key.String())
	pods := r.podsOf(statefulSets, subject)
	r.chooseShape(statefulSets, pods)
	for _, set := range statefulSets {
		r.addSet(set)
	}
	r.addPods(pods, subject)
	r.addOrphanedSets()
	r.addLabelledClaims()
	r.addClaimsByName()
	r.addNotedClaims()

	r.separateShared(fleet)
	for _, m := range db.Members {
		r.examine(m, fleet)
	}
	for _, set := range statefulSets {
		r.markLeaving(set)
		if db.Subject != nil && !db.Subject.Pin.Pinned() {
			r.addRetained(set, fleet)
		}
	}
	db.sortForScaleDown()
	r.applySize()
	r.takeVotes()
	r.dropPresumed()
	r.shardByLeaders()
	r.split()
	db.Stopped = r.isStopped(statefulSets)
	return db
}

// examine works out what follows from a member's pod and claims.
func (r *resolver) examine(m *Member, fleet *topology.Fleet) {
	m.Pin = r.pinOfMember(m, fleet)
	if m.Pin.Gone != "" {
		m.Pin.Site = r.siteOfGone(m)
	}
	m.used = r.wasUsed(m)
	m.Lost = m.lost()
	m.Bootstrapping = r.bootstrapping(m)
}

// ensureMember returns the member with an identity. If that is new, it gets its pool from the labels.
func (r *resolver) ensureMember(id Identity, labels map[string]string) *Member {
	if m := r.byName[id.Member]; m != nil {
		return m
	}
	m := &Member{
		Name:    id.Member,
		Groups:  id.Groups,
		labels:  labels,
		ordinal: r.db.ordinalOf(id.Member, labels),
		pool:    r.db.Recogniser.Pool(labels),
	}
	r.byName[id.Member] = m
	r.db.Members = append(r.db.Members, m)
	return m
}

func (r *resolver) tooLarge(what string, size int) {
	r.db.Err = refusal.InvalidInput{
		Problem: fmt.Sprintf("%s %d members, and Berth places at most %d in one group", what, size, MaxMembers),
		Remedy:  "split it with the label " + berth.LabelGroup,
	}
}

// addSet adds the members that a StatefulSet wants, with the claims that its templates have made for them.
func (r *resolver) addSet(set *appsv1.StatefulSet) {
	ordinals := OrdinalsOf(set)
	if set.DeletionTimestamp != nil && !Orphaning(set) {
		ordinals.Count = 0 // It wants none.
	}
	replicas := ordinals.Count
	if total := len(r.db.Members) + replicas; total > MaxMembers {
		r.tooLarge("spec.replicas of StatefulSet "+set.Name+" brings its group to", total)
		return
	}
	r.db.Declared = true
	common := r.commonClaims(set)
	for _, ordinal := range ordinals.List() {
		id, _ := r.IdentifySet(set, ordinal)
		podName := PodName(set, ordinal)
		if replicas > 1 {
			id.Member = podName // A member label in the template cannot make one member of several replicas.
		}
		m := r.ensureMember(id, set.Spec.Template.Labels)
		m.set = set
		m.podName = podName
		r.byName[podName] = m
		for i := range set.Spec.VolumeClaimTemplates {
			name := TemplateClaimName(&set.Spec.VolumeClaimTemplates[i], podName)
			if claim := r.Claim(set.Namespace, name); claim != nil {
				m.Claims = addClaim(m.Claims, claim)
			}
		}
		for _, claim := range common {
			m.Claims = addClaim(m.Claims, claim)
		}
	}
}

// commonClaims returns the claims that a StatefulSet's pod template names, and that all its pods can mount at once.
func (r *resolver) commonClaims(set *appsv1.StatefulSet) []*v1.PersistentVolumeClaim {
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace}, Spec: set.Spec.Template.Spec}
	claims, _ := r.ClaimsOf(pod)
	return slices.DeleteFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return !Shareable(claim) })
}

// podsOf returns the database's pods, given its StatefulSets. The subject, which may be nil, stands in for its stored version.
func (r *resolver) podsOf(sets []*appsv1.StatefulSet, subject *v1.Pod) []*v1.Pod {
	pods := lookup[*v1.Pod](r.Pods, byDatabase, r.db.Key.String())
	for _, set := range sets {
		for _, key := range claimsKeys(set) {
			pods = append(pods, lookup[*v1.Pod](r.Pods, byDatabase, key.String())...)
		}
	}
	if subject == nil {
		return pods
	}
	pods = slices.DeleteFunc(pods, func(pod *v1.Pod) bool { return pod.Name == subject.Name })
	return append(pods, subject)
}

// addPods adds pods, oldest first, so that a member's latest pod comes to stand for it. The subject, which may be nil, always
// stands for its member.
func (r *resolver) addPods(pods []*v1.Pod, subject *v1.Pod) {
	slices.SortFunc(pods, oldestFirst)
	for _, pod := range pods {
		// An inferred identity depends on claims and StatefulSets, and may have changed since the pod was filed.
		id, isMember := r.Identify(pod)
		belongs := isMember && id.Key == r.db.Key
		switch {
		case pod == subject && belongs:
			r.db.Subject = r.addPod(pod, id)
		case pod == subject:
			r.db.Subject = r.addPod(pod, Identity{Key: r.db.Key, Member: pod.Name, Groups: 1 << r.db.shaped})
		case belongs:
			r.addPod(pod, id)
		}
	}
	if r.db.Subject != nil {
		r.db.Subject.Pod = subject
		r.db.Subject.Node = ""
	}
}

func oldestFirst(a, b *v1.Pod) int {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
}

// addPod adds a pod to its member, and returns that. It returns nil for a pod that does not count.
func (r *resolver) addPod(pod *v1.Pod, id Identity) *Member {
	if Finished(pod) {
		return nil
	}
	claims, _ := r.ClaimsOf(pod)
	m := r.byName[id.Member]
	slot := r.byName[pod.Name]
	switch {
	case slot != nil && slot.podName == pod.Name:
		m = slot // A StatefulSet wants a pod of this name.
	case m != nil && live(m.Pod) && !sharesClaim(m.Claims, claims):
		// Two pods that run side by side on different data are two members, whatever their labels say.
		id.Member = pod.Name
		m = nil
	}

	// A terminating pod makes no member, and replaces no other pod. If its claims keep it a member, they are found by their
	// labels or their notes.
	vacant := m != nil && m.Pod == nil
	if !live(pod) && !vacant {
		return nil
	}
	if m == nil {
		m = r.ensureMember(id, pod.Labels)
	}
	if !r.outranks(m.Pod, pod) {
		m.Pod = pod
		m.Groups = id.Groups
		m.takeLabels(pod)
		m.Node = cmp.Or(pod.Spec.NodeName, m.Node)
	}
	for _, claim := range claims {
		m.Claims = addClaim(m.Claims, claim)
	}
	return m
}

// takeLabels gives a member the labels of its pod. A pod that only fills the volumes of a StatefulSet's member has others.
func (m *Member) takeLabels(pod *v1.Pod) {
	if m.set == nil || m.podName == pod.Name {
		m.labels = pod.Labels
	}
}

// sharesClaim reports whether a pod works on a member's data. A claim that many may mount shows that only if it is the
// pod's one claim.
func sharesClaim(ofMember, ofPod []*v1.PersistentVolumeClaim) bool {
	return slices.ContainsFunc(ofMember, func(claim *v1.PersistentVolumeClaim) bool {
		holdsData := len(ofPod) == 1 || !Shareable(claim)
		return holdsData && hasClaim(ofPod, claim.Name)
	})
}

package placeholder

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/group"
)

// bySet files the pods that a StatefulSet has made, and that are not being deleted, under its namespace/name. It goes by
// their label, since an orphan has no owner.
const bySet = "berth.dev/made-by-set"

func indexBySet(obj any) ([]string, error) {
	pod := obj.(*v1.Pod)
	name := pod.Labels[appsv1.StatefulSetPodNameLabel]
	dash := strings.LastIndexByte(name, '-')
	if dash < 0 || pod.DeletionTimestamp != nil {
		return nil, nil
	}
	return []string{pod.Namespace + "/" + name[:dash]}, nil
}

// roster is a database whose members can be looked up.
type roster struct {
	*group.Database
	byName, byClaim map[string]*group.Member
}

// finder finds the members of seats in one pass, and derives each database at most once for that.
type finder struct {
	*Reconciler
	rosters map[group.Key]*roster
}

func (r *Reconciler) newFinder() *finder {
	return &finder{Reconciler: r, rosters: map[group.Key]*roster{}}
}

func (f *finder) roster(key group.Key) *roster {
	if known := f.rosters[key]; known != nil {
		return known
	}
	derived := &roster{Database: f.Groups.Database(key), byName: map[string]*group.Member{}, byClaim: map[string]*group.Member{}}
	for _, member := range derived.Members {
		derived.byName[member.Name] = member
		for _, claim := range member.Claims {
			derived.byClaim[claim.Name] = member
		}
	}
	f.rosters[key] = derived
	return derived
}

// memberOf returns the member that a seat is for, or nil. That is whoever has the seat's claims now, under whatever name
// and in whatever database. A seat without claims goes by its names.
func (f *finder) memberOf(s *seat) *group.Member {
	var claims []*v1.PersistentVolumeClaim
	var keys []group.Key
	for _, name := range s.Claims {
		if claim := f.Groups.Index.Claim(s.Namespace, name); claim != nil {
			claims = append(claims, claim)
			keys = append(keys, f.Groups.Index.DatabasesOf(claim)...)
		}
	}
	own := f.roster(s.key())
	member := cmp.Or(f.holderOf(s, keys), own.byName[s.Pod], own.byName[s.Member])
	if member == nil && len(claims) > 0 && f.awaitsMember(s, append(keys, s.key())) {
		return f.standIn(s, claims)
	}
	return member
}

// holderOf returns the member of one of the databases that has a seat's claims, or nil. While labels disagree there can be
// several, and then the one with a new pod counts.
func (f *finder) holderOf(s *seat, keys []group.Key) *group.Member {
	var first *group.Member
	for _, key := range keys {
		for _, claim := range s.Claims {
			member := f.roster(key).byClaim[claim]
			if member != nil && successor(member, s) != nil {
				return member
			}
			first = cmp.Or(first, member)
		}
	}
	return first
}

// awaitsMember reports whether a seat's claims, which no member has, have only lost their labels or their owner. Otherwise
// they were scaled away, or their database was deleted. keys are the databases that they may belong to.
func (f *finder) awaitsMember(s *seat, keys []group.Key) bool {
	if s.Set == "" {
		return !slices.ContainsFunc(keys, f.isComplete)
	}
	key := s.Namespace + "/" + s.Set
	set, exists, _ := f.Groups.Index.StatefulSets.GetByKey(key) // A store in memory does not fail.
	if exists && set.(*appsv1.StatefulSet).DeletionTimestamp == nil {
		return false
	}
	// A set that is deleted without its pods is about to be made again. One that takes them along gets no new placeholder in
	// the moment before they are deleted.
	orphans, _ := f.Groups.Index.Pods.IndexKeys(bySet, key)
	return s.placeholder != nil && len(orphans) > 0
}

// isComplete reports whether a database has all the members that it declares, and so wants no other.
func (f *finder) isComplete(key group.Key) bool {
	db := f.roster(key)
	return db.Declared && !slices.ContainsFunc(db.Members, func(member *group.Member) bool { return group.Unnamed(member.Name) })
}

// standIn returns a member for claims that none has. Its pod is any new one that mounts them.
func (f *finder) standIn(s *seat, claims []*v1.PersistentVolumeClaim) *group.Member {
	member := &group.Member{Name: s.Member, Claims: claims, Pin: f.Groups.Index.PinOf(claims, f.Groups.Fleet())}
	member.Lost = slices.ContainsFunc(claims, func(claim *v1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil })
	for _, claim := range claims {
		for _, pod := range f.Groups.Index.Mounting(claim) {
			if pod.UID != s.UID && !group.Finished(pod) {
				member.Pod = pod
			}
		}
	}
	return member
}

// ownClaims returns the names of the claims that tell a member from others. One that many nodes may mount does that only
// if the member has no other.
func ownClaims(claims []*v1.PersistentVolumeClaim) []string {
	var own, shared []string
	for _, claim := range claims {
		if group.Shareable(claim) {
			shared = append(shared, claim.Name)
		} else {
			own = append(own, claim.Name)
		}
	}
	if len(own) == 0 && len(shared) == 1 {
		return shared
	}
	return own
}

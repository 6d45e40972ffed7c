package group

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/model/topology"
)

// The names of the indexes.
const (
	// byDatabase files pods, claims and StatefulSets under their Key.
	byDatabase = "berth.dev/database"
	// byPrefix is the "<template>-<set>" that a StatefulSet and its claims share.
	byPrefix = "berth.dev/claim-prefix"
	// byClaim files pods under the claims that they mount.
	byClaim = "berth.dev/claim"
	// byNote files claims under the Key that their notes name. It is apart from byDatabase, because notes alone make no database.
	byNote = "berth.dev/note"
	// byTie files pods and StatefulSets under what they share with their relatives.
	byTie = "berth.dev/tie"
)

// Index finds the objects of one database without a scan. Its stores may be those of informers, which update their
// indexes before they call any handler.
type Index struct {
	Pods, Claims, Volumes, StatefulSets cache.Indexer
	// Drafts, if set, are the notes that a scheduler has yet to write or to see written. Each is a claim with only its name,
	// its UID and its note, which overrules the one in Claims and may be empty.
	Drafts cache.Indexer
	// CSINodes, if set, says on which nodes in-tree volumes are migrated.
	CSINodes topology.CSINodes
	// FormerSite, if set, returns where a node was that has been deleted lately, or nil.
	FormerSite func(node string) Site

	// Recognisers must not change once the stores hold objects.
	Recognisers recognise.Set
	// Declared, if set, returns what an operator's resources declare for a database.
	Declared func(*recognise.Recogniser, Key) []recognise.Declared
	// Policies, if set, returns the PlacementPolicies of a namespace.
	Policies func(namespace string) []*policy.Policy
	// Gang, if set, returns the minMember of a pod's PodGroup, or 0.
	Gang func(*v1.Pod) int
}

// AddIndexers prepares the stores. Call it once.
func (x *Index) AddIndexers() error {
	if x.Drafts != nil {
		if err := x.Drafts.AddIndexers(x.noteIndexers()); err != nil {
			return err
		}
	}
	return errors.Join(
		x.Pods.AddIndexers(cache.Indexers{
			byDatabase: indexFunc(x.indexValuesOfPod),
			byTie:      indexFunc(tiesOfPod),
			byClaim:    indexFunc(ClaimKeys),
		}),
		x.Claims.AddIndexers(cache.Indexers{
			byDatabase: indexFunc(func(claim *v1.PersistentVolumeClaim) []string { return indexValues(x.identifyClaim(claim)) }),
			byPrefix:   indexFunc(prefixOfClaim),
		}),
		x.Claims.AddIndexers(x.noteIndexers()),
		x.StatefulSets.AddIndexers(cache.Indexers{
			byDatabase: indexFunc(func(set *appsv1.StatefulSet) []string { return indexValues(x.IdentifySet(set, 0)) }),
			byPrefix:   indexFunc(claimPrefixes),
			byTie:      indexFunc(tiesOfSet),
		}),
	)
}

// claimPrefixes returns the namespace/name, without the ordinal, of the claims that a StatefulSet's templates make.
func claimPrefixes(set *appsv1.StatefulSet) []string {
	var prefixes []string
	for i := range set.Spec.VolumeClaimTemplates {
		prefixes = append(prefixes, set.Namespace+"/"+set.Spec.VolumeClaimTemplates[i].Name+"-"+set.Name)
	}
	return prefixes
}

// prefixOfClaim returns a claim's namespace/name without the ordinal, if it has one.
func prefixOfClaim(claim *v1.PersistentVolumeClaim) []string {
	prefix, ordinal := splitOrdinal(claim.Name)
	if ordinal == noOrdinal {
		return nil
	}
	return []string{claim.Namespace + "/" + prefix}
}

func indexFunc[T any](f func(T) []string) cache.IndexFunc {
	return func(obj any) ([]string, error) { return f(obj.(T)), nil }
}

// indexValues returns the values under which byDatabase files an object that may have an identity.
func indexValues(id Identity, ok bool) []string {
	if !ok {
		return nil
	}
	return []string{id.Key.String()}
}

// indexValuesOfPod must depend on nothing but the pod, or the index would go wrong when another object changes.
func (x *Index) indexValuesOfPod(pod *v1.Pod) []string {
	key, found := x.CandidateKey(pod)
	return indexValues(Identity{Key: key}, found)
}

func lookup[T any](store cache.Indexer, index, value string) []T {
	objects, _ := store.ByIndex(index, value) // It fails only for an index that AddIndexers did not add.
	typed := make([]T, len(objects))
	for i, obj := range objects {
		typed[i] = obj.(T)
	}
	return typed
}

func get[T any](store cache.Indexer, key string) *T {
	obj, _, _ := store.GetByKey(key) // A store in memory does not fail.
	typed, _ := obj.(*T)
	return typed
}

// Pod returns the named pod, or nil.
func (x *Index) Pod(namespace, name string) *v1.Pod { return get[v1.Pod](x.Pods, namespace+"/"+name) }

// Claim returns the named claim, or nil.
func (x *Index) Claim(namespace, name string) *v1.PersistentVolumeClaim {
	return get[v1.PersistentVolumeClaim](x.Claims, namespace+"/"+name)
}

// Volume returns the named volume, or nil.
func (x *Index) Volume(name string) *v1.PersistentVolume {
	return get[v1.PersistentVolume](x.Volumes, name)
}

// Mounting returns the pods that mount a claim.
func (x *Index) Mounting(claim *v1.PersistentVolumeClaim) []*v1.Pod {
	return lookup[*v1.Pod](x.Pods, byClaim, claim.Namespace+"/"+claim.Name)
}

// setsOf returns the StatefulSets whose templates give a claim's name, and the ordinal in that name.
func (x *Index) setsOf(claim *v1.PersistentVolumeClaim) ([]*appsv1.StatefulSet, int) {
	prefix, ordinal := splitOrdinal(claim.Name)
	if ordinal == noOrdinal {
		return nil, ordinal
	}
	return lookup[*appsv1.StatefulSet](x.StatefulSets, byPrefix, claim.Namespace+"/"+prefix), ordinal
}

// DatabasesOf returns the databases that a claim may belong to.
func (x *Index) DatabasesOf(claim *v1.PersistentVolumeClaim) []Key {
	var found []Key
	add := func(id Identity, ok bool) {
		if ok && !slices.Contains(found, id.Key) {
			found = append(found, id.Key)
		}
	}
	add(x.identifyClaim(claim))
	note, noted := x.NoteOn(claim)
	add(note.Identity(claim.Namespace), noted)
	sets, ordinal := x.setsOf(claim)
	for _, set := range sets {
		add(x.IdentifySet(set, ordinal))
	}
	if prefix, _ := splitOrdinal(claim.Name); ordinal != noOrdinal && len(sets) == 0 {
		key := Key{Namespace: claim.Namespace, Kind: KindClaims, Name: prefix}
		add(Identity{Key: key}, x.isBeingFilled(key))
	}
	for _, pod := range x.Mounting(claim) {
		add(x.Identify(pod))
	}
	return found
}

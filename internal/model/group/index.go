package group

import (
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/component-helpers/storage/ephemeral"

	"berth.dev/berth/internal/model/recognise"
)

const (
	byDatabase = "berth.dev/database"
	// byPrefix is the "<template>-<set>" that a StatefulSet and its claims share.
	byPrefix = "berth.dev/claim-prefix"
	byClaim  = "berth.dev/claim"
)

// Index finds the objects of one database without a scan. Its stores may be those of informers, which update their
// indexes before they call any handler.
type Index struct {
	Pods, Claims, Volumes, StatefulSets cache.Indexer

	// Recognisers must not change once the stores hold objects.
	Recognisers recognise.Set
	// Declared, if set, returns what an operator's resources declare for a database.
	Declared func(*recognise.Recogniser, Key) []recognise.Declared
	// Gang, if set, returns the minMember of a pod's PodGroup, or 0.
	Gang func(*v1.Pod) int
}

// AddIndexers prepares the stores. Call it once.
func (x *Index) AddIndexers() error {
	return errors.Join(
		x.Pods.AddIndexers(cache.Indexers{
			byDatabase: indexFunc(func(pod *v1.Pod) []string { return keys(x.Identify(pod)) }),
			byClaim:    indexFunc(ClaimKeys),
		}),
		x.Claims.AddIndexers(cache.Indexers{
			byDatabase: indexFunc(func(claim *v1.PersistentVolumeClaim) []string { return keys(x.identifyClaim(claim)) }),
		}),
		x.StatefulSets.AddIndexers(cache.Indexers{
			byDatabase: indexFunc(func(set *appsv1.StatefulSet) []string { return keys(x.IdentifySet(set, 0)) }),
			byPrefix: indexFunc(func(set *appsv1.StatefulSet) (prefixes []string) {
				for i := range set.Spec.VolumeClaimTemplates {
					prefixes = append(prefixes, set.Namespace+"/"+set.Spec.VolumeClaimTemplates[i].Name+"-"+set.Name)
				}
				return prefixes
			}),
		}),
	)
}

// ClaimKeys returns the namespace/name of each claim that a pod mounts.
func ClaimKeys(pod *v1.Pod) (names []string) {
	for i := range pod.Spec.Volumes {
		if name := ClaimName(pod, &pod.Spec.Volumes[i]); name != "" {
			names = append(names, pod.Namespace+"/"+name)
		}
	}
	return names
}

func indexFunc[T any](f func(T) []string) cache.IndexFunc {
	return func(obj any) ([]string, error) { return f(obj.(T)), nil }
}

func keys(id Identity, ok bool) []string {
	if !ok {
		return nil
	}
	return []string{id.Key.String()}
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
	if ordinal < 0 {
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
	sets, ordinal := x.setsOf(claim)
	for _, set := range sets {
		add(x.IdentifySet(set, ordinal))
	}
	for _, pod := range x.Mounting(claim) {
		add(x.Identify(pod))
	}
	return found
}

// ClaimName returns the name of the claim behind one of a pod's volumes, or "".
func ClaimName(pod *v1.Pod, volume *v1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		return ephemeral.VolumeClaimName(pod, volume)
	}
	return ""
}

// ClaimsOf returns the claims that a pod mounts, each once, and whether all of them exist.
func (x *Index) ClaimsOf(pod *v1.Pod) (claims []*v1.PersistentVolumeClaim, complete bool) {
	complete = true
	for i := range pod.Spec.Volumes {
		volume := &pod.Spec.Volumes[i]
		name := ClaimName(pod, volume)
		if name == "" {
			continue
		}
		claim := x.Claim(pod.Namespace, name)
		if claim == nil || volume.Ephemeral != nil && ephemeral.VolumeIsForPod(pod, claim) != nil {
			complete = false
		} else {
			claims = addClaim(claims, claim)
		}
	}
	return claims, complete
}

func addClaim(claims []*v1.PersistentVolumeClaim, claim *v1.PersistentVolumeClaim) []*v1.PersistentVolumeClaim {
	if hasClaim(claims, claim.Name) {
		return claims
	}
	return append(claims, claim)
}

func hasClaim(claims []*v1.PersistentVolumeClaim, name string) bool {
	return slices.ContainsFunc(claims, func(c *v1.PersistentVolumeClaim) bool { return c.Name == name })
}

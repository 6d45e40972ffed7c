package group

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/cache"
)

// Keys returns every database that a pod, a claim or a StatefulSet names, in order. Some may have no members.
func (x *Index) Keys() []Key {
	names := slices.Concat(
		x.Pods.ListIndexFuncValues(byDatabase),
		x.Claims.ListIndexFuncValues(byDatabase),
		x.StatefulSets.ListIndexFuncValues(byDatabase),
	)
	return parseKeys(names)
}

// KeysIn is Keys for one namespace. The stores must have a [cache.NamespaceIndex].
func (x *Index) KeysIn(namespace string) []Key {
	var names []string
	for _, pod := range x.PodsIn(namespace) {
		names = append(names, x.indexValuesOfPod(pod)...)
	}
	for _, claim := range lookup[*v1.PersistentVolumeClaim](x.Claims, cache.NamespaceIndex, namespace) {
		names = append(names, indexValues(x.identifyClaim(claim))...)
	}
	for _, set := range lookup[*appsv1.StatefulSet](x.StatefulSets, cache.NamespaceIndex, namespace) {
		names = append(names, indexValues(x.IdentifySet(set, 0))...)
	}
	return parseKeys(names)
}

// PodsIn returns a namespace's pods. The store must have a [cache.NamespaceIndex].
func (x *Index) PodsIn(namespace string) []*v1.Pod {
	return lookup[*v1.Pod](x.Pods, cache.NamespaceIndex, namespace)
}

// parseKeys reverses Key.String, for each distinct name, in order.
func parseKeys(names []string) []Key {
	slices.Sort(names)
	var keys []Key
	for _, name := range slices.Compact(names) {
		parts := strings.SplitN(name, "/", 3)
		keys = append(keys, Key{Namespace: parts[0], Kind: parts[1], Name: parts[2]})
	}
	return keys
}

var notInAName = regexp.MustCompile(`[^a-z0-9]+`)

// Slug turns the name of a group into one that an API object can have.
func Slug(name string) string {
	const longest = 200
	slug := notInAName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(slug[:min(len(slug), longest)], "-")
}

// UniqueSlug names one of the database's groups apart from all others in its namespace, and never changes.
func (k Key) UniqueSlug(group int) string {
	identity := fmt.Append(nil, k.Kind, "/", k.Name, "/", group)
	return fmt.Sprintf("%s-%08x", Slug(k.Name), crc32.ChecksumIEEE(identity))
}

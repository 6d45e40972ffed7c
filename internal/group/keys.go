package group

import (
	"slices"
	"strings"
)

// Keys returns every database that a pod, a claim or a StatefulSet names, in order. Some may have no members.
func (x *Index) Keys() []Key {
	names := slices.Concat(
		x.Pods.ListIndexFuncValues(byDatabase), x.Claims.ListIndexFuncValues(byDatabase), x.StatefulSets.ListIndexFuncValues(byDatabase))
	slices.Sort(names)
	var keys []Key
	for _, name := range slices.Compact(names) {
		parts := strings.SplitN(name, "/", 3)
		keys = append(keys, Key{parts[0], parts[1], parts[2]})
	}
	return keys
}

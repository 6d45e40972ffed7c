package placeholder

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/model/group"
)

// seatsOf returns a database's seats, oldest first. The caller may change them.
func (r *Reconciler) seatsOf(key group.Key) []*seat {
	return r.withSeatsOfMoves(key, inOrder(r.placeholders(byDatabase, key.String()), r.memory.of(key)))
}

// inOrder returns each seat once, oldest first: the placeholders that are not in the memory, and then the seats that are,
// each as its placeholder if it has one.
//
// A seat's place must not depend on whether it has a placeholder. If it did, two of one member would displace each
// other for ever.
func inOrder(placeholders, noted []*seat) []*seat {
	remembered := slices.Clone(noted)
	places := make(map[types.UID]int, len(remembered))
	for i, s := range remembered {
		places[s.UID] = i
	}
	var forgotten []*seat
	for _, s := range placeholders {
		i, found := places[s.UID]
		switch {
		case !found || remembered[i].placeholder != nil:
			forgotten = append(forgotten, s)
		case s.Move != "":
			remembered[i].placeholder = s.placeholder // A pod's announcement outlasts the move that had the same promise.
		default:
			remembered[i] = s
		}
	}
	slices.SortFunc(forgotten, func(a, b *seat) int {
		byAge := a.placeholder.CreationTimestamp.Compare(b.placeholder.CreationTimestamp.Time)
		return cmp.Or(byAge, a.Expires.Compare(b.Expires), cmp.Compare(a.UID, b.UID))
	})
	return append(forgotten, remembered...)
}

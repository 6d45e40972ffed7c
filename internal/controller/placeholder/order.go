package placeholder

import (
	"cmp"
	"slices"

	"berth.dev/berth/internal/model/group"
)

// seatsOf returns a database's seats, oldest first. The caller may change them.
func (r *Reconciler) seatsOf(key group.Key) []*seat {
	placeholders := slices.DeleteFunc(r.placeholders(key.Namespace), func(s *seat) bool { return s.key() != key })
	return inOrder(placeholders, r.departures.of(key))
}

// databasesWithSeats returns those of a namespace, or of all for NamespaceAll. It may name one several times.
func (r *Reconciler) databasesWithSeats(namespace string) []group.Key {
	keys := r.departures.keys(namespace)
	for _, s := range r.placeholders(namespace) {
		keys = append(keys, s.key())
	}
	return keys
}

// inOrder returns one seat for each pod that has left, oldest first: the placeholders whose departure is not remembered,
// and then the departures, each as its placeholder if it has one.
//
// A departure's place must not depend on whether it has a placeholder. If it did, two of one member would displace each
// other for ever.
func inOrder(placeholders, departures []*seat) []*seat {
	remembered := slices.Clone(departures)
	var forgotten []*seat
	for _, s := range placeholders {
		i := slices.IndexFunc(remembered, func(departure *seat) bool { return departure.UID == s.UID })
		if i >= 0 && remembered[i].placeholder == nil {
			remembered[i] = s
		} else {
			forgotten = append(forgotten, s)
		}
	}
	slices.SortFunc(forgotten, func(a, b *seat) int {
		byAge := a.placeholder.CreationTimestamp.Compare(b.placeholder.CreationTimestamp.Time)
		return cmp.Or(byAge, a.Expires.Compare(b.Expires), cmp.Compare(a.UID, b.UID))
	})
	return append(forgotten, remembered...)
}

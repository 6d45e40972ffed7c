package placeholder

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

func TestTheLastPodToLeaveComesLastWhicheverHasAPlaceholder(t *testing.T) {
	for name, tc := range map[string]struct{ placeholders, departures []types.UID }{
		"neither has one":               {departures: []types.UID{"job", "instance"}},
		"the Job has one":               {placeholders: []types.UID{"job"}, departures: []types.UID{"job", "instance"}},
		"the instance has one":          {placeholders: []types.UID{"instance"}, departures: []types.UID{"job", "instance"}},
		"both have one":                 {placeholders: []types.UID{"instance", "job"}, departures: []types.UID{"job", "instance"}},
		"the Job left before a restart": {placeholders: []types.UID{"instance", "job"}, departures: []types.UID{"instance"}},
	} {
		t.Run(name, func(t *testing.T) {
			var placeholders, departures []*seat
			for _, uid := range tc.placeholders {
				placeholders = append(placeholders, seatOf(new(Options).newPlaceholder(&seat{UID: uid})))
			}
			for _, uid := range tc.departures {
				departures = append(departures, &seat{UID: uid})
			}
			var got []types.UID
			for _, s := range inOrder(placeholders, departures) {
				got = append(got, s.UID)
				if (s.placeholder != nil) != slices.Contains(tc.placeholders, s.UID) {
					t.Errorf("the seat of %s has the placeholder %v", s.UID, s.placeholder)
				}
			}
			if !slices.Equal(got, []types.UID{"job", "instance"}) {
				t.Errorf("got the order %v, want the Job and then the instance", got)
			}
		})
	}
}

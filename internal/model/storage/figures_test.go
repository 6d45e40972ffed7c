package storage

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func storageOf(bytes int64) v1.ResourceList {
	return v1.ResourceList{v1.ResourceStorage: *resource.NewQuantity(bytes, resource.BinarySI)}
}

func claimFor(bytes int64) *v1.PersistentVolumeClaim {
	claim := &v1.PersistentVolumeClaim{}
	claim.Name = fmt.Sprint("of-", bytes)
	claim.Spec.Resources.Requests = storageOf(bytes)
	return claim
}

func TestClaimsMustFitTheFreeSpaceTogetherAndTheLargestVolumeEach(t *testing.T) {
	need := Need{Class: "fast"}
	need.Add("fast", "of-80", 80)
	need.Add("fast", "of-40", 40)
	both := []string{"of-80", "of-40"}
	for name, test := range map[string]struct {
		figures Figures
		free    int64
		// want is empty if the claims fit.
		want Shortfall
	}{
		"exactly":               {figures: Figures{120, 80}, free: 120},
		"with only a capacity":  {figures: Figures{120, Unpublished}, free: 120},
		"with only the largest": {figures: Figures{Unpublished, 80}},
		"not beside a promise": {
			figures: Figures{120, 80}, free: 100,
			want: Shortfall{Obstacle: NoRoom, Class: "fast", Claims: both, Needed: 120, Available: 100, InFlight: 20},
		},
		"an overbooked pool has nothing": {
			figures: Figures{120, 80}, free: -5,
			want: Shortfall{Obstacle: NoRoom, Class: "fast", Claims: both, Needed: 120, InFlight: 125},
		},
		"not if one is too large": {
			figures: Figures{500, 79}, free: 500,
			want: Shortfall{Obstacle: TooLarge, Class: "fast", Claims: []string{"of-80"}, Needed: 80, Available: 79},
		},
	} {
		got, fits := test.figures.Check(&need, test.free)
		if diff := cmp.Diff(test.want, got); diff != "" || fits != (test.want.Class == "") {
			t.Errorf("%s: fits = %t (-want +got):\n%s", name, fits, diff)
		}
	}
}

func TestAnUpdateOfTheFiguresIsAFallOrALoosening(t *testing.T) {
	for name, test := range map[string]struct {
		before, after Figures
		wantFall      int64
		wantLoosened  bool
	}{
		"less free space":        {before: Figures{10, 5}, after: Figures{7, 4}, wantFall: 3},
		"more free space":        {before: Figures{10, 5}, after: Figures{12, 5}},
		"larger volumes":         {before: Figures{10, 5}, after: Figures{10, 6}, wantLoosened: true},
		"the first figures":      {before: NoFigures(), after: Figures{10, Unpublished}, wantLoosened: true},
		"the capacity goes":      {before: Figures{10, 5}, after: Figures{Unpublished, 5}, wantLoosened: true},
		"the limit on size goes": {before: Figures{10, 5}, after: Figures{10, Unpublished}, wantLoosened: true},
	} {
		fall, loosened := test.after.FallSince(test.before), test.after.LoosenedSince(test.before)
		if fall != test.wantFall || loosened != test.wantLoosened {
			t.Errorf("%s: a fall of %d, loosened %t; want %d, %t", name, fall, loosened, test.wantFall, test.wantLoosened)
		}
	}
}

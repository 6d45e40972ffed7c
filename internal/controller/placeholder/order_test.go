package placeholder

import (
	"slices"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/model/group"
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
				placeholders = append(placeholders, seatOf(new(Reconciler).newPlaceholder(&seat{UID: uid})))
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

func TestAnAdmittedPodEndsTheSeatOfAnEarlierOne(t *testing.T) {
	pod := func(uid types.UID, phase v1.PodPhase, deleted *metav1.Time) *v1.Pod {
		return &v1.Pod{
			ObjectMeta: metav1.ObjectMeta{UID: uid, DeletionTimestamp: deleted},
			Spec:       v1.PodSpec{NodeName: "n"},
			Status:     v1.PodStatus{Phase: phase},
		}
	}
	for name, tc := range map[string]struct {
		pod  *v1.Pod
		want bool
	}{
		"one that runs":                     {pod: pod("instance", v1.PodRunning, nil), want: true},
		"one that is terminating":           {pod: pod("instance", v1.PodRunning, new(metav1.Now())), want: true},
		"not one that its node may refuse":  {pod: pod("instance", v1.PodPending, nil)},
		"not the seat's own, while it ends": {pod: pod("job", v1.PodRunning, new(metav1.Now()))},
		"not the lack of one":               {},
	} {
		if got := hasLaterPod(&group.Member{Pod: tc.pod}, &seat{UID: "job"}); got != tc.want {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}

package profiles

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/fixture"
	"berth.dev/berth/internal/model/group"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

func defaulted(args berthconfig.BerthPlacementArgs) *berthconfig.BerthPlacementArgs {
	args.SetDefaults()
	return &args
}

func TestWhatASecondProfileMayChange(t *testing.T) {
	t.Parallel()
	second := &metav1.Duration{Duration: time.Second}
	for field, c := range map[string]struct {
		args berthconfig.BerthPlacementArgs
		want bool
	}{
		"defaultPolicy": {args: berthconfig.BerthPlacementArgs{DefaultPolicy: berth.Placement{Start: berth.StartAll}}, want: true},
		"permitTimeout": {args: berthconfig.BerthPlacementArgs{PermitTimeout: second}, want: true},
		"seatTimeout":   {args: berthconfig.BerthPlacementArgs{SeatTimeout: second}},
		"recognisers":   {args: berthconfig.BerthPlacementArgs{Recognisers: []berthconfig.Recogniser{{Name: "acme"}}}},
	} {
		p := New()
		if err := p.Add("first", defaulted(berthconfig.BerthPlacementArgs{})); err != nil {
			t.Fatal(err)
		}
		if err := p.Add("second", defaulted(c.args)); (err == nil) != c.want {
			t.Errorf("with another %s: %v", field, err)
		}
	}
}

func TestAPodGetsTheDefaultPolicyOfItsOwnProfile(t *testing.T) {
	t.Parallel()
	p := New()
	starts := map[string]berth.Start{"strict": berth.StartAll, "lax": berth.StartAny}
	for name, start := range starts {
		if err := p.Add(name, defaulted(berthconfig.BerthPlacementArgs{DefaultPolicy: berth.Placement{Start: start}})); err != nil {
			t.Fatal(err)
		}
	}
	for _, scheduler := range []string{"strict", "lax", "other"} {
		pod := fixture.Pod("db-0", "1")
		pod.Spec.SchedulerName = scheduler
		want, served := starts[scheduler]
		if got := p.Policy(&group.Database{}, pod).Start; got != want || p.Serves(pod) != served {
			t.Errorf("a pod of %s gets start %q, and is served: %t", scheduler, got, p.Serves(pod))
		}
	}
}

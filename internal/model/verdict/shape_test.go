package verdict_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/cli/audit"
	"berth.dev/berth/internal/fixture/world"
	"berth.dev/berth/internal/model/verdict"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// summarise gives a line for each group, by name.
func summarise(report *audit.Report) string {
	var lines []string
	for _, g := range report.Groups {
		line := fmt.Sprint(g.Name, " ", g.Verdict, " ", g.Ready, "/", g.Size, " ", g.Reason, " ", g.Advice())
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func TestVerdictsOnShardsAndCopies(t *testing.T) {
	pairs := berth.Shape{Shards: &berth.Shards{Ordinals: [][]int32{{0, 4}, {1, 5}, {2, 3}}, Primaries: berth.QuorumMajority}}
	copies := func(w *world.World, x, y, z []int) {
		w.Shape(berth.Shape{Copies: &berth.Copies{Label: "copy"}})
		w.Labelled("x", "berth.dev/group=db,copy=x", x...)
		w.Labelled("y", "berth.dev/group=db,copy=y", y...)
		w.Labelled("z", "berth.dev/group=db,copy=z", z...)
	}
	tests := map[string]struct {
		build func(*world.World)
		want  string
	}{
		"an even set with a master beside its replica": {
			build: func(w *world.World) { w.Shape(pairs); w.Set("db", 0, 2, 4, 5, 3, 1) },
			want: `db (primaries) Safe 3/3
db (shard 0) Safe 2/2
db (shard 1) Safe 2/2
db (shard 2) AtRisk 2/2 zone c holds 2 of 2 move db-3 to zone a`,
		},
		"every zone has a part of every copy": {
			build: func(w *world.World) { copies(w, []int{0, 2}, []int{3, 4}, []int{5, 1}) },
			want:  "db AtRisk 3/3 zone b holds 2 of 3 copies move x-1 to zone a; move y-1 to zone b; move z-1 to zone c",
		},
		"each copy has its zone": {
			build: func(w *world.World) { copies(w, []int{0, 1}, []int{2, 2}, []int{4, 5}) },
			want:  "db Safe 3/3",
		},
		"a copy is down while a member is": {
			build: func(w *world.World) { copies(w, []int{0, 1}, []int{2, 3}, []int{4, world.Pending}) },
			want:  "db AtRisk 2/3 zone a holds 1 of 3 copies, with 1 down start z-1 in zone c",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := world.New("a", "a", "b", "b", "c", "c")
			test.build(w)
			if got := summarise(judge(t, w, audit.Options{})); got != test.want {
				t.Errorf("got\n%s\nwant\n%s", got, test.want)
			}
		})
	}
}

// TestALossTakesWholeCopies counts by hand what is left of random layouts, under a random number of needed copies.
func TestALossTakesWholeCopies(t *testing.T) {
	zones := []string{"a", "a", "b", "b", "c", "d"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := world.New(zones...)
		size := 2 + random.IntN(4)
		needed := random.IntN(size + 1)
		w.Shape(berth.Shape{Copies: &berth.Copies{Label: "copy"}, Needed: int32(needed)})
		left := 0
		for c := range size {
			nodes := []int{random.IntN(6), random.IntN(6), random.IntN(6)}[:1+random.IntN(3)]
			w.Labelled(fmt.Sprint("set", c), fmt.Sprint("berth.dev/group=db,copy=", c), nodes...)
			if !slices.ContainsFunc(nodes, func(node int) bool { return zones[node] == "a" }) {
				left++
			}
		}

		report := judge(t, w, losingZone("a"))

		wantDown := left < max(size/2+1, needed)
		got := report.Groups[0].AfterLoss
		if got.Ready != left || (got.Effect == verdict.Down) != wantDown {
			t.Fatalf("seed %d: got %+v, want %d left and down: %t", seed, got, left, wantDown)
		}
		if exposed := report.Map.Children[0]; (exposed.Down == 1) != wantDown {
			t.Fatalf("seed %d: the map has %d groups down with %s", seed, exposed.Down, exposed.Name)
		}
	}
}

func TestClaimsThatAreBeingFilledAreAtRiskOnlyIfTheyAreCrowded(t *testing.T) {
	for second, want := range map[int]verdict.Verdict{1: verdict.Unknown, 0: verdict.AtRisk} {
		w := world.New("a", "b", "c")
		job := w.Set("db", 0, second, world.Pending)[1]
		job.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: "init", Controller: new(true)}}
		w.StatefulSets, w.Pods = nil, []*v1.Pod{job}

		report := judge(t, w, audit.Options{})

		if len(report.Groups) != 1 || report.Groups[0].Verdict != want {
			t.Errorf("with the second on node %d, want %s, and got:\n%s", second, want, summarise(report))
		}
	}
}

func TestVerdictsOnRelatives(t *testing.T) {
	const orders = "app.kubernetes.io/name=store,app.kubernetes.io/instance=orders"
	tests := map[string]struct {
		zones         string
		primary, read []int
		readLabels    string
		readImage     string
		// want is in the primary's reason or, after "beside:", only in the note. It is empty if there is nothing to say.
		want string
	}{
		"on one node":                    {zones: "abc", primary: []int{0}, read: []int{0}, want: "primary-0 shares zone a with read-0"},
		"in one zone":                    {zones: "aab", primary: []int{0}, read: []int{1}, want: "though zone b has fewer"},
		"on one node of one zone":        {zones: "aa", primary: []int{0}, read: []int{0}, want: "shares node n0000 with read-0"},
		"apart":                          {zones: "abc", primary: []int{0}, read: []int{1, 2}},
		"as even as can be":              {zones: "abc", primary: []int{0}, read: []int{0, 1, 2}},
		"on the only node":               {zones: "a", primary: []int{0}, read: []int{0}},
		"two releases of one chart":      {zones: "abc", primary: []int{0}, read: []int{0}, readLabels: orders + "2"},
		"said to be separate":            {zones: "abc", primary: []int{0}, read: []int{0}, readLabels: orders + ",berth.dev/group=other"},
		"another program of the release": {zones: "abc", primary: []int{0}, read: []int{0}, readImage: "cache", want: "beside:shares zone a"},
		"one of many parts":              {zones: "abc", primary: []int{0}, read: []int{0, 1, 2, 0, 1, 1}, want: "beside:shares zone a"},
		"each is safe without the other": {zones: "aabc", primary: []int{0, 2, 3}, read: []int{0, 2, 3}, want: "beside:shares node n0000"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			w := world.New(strings.Split(test.zones, "")...)
			w.Labelled("primary", orders, test.primary...)
			w.Labelled("read", cmp.Or(test.readLabels, orders), test.read...)
			w.StatefulSets[1].Spec.Template.Spec.Containers = []v1.Container{{Image: test.readImage}}

			report := judge(t, w, audit.Options{})

			primary := report.Groups[slices.IndexFunc(report.Groups, func(g *verdict.Group) bool { return g.Name == "primary" })]
			want, onlyNoted := strings.CutPrefix(test.want, "beside:")
			if !strings.Contains(primary.Beside, want) || (want == "") != (primary.Beside == "") {
				t.Errorf("the note is %q, want %q", primary.Beside, want)
			}
			if wantAtRisk := want != "" && !onlyNoted; (primary.Verdict == verdict.AtRisk) != wantAtRisk {
				t.Errorf("want the primary at risk: %t, and got:\n%s", wantAtRisk, summarise(report))
			}
		})
	}
}

package guard

import (
	"fmt"
	"math/bits"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/postgres/instance"
)

var fourInThreeZones = map[string]string{"db-0": "a", "db-1": "b", "db-2": "c", "db-3": "a"}

func TestWhatThePrimaryWaitsFor(t *testing.T) {
	strict := instance.Settings{Strict: true, Zones: fourInThreeZones}
	inTwoZones := instance.Settings{Strict: true, Zones: map[string]string{"db-0": "a", "db-1": "b", "db-3": "a"}}
	for name, tc := range map[string]struct {
		settings     instance.Settings
		chosen, want string
	}{
		"all are there":            {settings: strict, chosen: `ANY 2 ("db-1","db-2","db-3")`, want: `ANY 2 ("db-1","db-2","db-3")`},
		"one in another zone":      {settings: strict, chosen: `ANY 1 ("db-1")`, want: `ANY 1 ("db-1")`},
		"one in its own zone":      {settings: strict, chosen: `ANY 1 ("db-3")`, want: `ANY 2 ("db-3")`},
		"one whose zone is new":    {settings: strict, chosen: `ANY 1 ("db-1","db-4")`, want: `ANY 2 ("db-1","db-4")`},
		"anybody":                  {settings: strict, chosen: "ANY 1 (*)", want: waitForNobody},
		"anybody, in the old form": {settings: strict, chosen: "*", want: waitForNobody},
		"nobody":                   {settings: strict, want: waitForNobody},
		"a count that is none":     {settings: strict, chosen: `ANY 0 ("db-1")`, want: waitForNobody},
		"only two zones":           {settings: inTwoZones, chosen: `ANY 1 ("db-3")`, want: `ANY 1 ("db-3")`},
		"not strict":               {settings: instance.Settings{Zones: fourInThreeZones}},
		"not strict, with one":     {chosen: `ANY 1 ("db-1")`, want: `ANY 1 ("db-1")`},
		"no longer strict":         {chosen: "ANY 1 (*)"},
	} {
		if got := Tighten(tc.chosen, "db-0", tc.settings); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

// The oracle tries every set of standbys that might answer.
func TestACommitNeedsAnotherZoneAndNoMoreStandbysThanThatTakes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		zones := map[string]string{"db-0": "a", "db-1": "b", "db-2": "c"}
		for i := range random.IntN(7) {
			zones[fmt.Sprint("db-", 3+i)] = string(rune('a' + random.IntN(4)))
		}
		primary := fmt.Sprint("db-", random.IntN(len(zones)))
		var standbys []string
		for _, name := range sets.List(sets.KeySet(zones).Delete(primary)) {
			if len(standbys) == 0 || random.IntN(2) == 0 {
				standbys = append(standbys, name)
			}
		}
		chosen := 1 + random.IntN(len(standbys))

		want := chosen
		for answering := range 1 << len(standbys) {
			reached := sets.New(zones[primary])
			for i, name := range standbys {
				if answering&(1<<i) != 0 {
					reached.Insert(zones[name])
				}
			}
			if reached.Len() == 1 {
				want = max(want, bits.OnesCount(uint(answering))+1)
			}
		}
		form := `ANY %d ("` + strings.Join(standbys, `","`) + `")`
		if got := Tighten(fmt.Sprintf(form, chosen), primary, instance.Settings{Strict: true, Zones: zones}); got != fmt.Sprintf(form, want) {
			t.Fatalf("with the primary %s in %v, got %s, want %d", primary, zones, got, want)
		}
	}
}

func TestTheFileFollowsPatronisAndUndoesAlterSystem(t *testing.T) {
	dir := t.TempDir()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	isHeld := false
	want := func(value string, wantChange bool) {
		t.Helper()
		hasChanged, err := Enforce(dir, "db-0", instance.Settings{Strict: true, Zones: fourInThreeZones}, isHeld)
		stored, _ := os.ReadFile(filepath.Clean(filepath.Join(dir, overrideFile)))
		if err != nil || hasChanged != wantChange || string(stored) != fmt.Sprintf(overrideForm, value) {
			t.Errorf("got %t and the error %v, with\n%s", hasChanged, err, stored)
		}
	}
	write("postgresql.conf", "ssl = 'on'\nsynchronous_standby_names = 'ANY 1 (\"db-3\")'\nident_file = 'x'\n")
	want(`ANY 2 ("db-3")`, true)
	want(`ANY 2 ("db-3")`, false)
	write(overrideFile, "synchronous_commit = 'off'\n")
	want(`ANY 2 ("db-3")`, true)
	isHeld = true
	want(waitForNobody, true)
	write("postgresql.conf", "ssl = 'on'\nsynchronous_standby_names = 'ANY 1 (\"db")
	if hasChanged, err := Enforce(dir, "db-0", instance.Settings{}, false); hasChanged || err == nil {
		t.Error("half of Patroni's file was taken for all of it")
	}
}

func TestAPrimaryWhoseZoneIsUnknownCanStillCommit(t *testing.T) {
	if got := Needed("db-4", []string{"db-0", "db-1", "db-2", "db-3"}, fourInThreeZones); got != 3 {
		t.Errorf("it waits for %d", got)
	}
}

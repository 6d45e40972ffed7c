package storage

import (
	"math"
	"testing"
)

func TestAPoolsSizeIsItsFigureAndItsVolumes(t *testing.T) {
	// Of a figure of 60, 10 are promised. The volumes there take 40.
	got := FillOf(60, 50, 20, 40)
	if math.Abs(got.Taken-0.5)+math.Abs(got.Added-0.2) > 1e-9 {
		t.Errorf("the fill is %+v, want half taken and a fifth added", got)
	}
}

func TestTheBetterPoolWinsByAPointOrMore(t *testing.T) {
	for name, c := range map[string]struct{ better, worse Fills }{
		"of one size, the emptier":            {Fills{"a": {0.2, 0.1}}, Fills{"a": {0.4, 0.1}}},
		"of one fill, the larger":             {Fills{"a": {0.3, 0.05}}, Fills{"a": {0.3, 0.2}}},
		"a small empty one, though less free": {Fills{"a": {0, 0.1}}, Fills{"a": {0.8, 0.01}}},
		"for a tiny claim, the emptier":       {Fills{"a": {0.3, 1e-4}}, Fills{"a": {0.5, 1e-4}}},
		"the one that is not used up":         {Fills{"a": {0.5, 0.25}}, Fills{"a": {0.75, 0.25}}},
		"beside a fuller pool that both share": {
			Fills{"a": {0, 0.2}, "shared": {0.85, 0.01}}, Fills{"a": {0.6, 0.2}, "shared": {0.85, 0.01}},
		},
	} {
		if got := Penalties([]Fills{c.better, c.worse}); got[0] != 0 || !(got[1] >= 1) {
			t.Errorf("%s: the penalties are %v", name, got)
		}
	}
}

func TestAPoolWithoutFiguresIsNotShunned(t *testing.T) {
	got := Penalties([]Fills{nil, {"a": {0.3, 0.01}}, {"b": {1, 0}}})
	for _, penalty := range got {
		if !(penalty < 1) {
			t.Fatalf("the penalties are %v", got)
		}
	}
}

package group

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
)

func TestAnOrdinalIsAPlainNumberAtTheEndOfAName(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct {
		prefix  string
		ordinal int
	}{
		"db-0":                    {"db", 0},
		"data-db-12":              {"data-db", 12},
		"7":                       {"", 7},
		"db":                      {"db", noOrdinal},
		"db-":                     {"db-", noOrdinal},
		"db-02":                   {"db-02", noOrdinal},
		"db-+2":                   {"db-+2", noOrdinal},
		"db-2x":                   {"db-2x", noOrdinal},
		"db-99999999999999999999": {"db-99999999999999999999", noOrdinal},
	} {
		prefix, ordinal := splitOrdinal(name)
		if prefix != want.prefix || ordinal != want.ordinal {
			t.Errorf("%q splits into %q and %d, want %+v", name, prefix, ordinal, want)
		}
	}
}

func TestASetAsksForItsReplicasFromItsFirstOrdinal(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		spec               appsv1.StatefulSetSpec
		wantFirst, wantEnd int
	}{
		"one replica by default": {wantEnd: 1},
		"scaled to nothing":      {spec: appsv1.StatefulSetSpec{Replicas: new(int32(0))}},
		"from a later ordinal": {
			spec:      appsv1.StatefulSetSpec{Replicas: new(int32(3)), Ordinals: &appsv1.StatefulSetOrdinals{Start: 5}},
			wantFirst: 5, wantEnd: 8,
		},
	} {
		first, end := Ordinals(&appsv1.StatefulSet{Spec: test.spec})
		if first != test.wantFirst || end != test.wantEnd {
			t.Errorf("%s: got [%d, %d), want [%d, %d)", name, first, end, test.wantFirst, test.wantEnd)
		}
	}
}

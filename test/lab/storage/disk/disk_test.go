package disk

import (
	"errors"
	"os"
	"testing"
)

func TestDiskCountsSizesAgainstEachPool(t *testing.T) {
	d := &Disk{Dir: t.TempDir()}
	small, other := Pool{Name: "small", Size: 10}, Pool{Name: "other", Size: 10}
	for _, step := range []struct {
		name     string
		do       func() error
		wantErr  error
		wantFree int64
	}{
		{name: "a volume takes its size", do: func() error { return d.Create("a", small, 6) }, wantFree: 4},
		{name: "asking again takes nothing", do: func() error { return d.Create("a", small, 6) }, wantFree: 4},
		{name: "one too large is refused", do: func() error { return d.Create("b", small, 5) }, wantErr: ErrNoRoom, wantFree: 4},
		{name: "another pool has its own space", do: func() error { return d.Create("c", other, 10) }, wantFree: 4},
		{name: "growth past the pool is refused", do: func() error { return d.Expand("a", 11) }, wantErr: ErrNoRoom, wantFree: 4},
		{name: "growth can fill the pool", do: func() error { return d.Expand("a", 10) }, wantFree: 0},
		{name: "a volume never shrinks", do: func() error { return d.Expand("a", 1) }, wantFree: 0},
		{name: "a refused volume cannot grow", do: func() error { return d.Expand("b", 1) }, wantErr: os.ErrNotExist, wantFree: 0},
		{name: "deleting gives the space back", do: func() error { return d.Delete("a") }, wantFree: 10},
		{name: "deleting again is no error", do: func() error { return d.Delete("a") }, wantFree: 10},
	} {
		if err := step.do(); !errors.Is(err, step.wantErr) {
			t.Fatalf("%s: got %v, want %v", step.name, err, step.wantErr)
		}
		restarted := &Disk{Dir: d.Dir}
		if free, err := restarted.Free(small); err != nil || free != step.wantFree {
			t.Fatalf("%s: %d is free (%v), want %d", step.name, free, err, step.wantFree)
		}
	}
}

func TestAClassCanGiveOneNodeAnotherSize(t *testing.T) {
	parameters := map[string]string{"pool": "p", "size": "1Ki", "size.a-1": "2Ki"}
	for node, want := range map[string]int64{"a-1": 2048, "a-2": 1024} {
		if pool, err := PoolOf(parameters, node); err != nil || pool != (Pool{Name: "p", Size: want}) {
			t.Errorf("%s has %v (%v), want %d bytes", node, pool, err, want)
		}
	}
	if _, err := PoolOf(nil, "a-1"); err == nil {
		t.Error("a class with no size was accepted")
	}
}

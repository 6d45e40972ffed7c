package measured

import (
	"math/rand/v2"
	"testing"

	"berth.dev/berth/internal/model/storage"
)

// The oracle lets every volume grow to its claim, and every promise be written, and then looks at what is free.
func TestWhatIsPromisedNeverTakesTheReserve(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		someMiB := func(most int64) int64 { return random.Int64N(most * mebibyte) }
		size, others, reserve := 1000*int64(mebibyte), someMiB(200), someMiB(200)
		disk := Disk{Size: size, Free: size - others, Reserve: reserve}
		inTheEnd, allWasRead := others, true
		for range random.IntN(6) {
			claim, written := someMiB(150), someMiB(150)
			seen := written
			if random.IntN(3) == 0 {
				seen = random.Int64N(written + 1)
				allWasRead = false
			}
			disk.Free -= written
			disk.Count(claim, seen, seen == written)
			inTheEnd += max(claim, written)
		}

		truth := max(size-reserve-inTheEnd, 0)
		got := disk.Promisable()
		if got > truth || got+disk.Unread+mebibyte <= truth || (allWasRead && disk.Unread != 0) {
			t.Fatalf("seed %d: %+v promises %d, and %d are left", seed, disk, got, truth)
		}
	}
}

func TestAbsurdClaimsDoNotOverflow(t *testing.T) {
	disk := Disk{Size: 1 << 40, Free: 1 << 40, Reserve: 1}
	for range 1000 {
		disk.Count(storage.MaxBytes, 0, true)
	}
	if got := disk.Promisable(); got != 0 {
		t.Errorf("it promises %d", got)
	}
}

func TestDrift(t *testing.T) {
	for name, tc := range map[string]struct {
		reserve, change int64
		want            bool
	}{
		"no change":                      {reserve: 100},
		"a small rise":                   {reserve: 100, change: 10},
		"a small fall":                   {reserve: 100, change: -10},
		"a rise":                         {reserve: 100, change: 11, want: true},
		"a fall":                         {reserve: 100, change: -11, want: true},
		"a small fall, past the reserve": {reserve: 2, change: -3, want: true},
		"a small rise, with no reserve":  {change: 3},
	} {
		disk := Disk{Size: 10_000 * mebibyte, Free: 5000 * mebibyte, Reserve: tc.reserve * mebibyte}
		if got := disk.HasDrifted(disk.Promisable() - tc.change*mebibyte); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestReserve(t *testing.T) {
	for text, want := range map[string]int64{"0%": 0, "15%": 30 * mebibyte, "90%": 180 * mebibyte, "1Gi": 1024 * mebibyte} {
		reserve := DefaultReserve()
		if err := reserve.Set(text); err != nil || reserve.Of(200*mebibyte) != want {
			t.Errorf("%s of 200Mi is %d, with the error %v", text, reserve.Of(200*mebibyte), err)
		}
	}
	for _, text := range []string{"", "%", "91%", "-1%", "15", "-1Gi", "1e30", "ten"} {
		if new(Reserve).Set(text) == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

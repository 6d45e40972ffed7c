package patroni

import "testing"

func TestTheHistoryGetsOnlyLaterTimelines(t *testing.T) {
	const file = "1\t0/10\tno recovery target specified\n\n2\t1/000000A0\tno recovery target specified\n"
	for recorded, want := range map[string]string{
		``:                                    `[[1,16,"promoted"],[2,4294967456,"promoted"]]`,
		`[[1,16,"why","when","db-0"]]`:        `[[1,16,"why","when","db-0"],[2,4294967456,"promoted"]]`,
		`[[2,9007199254740993,"why"]]`:        `[[2,9007199254740993,"why"]]`,
		`[[1,16,"why"],[3,4294967457,"why"]]`: `[[1,16,"why"],[3,4294967457,"why"]]`,
	} {
		if got, err := ExtendHistory(recorded, file); got != want || err != nil {
			t.Errorf("%s: got %s and the error %v, want %s", recorded, got, err, want)
		}
	}
	if _, err := ExtendHistory("", "1\tnonsense\n"); err == nil {
		t.Error("a damaged file was taken")
	}
}

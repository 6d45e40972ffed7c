package commits

import (
	"testing"
	"time"
)

func TestAHistoryShowsLossesSplitsAndStops(t *testing.T) {
	history, err := Parse(`ack late 00000009 40 55
failed: timeout
ack first 00000009 0 10
ack in-flight 00000009 15 35
ack promoted 0000000A 20 30
`)
	if err != nil || len(history) != 4 {
		t.Fatalf("got %v and the error %v", history, err)
	}
	if lost := history.Lost(func(row string) bool { return row != "in-flight" }); len(lost) != 1 || lost[0].Row != "in-flight" {
		t.Errorf("the lost commits are %v", lost)
	}
	if split := history.Split(); len(split) != 1 || split[0].Row != "late" {
		t.Errorf("the commits of an old primary are %v", split)
	}
	if since := history.SentSince(time.UnixMicro(20)); len(since) != 2 {
		t.Errorf("the later commits are %v", since)
	}
	for to, want := range map[int64]time.Duration{25: 15, 60: 20, 100: 45} {
		if got := history.LongestStop(time.UnixMicro(5), time.UnixMicro(to)); got != want*time.Microsecond {
			t.Errorf("until %d, the longest stop is %s, want %dµs", to, got, want)
		}
	}
	if _, err := Parse("ack half 0000"); err == nil {
		t.Error("half of a line was taken for a commit")
	}
}

package publisher

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/common/expfmt"
	testingclock "k8s.io/utils/clock/testing"

	"berth.dev/berth/internal/agent/survey"
	"berth.dev/berth/internal/model/measured"
)

type watchAt string

func (w *watchAt) LastSyncResourceVersion() string { return string(*w) }

func TestFiguresAreAsOldAsTheStartOfTheirRound(t *testing.T) {
	clock := testingclock.NewFakeClock(time.Unix(1e9, 0))
	f := NewFreshness(clock)
	vouch, err := f.Begin()
	if err != nil || f.Check(nil) == nil {
		t.Fatalf("it is ready before a round has ended, or cannot begin one: %v", err)
	}
	clock.Step(oldestFigure)
	vouch()
	if err := f.Check(nil); err != nil {
		t.Error(err)
	}
	clock.Step(time.Second)
	if f.Check(nil) == nil {
		t.Error("it is still ready")
	}
}

func TestNoRoundBeginsWhileAWatchIsBroken(t *testing.T) {
	f := NewFreshness(testingclock.NewFakeClock(time.Unix(1e9, 0)))
	watch := watchAt("7")
	f.noteBroken(&watch)
	if _, err := f.Begin(); err == nil {
		t.Error("a round begins")
	}
	watch = "8"
	if _, err := f.Begin(); err != nil {
		t.Error(err)
	}
}

func TestMetricsSayWhichClassesHaveACurrentFigure(t *testing.T) {
	clock := testingclock.NewFakeClock(time.Unix(1e9, 0))
	m := &Metrics{Node: "n", Freshness: NewFreshness(clock)}
	disk := &survey.Disk{Directory: "/d", Disk: measured.Disk{Free: 3 << 20, Reserve: 1 << 20, Unwritten: 1 << 20}}
	m.Show([]*survey.Pool{{Class: "good", Disks: []*survey.Disk{disk}}, {Class: "bad", Problem: errors.New("hidden")}})
	want := func(series ...string) {
		t.Helper()
		text, err := testutil.CollectAndFormat(m, expfmt.TypeTextPlain,
			"berth_agent_ready", "berth_agent_class_measured", "berth_agent_disk_promisable_bytes")
		for _, line := range series {
			if !strings.Contains(string(text), line+"\n") {
				t.Errorf("%s is not in this, which has the error %v:\n%s", line, err, text)
			}
		}
	}
	vouch, _ := m.Freshness.Begin() // No watch has failed.
	vouch()
	want(`ready{node="n"} 1`, `measured{node="n",storage_class="good"} 1`, `measured{node="n",storage_class="bad"} 0`,
		`promisable_bytes{directory="/d",node="n",storage_class="good"} 1.048576e+06`)
	clock.Step(2 * oldestFigure)
	want(`ready{node="n"} 0`)
}

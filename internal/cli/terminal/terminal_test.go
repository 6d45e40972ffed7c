package terminal

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestTextCannotSteerTheTerminal(t *testing.T) {
	for name, tc := range map[string]struct{ text, wantPrintable, wantLine string }{
		"ordinary text":         {text: "zöne a", wantPrintable: "zöne a", wantLine: "zöne a"},
		"a line break":          {text: "a\nb", wantPrintable: "a\nb", wantLine: "a b"},
		"an escape sequence":    {text: "\x1b[2J", wantPrintable: "\ufffd[2J", wantLine: "\ufffd[2J"},
		"a return and a tab":    {text: "\r\t", wantPrintable: "\ufffd\ufffd", wantLine: "\ufffd\ufffd"},
		"a change of direction": {text: "a\u202eb", wantPrintable: "a\ufffdb", wantLine: "a\ufffdb"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := Printable(tc.text); got != tc.wantPrintable {
				t.Errorf("Printable gave %q, want %q", got, tc.wantPrintable)
			}
			if got := Line(tc.text); got != tc.wantLine {
				t.Errorf("Line gave %q, want %q", got, tc.wantLine)
			}
		})
	}
}

func TestProgressIsDrawnOnlyForASlowReadAndThenErased(t *testing.T) {
	for name, tc := range map[string]struct {
		takes time.Duration
		want  string
	}{
		"a quick read": {takes: redrawEvery / 2},
		"a slow read":  {takes: 5 * redrawEvery / 2, want: clearLine + "Reading pods (0s)" + clearLine + "Reading pods (1s)" + clearLine},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var screen strings.Builder
				progress := newProgress("Reading")
				progress.drawing.Go(func() { progress.draw(&screen) })
				progress.Set("Reading pods")
				time.Sleep(tc.takes) // The clock is synctest's.
				progress.Stop()
				if screen.String() != tc.want {
					t.Errorf("got %q, want %q", screen.String(), tc.want)
				}
			})
		})
	}
}

func TestProgressIsNotWrittenToAFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var file strings.Builder
		progress := StartProgress(&file, "Reading")
		time.Sleep(time.Minute) // The clock is synctest's.
		progress.Stop()
		if file.Len() > 0 {
			t.Errorf("got %q, want nothing", file.String())
		}
	})
}

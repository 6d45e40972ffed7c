package terminal

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/cli-runtime/pkg/printers"
)

const (
	// redrawEvery is also how long the first line waits, so that a quick read draws nothing.
	redrawEvery = 500 * time.Millisecond
	clearLine   = "\r\x1b[K"
)

// Progress keeps one line on a terminal up to date. Set may be called from any goroutine. Nothing else may write to the
// terminal until Stop has returned.
type Progress struct {
	text     atomic.Value
	stopping chan struct{}
	drawing  sync.WaitGroup
}

// StartProgress starts to show a text, with the seconds that have passed. It shows nothing unless w is a terminal that
// can redraw a line.
func StartProgress(w io.Writer, text string) *Progress {
	progress := newProgress(text)
	if printers.IsTerminal(w) && os.Getenv("TERM") != "dumb" {
		progress.drawing.Go(func() { progress.draw(w) })
	}
	return progress
}

func newProgress(text string) *Progress {
	progress := &Progress{stopping: make(chan struct{})}
	progress.Set(text)
	return progress
}

// Set changes the text, from the next redraw on.
func (p *Progress) Set(text string) { p.text.Store(text) }

// Stop erases the line, and returns once nothing more will be written. It must be called exactly once.
func (p *Progress) Stop() {
	close(p.stopping)
	p.drawing.Wait()
}

func (p *Progress) draw(w io.Writer) {
	ticker := time.NewTicker(redrawEvery)
	defer ticker.Stop()
	start := time.Now()
	drawn := false
	for {
		select {
		case <-ticker.C:
			// The text is cut short, since a line that has wrapped cannot be erased.
			_, _ = fmt.Fprintf(w, "%s%.70s (%.0fs)", clearLine, p.text.Load(), time.Since(start).Seconds())
			drawn = true
		case <-p.stopping:
			if drawn {
				_, _ = io.WriteString(w, clearLine)
			}
			return
		}
	}
}

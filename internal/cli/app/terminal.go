package app

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"k8s.io/cli-runtime/pkg/printers"

	"berth.dev/berth/internal/text"
)

var colourModes = []string{"auto", "always", "never"}

// colour is an ANSI code. All have two digits, so that coloured cells of a table stay aligned.
type colour string

const (
	plain  colour = "39"
	bold   colour = "01"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// paint colours text that is bound for standard output, if that is a terminal or --color says so.
func (o *options) paint(c colour, text string) string {
	if o.colour == "always" || o.colour == "auto" && printers.AllowsColorOutput(o.Out) {
		return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
	}
	return text
}

// printable replaces the characters with which text from a file could steer a terminal. It keeps line breaks.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// oneOf checks the value of a flag.
func oneOf(flag, value string, allowed []string) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q; use %s", flag, value, text.List(allowed, "or"))
}

// progress keeps one line on a terminal up to date, once a read has taken long enough to notice.
type progress struct {
	text atomic.Value
	stop func()
}

func startProgress(w io.Writer) *progress {
	p := &progress{stop: func() {}}
	if !printers.IsTerminal(w) || os.Getenv("TERM") == "dumb" {
		return p
	}
	p.set("Reading")
	stopping, stopped := make(chan struct{}), make(chan struct{})
	p.stop = func() { close(stopping); <-stopped }
	go func() {
		defer close(stopped)
		const clearLine = "\r\x1b[K"
		ticker := time.NewTicker(500 * time.Millisecond)
		defer ticker.Stop()
		for start, erase := time.Now(), ""; ; erase = clearLine {
			select {
			case <-ticker.C:
				_, _ = fmt.Fprintf(w, "%s%.70s (%.0fs)", clearLine, p.text.Load(), time.Since(start).Seconds())
			case <-stopping:
				_, _ = io.WriteString(w, erase)
				return
			}
		}
	}()
	return p
}

func (p *progress) set(text string) { p.text.Store(text) }

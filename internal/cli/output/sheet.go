package output

import (
	"fmt"
	"strings"

	"berth.dev/berth/internal/cli/terminal"
)

// Sheet is text with labels in the margin, as kubectl describe writes it:
//
//	Group:    db, from StatefulSet db
//	Fix:      add a node
//	          or free 2 CPUs
//
// The zero value is an empty sheet.
type Sheet struct {
	// Indent goes before each line of the fields that are written next.
	Indent string

	text strings.Builder
}

// Field writes the lines that are not empty, the first of them beside a label. Without any, it writes nothing.
func (s *Sheet) Field(label string, lines ...string) {
	margin := label + ":"
	for _, line := range lines {
		if line == "" {
			continue
		}
		s.Printf("%s%-10s%s\n", s.Indent, margin, terminal.Line(line))
		margin = ""
	}
}

// Printf writes text as it is, for a heading that is painted. The caller escapes what is not trusted.
func (s *Sheet) Printf(format string, args ...any) {
	fmt.Fprintf(&s.text, format, args...)
}

// String returns all that has been written.
func (s *Sheet) String() string { return s.text.String() }

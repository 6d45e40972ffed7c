package main

import (
	"os"
	"regexp"
	"strings"
	"unicode/utf8"
)

const columns = 100

// palette colours text, or leaves it alone.
type palette struct{ enabled bool }

func paletteFor(file *os.File) palette {
	info, err := file.Stat()
	terminal := err == nil && info.Mode()&os.ModeCharDevice != 0
	return palette{enabled: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (p palette) bold(text string) string  { return p.paint("1", text) }
func (p palette) faint(text string) string { return p.paint("2", text) }

// judge makes text green or red.
func (p palette) judge(good bool, text string) string {
	if good {
		return p.paint("32", text)
	}
	return p.paint("31", text)
}

func (p palette) paint(code, text string) string {
	if !p.enabled {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9]+m")

// width is how many columns text takes.
func width(text string) int { return utf8.RuneCountInString(colourCode.ReplaceAllString(text, "")) }

// wrap breaks text into lines that fit. The first starts with lead, and the others are indented as far.
func wrap(lead, text string) string {
	var out strings.Builder
	line := lead
	for i, word := range strings.Fields(text) {
		switch {
		case i == 0:
			line += word
		case width(line+" "+word) > columns:
			out.WriteString(line + "\n")
			line = strings.Repeat(" ", width(lead)) + word
		default:
			line += " " + word
		}
	}
	return out.String() + line + "\n"
}

// align lays rows out as an indented table. Unlike text/tabwriter, it gives colour codes no width.
func align(rows [][]string) []string {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], width(cell))
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString("  " + cell + strings.Repeat(" ", widths[i]-width(cell)))
		}
		lines[r] = strings.TrimRight(line.String(), " ") + "\n"
	}
	return lines
}

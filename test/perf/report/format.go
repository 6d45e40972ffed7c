package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// absent stands for a figure that was not measured.
const absent = "-"

// table returns Markdown that also lines up in a terminal. Without rows it is empty.
func table(header []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	widths := make([]int, len(header))
	for _, row := range append([][]string{header}, rows...) {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	rule := make([]string, len(header))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
	}
	var text strings.Builder
	for _, row := range slices.Concat([][]string{header, rule}, rows) {
		for i, cell := range row {
			fmt.Fprintf(&text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	return text.String()
}

// figure writes a measurement with three significant digits, or all its whole ones.
func figure(v float64) string {
	switch {
	case v <= 0 || math.IsInf(v, 0) || math.IsNaN(v):
		return absent
	case v >= 99.95:
		return whole(int(math.Round(v)))
	case v >= 9.995:
		return strconv.FormatFloat(v, 'f', 1, 64)
	}
	return strconv.FormatFloat(v, 'f', 2, 64)
}

// whole writes a number that is not negative, with commas.
func whole(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", whole(n/1000), n%1000)
}

// ratio writes one that is well below 1 as a fraction.
func ratio(v float64) string {
	if v > 0 && v <= 0.5 {
		return "1/" + figure(1/v)
	}
	return figure(v)
}

func (e Evenness) String() string { return figure(100*e.CPU) + " / " + figure(100*e.Disk) }

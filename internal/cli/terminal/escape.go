package terminal

import (
	"strings"
	"unicode"
)

// Printable replaces the characters with which text from a file could steer a terminal. It keeps line breaks.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// Line is [Printable] for text that must stay on one line, so that it cannot pass for another row of a table.
func Line(text string) string {
	return Printable(strings.ReplaceAll(text, "\n", " "))
}

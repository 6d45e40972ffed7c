// Package text owns the small pieces of English that every program's messages share: lists and counts.
package text

import (
	"fmt"
	"slices"
	"strings"
)

// MostListed bounds each list in a message, since an event holds 1,024 characters.
const MostListed = 3

// List joins the first few of some names with a conjunction: "a, b, c or 4 more".
func List(names []string, conjunction string) string {
	// A single name that is left over takes no more room than "1 more" would.
	if len(names) > MostListed+1 {
		rest := fmt.Sprintf("%d more", len(names)-MostListed)
		names = append(slices.Clone(names[:MostListed]), rest)
	}
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + " " + conjunction + " " + names[last]
}

// Count gives a number with its noun, whose plural must end in "s": "1 node", "3 nodes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

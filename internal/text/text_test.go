package text

import (
	"strings"
	"testing"
)

func TestAListNamesTheFirstFew(t *testing.T) {
	t.Parallel()
	for names, want := range map[string]string{
		"":          "",
		"a":         "a",
		"a b":       "a or b",
		"a b c d":   "a, b, c or d",
		"a b c d e": "a, b, c or 2 more",
	} {
		if got := List(strings.Fields(names), "or"); got != want {
			t.Errorf("List(%q) = %q, want %q", names, got, want)
		}
	}
}

func TestOnlyOneIsSingular(t *testing.T) {
	t.Parallel()
	for n, want := range []string{"0 nodes", "1 node", "2 nodes"} {
		if got := Count(n, "node"); got != want {
			t.Errorf("Count(%d) = %q, want %q", n, got, want)
		}
	}
}

package docs

import (
	"regexp"
	"strings"
	"testing"
)

func TestEveryRefusalAndWarningIsInTheReference(t *testing.T) {
	reference := read(t, repository, "docs/reference/events.md")
	reason := regexp.MustCompile(`Reason = "(\w+)"`)
	for _, source := range []string{"internal/model/refusal/refusal.go", "internal/scheduler/events/events.go"} {
		matches := reason.FindAllStringSubmatch(read(t, repository, source), -1)
		if len(matches) == 0 {
			t.Errorf("%s declares no reason", source)
		}
		for _, match := range matches {
			if !strings.Contains(reference, "`"+match[1]+"`") {
				t.Errorf("docs/reference/events.md has no row for %s, of %s", match[1], source)
			}
		}
	}
}

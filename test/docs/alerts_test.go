package docs

import (
	"io/fs"
	"regexp"
	"strings"
	"testing"
)

func TestEveryAlertHasAnAnswer(t *testing.T) {
	ruleFiles, err := fs.Glob(repository, "manifests/chart/files/*alerts.yaml")
	if err != nil || len(ruleFiles) == 0 {
		t.Fatalf("got the rule files %v and the error %v", ruleFiles, err)
	}
	runbook := read(t, repository, "docs/tasks/monitor.md")
	alert := regexp.MustCompile(`- alert: (\w+)`)
	for _, ruleFile := range ruleFiles {
		for _, match := range alert.FindAllStringSubmatch(read(t, repository, ruleFile), -1) {
			if !strings.Contains(runbook, "| `"+match[1]+"` |") {
				t.Errorf("docs/tasks/monitor.md has no row for the alert %s", match[1])
			}
		}
	}
}

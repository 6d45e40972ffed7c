package check

import (
	"testing"

	"berth.dev/berth/internal/cli/terminal"
	"berth.dev/berth/internal/fixture/golden"
)

func TestPrintedFindings(t *testing.T) {
	report := &Report{Findings: []Finding{
		{Check: "version", Status: Unknown, Message: "a file does not say"},
		{Check: "topology", Status: OK, Message: "3 zones, with no label missing"},
		{Check: "binding", Status: Warning, Message: "there is no storage class"},
		{Check: "schedulers", Status: Failed, Message: `scheduler "birth" does not seem to run`},
	}}
	for name, painter := range map[string]terminal.Painter{"plain": {}, "in colour": {Enabled: true}} {
		t.Run(name, func(t *testing.T) { golden.Compare(t, render(report, painter)) })
	}
}

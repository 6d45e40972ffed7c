package main

import (
	"io/fs"

	"go.yaml.in/yaml/v3"
)

// ruleFile is the part of a Prometheus rule file that the page shows.
type ruleFile struct {
	Groups []struct {
		Rules []alertRule
	}
}

type alertRule struct {
	Alert       string
	Expr        string
	For         string
	Labels      struct{ Severity string }
	Annotations struct{ Summary string }
}

func writeAlerts(out *page, repository fs.FS) error {
	names, err := fs.Glob(repository, "manifests/chart/files/*alerts.yaml")
	if err != nil {
		return err
	}
	var rows [][]string
	for _, name := range names {
		var file ruleFile
		if err := decodeFile(repository, name, yaml.Unmarshal, &file); err != nil {
			return err
		}
		for _, group := range file.Groups {
			for _, rule := range group.Rules {
				rows = append(rows, []string{code(rule.Alert), rule.Labels.Severity, rule.For, rule.Annotations.Summary, code(rule.Expr)})
			}
		}
	}
	out.heading(2, "Alerts")
	out.table([]string{"Alert", "Severity", "Fires after", "Summary", "Expression"}, rows)
	return nil
}

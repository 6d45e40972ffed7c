package app

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"

	"berth.dev/berth/internal/source/snapshot"
)

// printData prints a report as JSON or YAML.
func (o *options) printData(format string, report any) error {
	encoded, err := json.Marshal(report)
	if err != nil {
		return err
	}
	var printer printers.ResourcePrinter = &printers.JSONPrinter{}
	if format == "yaml" {
		printer = &printers.YAMLPrinter{}
	}
	return printer.PrintObj(&runtime.Unknown{Raw: encoded}, o.Out)
}

// printLine makes text that may come from a file fit for one line of a terminal.
func printLine(text string) string { return printable(strings.ReplaceAll(text, "\n", " ")) }

// printRows aligns rows as kubectl does. The cells of one column are painted, those without a colour too, so that all
// have the same width.
func (o *options) printRows(w io.Writer, rows [][]string, painted int, colours map[string]colour) {
	aligned := printers.GetNewTabWriter(w)
	for _, row := range rows {
		for i, cell := range row {
			if row[i] = printLine(cell); i == painted {
				c, ok := colours[cell]
				if !ok {
					c = plain
				}
				row[i] = o.paint(c, row[i])
			}
		}
		_, _ = fmt.Fprintln(aligned, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	_ = aligned.Flush() // The callers write to memory.
}

// warnOfMissing says on standard error what could not be read, with one line for each cause.
func (o *options) warnOfMissing(s *snapshot.Snapshot) {
	byCause := map[string][]string{}
	for _, resource := range slices.Sorted(maps.Keys(s.Missing)) {
		byCause[s.Missing[resource]] = append(byCause[s.Missing[resource]], resource)
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		_, _ = fmt.Fprintf(o.ErrOut, "Warning: the view is partial. %s: %s\n", strings.Join(byCause[cause], ", "), printLine(cause))
	}
}

// quantity gives "1 group" or "2 groups".
func quantity(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}

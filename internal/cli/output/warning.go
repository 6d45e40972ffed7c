package output

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"berth.dev/berth/internal/cli/terminal"
)

// Warn prints a warning on one line. One that cannot be written does not fail the command.
func Warn(errOut io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(errOut, "Warning:", terminal.Line(fmt.Sprintf(format, args...)))
}

// WarnOfMissing says what could not be read, with one line for each cause. missing has the cause for each resource.
func WarnOfMissing(errOut io.Writer, missing map[string]string) {
	byCause := map[string][]string{}
	for _, resource := range slices.Sorted(maps.Keys(missing)) {
		cause := missing[resource]
		byCause[cause] = append(byCause[cause], resource)
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		Warn(errOut, "the view is partial. %s: %s", strings.Join(byCause[cause], ", "), cause)
	}
}

package report

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// PlotFile is the name of the plot.
const PlotFile = "performance.svg"

const pageFile = "performance.md"

// WriteDocs puts each table between its markers on the page in dir, and the plot beside it. Where the run measured
// nothing, the page keeps what it has.
func (r *Results) WriteDocs(dir string) error {
	path := filepath.Join(dir, pageFile)
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return err
	}
	page, sections, drawn := string(data), r.sections(), len(r.plotted()) > 0
	if drawn {
		sections = append(sections, section{key: "plot", text: "![CPU per pod against nodes](" + PlotFile + ")\n"})
	}
	for _, s := range sections {
		if page, err = splice(page, s.key, s.text); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil || !drawn {
		return err
	}
	return os.WriteFile(filepath.Join(dir, PlotFile), []byte(r.Plot()), 0o600)
}

// splice replaces what stands between a pair of markers.
func splice(page, key, text string) (string, error) {
	begin, end := "<!-- begin "+key+" -->", "<!-- end "+key+" -->"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("no %s followed by %s", begin, end)
	}
	return before + begin + "\n\n" + text + "\n" + end + after, nil
}

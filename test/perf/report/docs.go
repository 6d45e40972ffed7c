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
	page := string(data)
	for _, section := range r.pageSections() {
		page, err = splice(page, section.key, section.text)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if err := os.WriteFile(path, []byte(page), 0o600); err != nil {
		return err
	}
	if len(r.plotted()) == 0 {
		return nil
	}
	return os.WriteFile(filepath.Join(dir, PlotFile), []byte(r.Plot()), 0o600)
}

// pageSections returns what the page shows. That is every measurement, but not how the run compares with the targets,
// which concerns only the person who runs it.
func (r *Results) pageSections() []section {
	sections := r.measurements()
	if len(r.plotted()) > 0 {
		sections = append(sections, section{key: "plot", text: "![CPU per pod against nodes](" + PlotFile + ")\n"})
	}
	if plan := r.planSeconds(); plan.median > 0 {
		text := fmt.Sprintf("Planning a new group of 300 members on %s nodes takes %s seconds.\n", whole(r.largest()), plan)
		sections = append(sections, section{key: "plan", text: text})
	}
	return sections
}

// splice replaces what stands between a pair of markers.
func splice(page, key, text string) (string, error) {
	begin := "<!-- begin " + key + " -->"
	end := "<!-- end " + key + " -->"
	before, rest, _ := strings.Cut(page, begin)
	_, after, found := strings.Cut(rest, end)
	if !found {
		return "", fmt.Errorf("no %s followed by %s", begin, end)
	}
	return before + begin + "\n\n" + text + "\n" + end + after, nil
}

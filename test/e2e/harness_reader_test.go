package e2e

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"berth.dev/berth/test/internal/admin"
	"berth.dev/berth/test/internal/runbook"
)

// names gives, for a name in a page's example, such as the node b1, the one to type in its place.
type names map[string]string

// reader follows the pages of docs/tasks, as a person would: it changes nothing in a command but the example's names.
// test/docs finds the calls of types and retypes, and checks them against the pages.
type reader struct {
	*site
	shell *admin.Shell
	names names
	// patience is how long one command may take.
	patience time.Duration
}

// reader returns one whose namespace shop, and whose context's namespace, is the site's.
func (s *site) reader(example names) *reader {
	s.t.Helper()
	shell, err := s.NewShell(s.ctx, s.t.TempDir(), s.namespace)
	s.must(err)
	r := &reader{site: s, shell: shell, names: names{"shop": s.namespace}, patience: patience}
	maps.Copy(r.names, example)
	return r
}

// rename puts the site's names in place of the example's, where those are whole words.
func (r *reader) rename(text string) string {
	longestFirst := slices.SortedFunc(maps.Keys(r.names), func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for i, name := range longestFirst {
		longestFirst[i] = regexp.QuoteMeta(name)
	}
	anyName := regexp.MustCompile(`\b(` + strings.Join(longestFirst, "|") + `)\b`)
	return anyName.ReplaceAllStringFunc(text, func(name string) string { return r.names[name] })
}

// types runs the command of a page that contains a fragment, and returns its output, which must have the phrases.
func (r *reader) types(page, fragment string, phrases ...string) string {
	r.t.Helper()
	command := r.find(page, fragment)
	output, err := r.try(command, phrases)
	r.must(err)
	r.t.Logf("$ %s\n%s", command, firstLines(output))
	return output
}

// retypes is types for a command that changes nothing. It runs that until the output has the phrases.
func (r *reader) retypes(page, fragment string, phrases ...string) (output string) {
	r.t.Helper()
	command := r.find(page, fragment)
	r.await(page+" holds", func() (err error) {
		output, err = r.try(command, phrases)
		return err
	})
	r.t.Logf("$ %s\n%s", command, firstLines(output))
	return output
}

func (r *reader) find(page, fragment string) string {
	r.t.Helper()
	book, err := runbook.Read(os.DirFS(repository), page)
	r.must(err)
	command, err := book.Find(fragment)
	r.must(err)
	return r.rename(command.Text)
}

func (r *reader) try(command string, phrases []string) (string, error) {
	ctx, cancel := context.WithTimeout(r.ctx, r.patience)
	defer cancel()
	output, status, err := r.shell.Run(ctx, command)
	if err != nil {
		return output, fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	// The plugin's status is 1 for a finding, and 2 for an error.
	isFinding := status == 1 && strings.Contains(command, "kubectl berth")
	if status != 0 && !isFinding {
		return output, fmt.Errorf("%s exited with %d:\n%s", command, status, output)
	}
	for _, phrase := range phrases {
		if phrase = r.rename(phrase); !runbook.Says(output, phrase) {
			return output, fmt.Errorf("%s does not say %q:\n%s", command, phrase, output)
		}
	}
	return output, nil
}

// write makes a file that a page takes its reader to have.
func (r *reader) write(name string, content []byte) {
	r.t.Helper()
	path := filepath.Join(r.shell.Dir, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o750))
	r.must(os.WriteFile(path, content, 0o600))
}

// firstLines keeps a log of a program out of the test's own.
func firstLines(output string) string {
	const most = 60
	lines := strings.SplitAfter(output, "\n")
	return strings.Join(lines[:min(len(lines), most)], "")
}

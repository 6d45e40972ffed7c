package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	repository = os.DirFS("../..")

	fencedBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation = regexp.MustCompile(`[^\p{L}\p{N} _-]`)
)

func read(t *testing.T, files fs.FS, name string) string {
	t.Helper()
	data, err := fs.ReadFile(files, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// pages lists the Markdown files, but for those in the folders that builds write.
func pages(t *testing.T, files fs.FS) []string {
	t.Helper()
	var names []string
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "bin", "dist"}, name) {
			return fs.SkipDir
		}
		if path.Ext(name) == ".md" {
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

// anchors returns the names that GitHub gives to a page's headings. A heading that repeats gets a number.
func anchors(markdown string) []string {
	var names []string
	seen := map[string]int{}
	for _, match := range heading.FindAllStringSubmatch(fencedBlock.ReplaceAllString(markdown, ""), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		name := strings.ReplaceAll(words, " ", "-")
		if seen[name] == 0 {
			names = append(names, name)
		} else {
			names = append(names, fmt.Sprintf("%s-%d", name, seen[name]))
		}
		seen[name]++
	}
	return names
}

// brokenLinks returns the relative links of a page that lead to no file, or to no heading.
func brokenLinks(t *testing.T, files fs.FS, page string) []string {
	t.Helper()
	prose := fencedBlock.ReplaceAllString(read(t, files, page), "")
	prose = inlineCode.ReplaceAllString(prose, "")

	var broken []string
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		target := match[1]
		if !strings.Contains(target, "://") && !resolves(t, files, page, target) {
			broken = append(broken, target)
		}
	}
	return broken
}

func resolves(t *testing.T, files fs.FS, page, target string) bool {
	t.Helper()
	relative, anchor, _ := strings.Cut(target, "#")
	name := page
	if relative != "" {
		name = path.Join(path.Dir(page), relative)
	}
	if _, err := fs.Stat(files, name); err != nil {
		return false
	}
	return anchor == "" || slices.Contains(anchors(read(t, files, name)), anchor)
}

func TestEveryLinkResolves(t *testing.T) {
	names := pages(t, repository)
	if !slices.Contains(names, "docs/README.md") {
		t.Fatalf("the pages found are %v, without the manual's index", names)
	}
	for _, page := range names {
		for _, target := range brokenLinks(t, repository, page) {
			t.Errorf("%s links to %s, which does not exist", page, target)
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	files := fstest.MapFS{
		"b.md": {Data: []byte("# 1. What `it` does\n## Twice\n## Twice\n```sh\n# Comment\n```\n")},
		"docs/a.md": {Data: []byte("# Top\n[x](#top) [x](../b.md#1-what-it-does) [x](../b.md#twice-1) [x](https://example.com) `[x](code)`\n" +
			"[x](b.md) [x](#bottom) [x](../b.md#comment)\n")},
	}
	want := []string{"b.md", "#bottom", "../b.md#comment"}
	if got := brokenLinks(t, files, "docs/a.md"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	index := read(t, repository, "docs/README.md")
	for _, page := range pages(t, repository) {
		relative, inManual := strings.CutPrefix(page, "docs/")
		if inManual && relative != "README.md" && !strings.Contains(index, "]("+relative+")") {
			t.Errorf("docs/README.md does not list %s", relative)
		}
	}
}

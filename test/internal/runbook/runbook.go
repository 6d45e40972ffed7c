// Package runbook owns the reading of commands out of the pages in docs/tasks. The end-to-end tests run what it reads, and
// package docs checks that they leave none out.
//
// A command is a line of an sh block, or a line after "$ " in a console block, with its continuation lines and its here-document.
package runbook

import (
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Dir is where the pages are in the repository.
const Dir = "docs/tasks"

// Command is one that a page tells its reader to type.
type Command struct {
	Text string
	// Shown is the output that the page shows for it, at every place where it has the command.
	Shown string
}

// Page is the commands of a page, each once, in order.
type Page struct {
	Name     string
	Commands []*Command
}

var (
	fence        = regexp.MustCompile("^( *)```(\\w*)$")
	hereDocument = regexp.MustCompile(`<<'?(\w+)'?`)
)

// Read reads a page, such as "upgrade.md", from the repository.
func Read(repository fs.FS, name string) (*Page, error) {
	markdown, err := fs.ReadFile(repository, path.Join(Dir, name))
	if err != nil {
		return nil, err
	}
	page := &Page{Name: name}
	var opening, block []string
	for line := range strings.SplitSeq(string(markdown), "\n") {
		found := fence.FindStringSubmatch(line)
		switch {
		case opening == nil:
			opening = found
		case found == nil:
			indent := opening[1]
			block = append(block, strings.TrimPrefix(line, indent))
		default:
			page.addBlock(opening[2], block)
			opening, block = nil, nil
		}
	}
	return page, nil
}

func (p *Page) addBlock(language string, lines []string) {
	prompt, isShell := map[string]string{"console": "$ ", "sh": "", "bash": "", "shell": ""}[language]
	if !isShell {
		return
	}
	var last *Command
	for len(lines) > 0 {
		line := lines[0]
		length := 1
		switch {
		case line == "" || strings.HasPrefix(line, "#"):
		case strings.HasPrefix(line, prompt):
			length = lengthOfCommand(lines)
			last = p.add(strings.TrimPrefix(strings.Join(lines[:length], "\n"), prompt))
		case last != nil:
			last.Shown += line + "\n"
		}
		lines = lines[length:]
	}
}

// lengthOfCommand returns how many of the lines belong to the command that begins on the first.
func lengthOfCommand(lines []string) int {
	length := 1
	for length < len(lines) && strings.HasSuffix(lines[length-1], `\`) {
		length++
	}
	if found := hereDocument.FindStringSubmatch(lines[length-1]); found != nil {
		length += slices.Index(lines[length:], found[1]) + 1
	}
	return length
}

func (p *Page) add(text string) *Command {
	for _, command := range p.Commands {
		if command.Text == text {
			return command
		}
	}
	command := &Command{Text: text}
	p.Commands = append(p.Commands, command)
	return command
}

// Find returns the command that is the fragment, or else the only one that contains it.
func (p *Page) Find(fragment string) (*Command, error) {
	var found []*Command
	for _, command := range p.Commands {
		if command.Text == fragment {
			return command, nil
		}
		if strings.Contains(command.Text, fragment) {
			found = append(found, command)
		}
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("%s has %d commands that contain %q, want one", p.Name, len(found), fragment)
	}
	return found[0], nil
}

// Says reports whether some output has a phrase, however its columns are spaced.
func Says(output, phrase string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	return strings.Contains(squeeze(output), squeeze(phrase))
}

package docs

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"testing"

	"berth.dev/berth/test/internal/runbook"
)

// notRun gives the reason why no end-to-end test runs a page's commands, or the one command that contains a fragment.
var notRun = []struct{ page, fragment, reason string }{
	{page: "install.md", reason: "it needs a container engine and a registry; the lab installs the chart with the same flags"},
	{page: "run-the-operator.md", fragment: "make image-postgres", reason: "the lab runs that target itself, and has no registry"},
	{page: "monitor.md", reason: "it is set-up and no runbook, and the lab has no Prometheus"},
	{page: "autoscalers.md", reason: "the lab has no autoscaler; make e2e-autoscaler runs check and explain beside Karpenter"},
	{page: "add-a-recogniser.md", reason: "it is about an operator of the reader's own, which the lab does not have"},
}

// step is a call of one of the end-to-end reader's methods.
type step struct {
	position       token.Position
	page, fragment string
	phrases        []string
}

// steps finds them in the source of the end-to-end tests. test/e2e/harness_reader_test.go has the methods.
func steps(t *testing.T) (found []step) {
	t.Helper()
	names, err := fs.Glob(repository, "test/e2e/*_test.go")
	if err != nil {
		t.Fatal(err)
	}
	positions := token.NewFileSet()
	for _, name := range names {
		file, err := parser.ParseFile(positions, name, read(t, repository, name), 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			call, isCall := node.(*ast.CallExpr)
			if !isCall || !isStep(call) {
				continue
			}
			position := positions.Position(call.Pos())
			arguments := literals(call.Args)
			if len(arguments) != len(call.Args) {
				t.Errorf("%s: write the page, the fragment and the phrases as literals, so that they can be checked", position)
				continue
			}
			found = append(found, step{position: position, page: arguments[0], fragment: arguments[1], phrases: arguments[2:]})
		}
	}
	return found
}

func isStep(call *ast.CallExpr) bool {
	method, isMethod := call.Fun.(*ast.SelectorExpr)
	return isMethod && slices.Contains([]string{"types", "retypes"}, method.Sel.Name)
}

func literals(arguments []ast.Expr) (values []string) {
	for _, argument := range arguments {
		literal, isLiteral := argument.(*ast.BasicLit)
		if !isLiteral {
			continue
		}
		if value, err := strconv.Unquote(literal.Value); err == nil {
			values = append(values, value)
		}
	}
	return values
}

func runbooks(t *testing.T) map[string]*runbook.Page {
	t.Helper()
	names, err := fs.Glob(repository, runbook.Dir+"/*.md")
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]*runbook.Page{}
	for _, name := range names {
		page, err := runbook.Read(repository, path.Base(name))
		if err != nil {
			t.Fatal(err)
		}
		byName[page.Name] = page
	}
	return byName
}

func TestEveryCommandOfARunbookIsRunEndToEnd(t *testing.T) {
	books := runbooks(t)
	find := func(where any, name, fragment string) *runbook.Command {
		if books[name] == nil {
			t.Fatalf("%s: there is no page %s", where, name)
		}
		command, err := books[name].Find(fragment)
		if err != nil {
			t.Fatalf("%s: %v", where, err)
		}
		return command
	}

	covered := map[*runbook.Command]bool{}
	for _, s := range steps(t) {
		command := find(s.position, s.page, s.fragment)
		covered[command] = true
		for _, phrase := range s.phrases {
			if command.Shown != "" && !runbook.Says(command.Shown, phrase) {
				t.Errorf("%s: the test expects %q, which %s does not show for %s", s.position, phrase, s.page, command.Text)
			}
		}
	}
	for _, excuse := range notRun {
		switch {
		case excuse.reason == "":
			t.Errorf("notRun gives no reason for %s", excuse.page)
		case excuse.fragment == "" && books[excuse.page] != nil:
			delete(books, excuse.page)
		default:
			covered[find("notRun", excuse.page, excuse.fragment)] = true
		}
	}
	for name, page := range books {
		for _, command := range page.Commands {
			if !covered[command] {
				t.Errorf("%s: no test in test/e2e runs this, and notRun gives no reason:\n%s", name, command.Text)
			}
		}
	}
}

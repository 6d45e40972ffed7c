package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var metricName = regexp.MustCompile(`^berth_[a-z0-9_]+$`)

type metric struct {
	name   string
	kind   string
	help   string
	labels []string
}

func writeMetrics(out *page, repository fs.FS) error {
	byProgram, err := readMetrics(repository)
	if err != nil {
		return err
	}
	out.heading(1, "Metrics and alerts")
	out.paragraph("The scheduler serves its metrics on `/metrics` beside kube-scheduler's own, and the other programs beside\n" +
		"controller-runtime's. Only the leading controller serves `berth_groups` and `berth_groups_by_health`, and only the leading\n" +
		"operator serves its own.\n" +
		"[Monitor Berth](../tasks/monitor.md) says how to collect them, and how to answer each alert.")
	for _, program := range slices.Sorted(maps.Keys(byProgram)) {
		metrics := byProgram[program]
		slices.SortFunc(metrics, func(a, b metric) int { return strings.Compare(a.name, b.name) })
		var rows [][]string
		for _, metric := range metrics {
			rows = append(rows, []string{code(metric.name), metric.kind, code(metric.labels...), metric.help})
		}
		out.heading(2, "Metrics of the "+program)
		out.table([]string{"Metric", "Type", "Labels", "Description"}, rows)
	}
	return writeAlerts(out, repository)
}

// readMetrics returns the metrics that the source defines, by their folder under internal. It reads the source, and not a
// registry, because some metrics are registered only by a running leader.
//
// No metric can be left out unnoticed: it is an error if a string looks like a metric's name and has no definition that
// this program understands.
func readMetrics(repository fs.FS) (map[string][]metric, error) {
	byProgram := map[string][]metric{}
	defined := map[string]bool{}
	mentionedIn := map[string]string{}
	err := eachGoFile(repository, "internal", func(path string, file *ast.File) error {
		program := strings.Split(path, "/")[1]
		for _, metric := range definitionsIn(file) {
			byProgram[program] = append(byProgram[program], metric)
			defined[metric.name] = true
		}
		for node := range ast.Preorder(file) {
			if name := stringValue(node); metricName.MatchString(name) {
				mentionedIn[name] = path
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for name, path := range mentionedIn {
		if !defined[name] {
			return nil, fmt.Errorf("%s: cannot read the definition of %s; write its name and its help as literals", path, name)
		}
	}
	return byProgram, nil
}

// definitionsIn finds the calls that define metrics. They have one of two forms:
//
//	NewCounterVec(CounterOpts{Name: "berth_x", Help: "..."}, []string{"label"})
//	gauge("berth_x", "...", "label")
//
// In the first form, the options may be assigned to a variable before the call.
func definitionsIn(file *ast.File) []metric {
	var metrics []metric
	variables := map[string]ast.Expr{}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			if variable, ok := node.Lhs[0].(*ast.Ident); ok {
				variables[variable.Name] = node.Rhs[0]
			}
		case *ast.CallExpr:
			found := definition(node.Args, variables)
			if metricName.MatchString(found.name) && found.help != "" {
				metrics = append(metrics, found)
			}
		}
	}
	return metrics
}

// definition reads a call's arguments as if they defined a metric. For any other call, the result has no metric's name.
func definition(arguments []ast.Expr, variables map[string]ast.Expr) metric {
	if len(arguments) == 0 {
		return metric{}
	}
	first := arguments[0]
	if variable, ok := first.(*ast.Ident); ok {
		first = variables[variable.Name]
	}
	if pointer, ok := first.(*ast.UnaryExpr); ok {
		first = pointer.X
	}
	if options, ok := first.(*ast.CompositeLit); ok {
		found := fromOptions(options)
		found.labels = stringValues(arguments[1:])
		return found
	}
	if len(arguments) == 1 {
		return metric{}
	}
	kind := "gauge"
	if strings.HasSuffix(stringValue(first), "_total") {
		kind = "counter"
	}
	return metric{
		name:   stringValue(first),
		kind:   kind,
		help:   stringValue(arguments[1]),
		labels: stringValues(arguments[2:]),
	}
}

func fromOptions(options *ast.CompositeLit) metric {
	typeName, ok := options.Type.(*ast.SelectorExpr)
	if !ok {
		return metric{}
	}
	fields := map[string]string{}
	for _, element := range options.Elts {
		if field, ok := element.(*ast.KeyValueExpr); ok {
			fields[fmt.Sprint(field.Key)] = stringValue(field.Value)
		}
	}
	return metric{
		name: fields["Name"],
		kind: strings.ToLower(strings.TrimSuffix(typeName.Sel.Name, "Opts")),
		help: fields["Help"],
	}
}

// stringValues returns the string literals among some expressions, including those in a slice literal.
func stringValues(expressions []ast.Expr) []string {
	var values []string
	for _, expression := range expressions {
		if slice, ok := expression.(*ast.CompositeLit); ok {
			values = append(values, stringValues(slice.Elts)...)
		} else if value := stringValue(expression); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// stringValue evaluates a string literal or a sum of them. Any other node gives the empty string.
func stringValue(node ast.Node) string {
	switch node := node.(type) {
	case *ast.BasicLit:
		value, _ := strconv.Unquote(node.Value) // A number is not quoted, and gives the empty string.
		return value
	case *ast.BinaryExpr:
		if node.Op == token.ADD {
			return stringValue(node.X) + stringValue(node.Y)
		}
	}
	return ""
}

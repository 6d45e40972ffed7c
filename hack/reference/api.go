package main

import (
	"fmt"
	"go/ast"
	"io/fs"
	"path"
	"reflect"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	config "berth.dev/berth/pkg/apis/config/v1"
	status "berth.dev/berth/pkg/apis/status/v1alpha1"
)

const (
	module     = "berth.dev/berth"
	enumMarker = "+kubebuilder:validation:Enum="
	inPlugin   = "It goes under `pluginConfig` in [the scheduler's configuration](configuration.md)."
)

// kinds are the types that a user reads or writes whole.
var kinds = []struct {
	goType reflect.Type
	where  string
}{
	{goType: reflect.TypeFor[berth.PlacementPolicy](), where: "Its `apiVersion` is " + code(berth.GroupVersion.String()) + "."},
	{goType: reflect.TypeFor[berth.MemberMove](), where: "Its `apiVersion` is " + code(berth.GroupVersion.String()) + "."},
	{goType: reflect.TypeFor[berth.ServiceScaffold](), where: "Its `apiVersion` is " + code(berth.GroupVersion.String()) + "."},
	{goType: reflect.TypeFor[berth.PostgresCluster](), where: "Its `apiVersion` is " + code(berth.GroupVersion.String()) + "."},
	{goType: reflect.TypeFor[berth.Certificate](), where: "Its `apiVersion` is " + code(berth.GroupVersion.String()) + "."},
	{goType: reflect.TypeFor[status.ReplicaGroup](), where: "Its `apiVersion` is " + code(status.GroupVersion.String()) + "."},
	{goType: reflect.TypeFor[config.BerthPlacementArgs](), where: inPlugin},
	{goType: reflect.TypeFor[config.BerthVolumesArgs](), where: inPlugin},
	{goType: reflect.TypeFor[config.BerthPreemptionArgs](), where: inPlugin},
}

func writeAPI(out *page, repository fs.FS) error {
	docs, err := readComments(repository)
	if err != nil {
		return err
	}
	out.heading(1, "API")
	out.paragraph("[The glossary](../concepts/glossary.md) defines the terms that these descriptions use.")
	for _, kind := range kinds {
		out.heading(2, kind.goType.Name())
		out.paragraph(prose(docs.ofType(kind.goType)))
		out.paragraph(kind.where)
		out.table([]string{"Field", "Type", "Description"}, docs.fieldRows(kind.goType, ""))
	}
	return nil
}

// comments holds the doc comments of Berth's API types, which reflection cannot see. A key is "importpath.Type" or
// "importpath.Type.Field".
type comments map[string]string

func readComments(repository fs.FS) (comments, error) {
	docs := comments{}
	err := eachGoFile(repository, "pkg/apis", func(filePath string, file *ast.File) error {
		importPath := path.Join(module, path.Dir(filePath))
		for _, declaration := range file.Decls {
			if general, ok := declaration.(*ast.GenDecl); ok {
				docs.addTypes(importPath, general)
			}
		}
		return nil
	})
	return docs, err
}

func (c comments) addTypes(importPath string, declaration *ast.GenDecl) {
	for _, spec := range declaration.Specs {
		typeSpec, ok := spec.(*ast.TypeSpec)
		if !ok {
			continue
		}
		key := importPath + "." + typeSpec.Name.Name
		c[key] = declaration.Doc.Text()
		structure, ok := typeSpec.Type.(*ast.StructType)
		if !ok {
			continue
		}
		for _, field := range structure.Fields.List {
			for _, name := range field.Names {
				c[key+"."+name.Name] = field.Doc.Text()
			}
		}
	}
}

func (c comments) ofType(goType reflect.Type) string {
	return c[goType.PkgPath()+"."+goType.Name()]
}

// fieldRows lists a struct's fields by their JSON paths, each followed by its own fields. It does not enter the types of
// Kubernetes, which have a reference of their own.
func (c comments) fieldRows(structure reflect.Type, prefix string) [][]string {
	if structure.Kind() != reflect.Struct || !strings.HasPrefix(structure.PkgPath(), module) {
		return nil
	}
	var rows [][]string
	for field := range structure.Fields() {
		if field.Anonymous {
			rows = append(rows, c.fieldRows(field.Type, prefix)...)
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		description := prose(c[structure.PkgPath()+"."+structure.Name()+"."+field.Name])
		rows = append(rows, []string{code(prefix + name), c.typeName(field.Type), withJSONName(description, field.Name, name)})

		inner := field.Type
		if inner.Kind() == reflect.Slice {
			name += "[]"
		}
		if inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		rows = append(rows, c.fieldRows(inner, prefix+name+".")...)
	}
	return rows
}

// typeName names a type as someone who writes YAML knows it.
func (c comments) typeName(goType reflect.Type) string {
	if _, marked, found := strings.Cut(c.ofType(goType), enumMarker); found {
		values, _, _ := strings.Cut(marked, "\n")
		return code(strings.Split(values, ";")...)
	}
	if goType == reflect.TypeFor[metav1.Duration]() {
		return "duration"
	}
	if goType == reflect.TypeFor[berth.ParameterValue]() {
		return "integer or string"
	}
	if goType == reflect.TypeFor[berth.Amount]() {
		return "quantity"
	}
	switch goType.Kind() {
	case reflect.Pointer:
		return c.typeName(goType.Elem())
	case reflect.Slice:
		return "list of " + c.typeName(goType.Elem())
	case reflect.Map:
		return "map of " + c.typeName(goType.Elem())
	case reflect.Struct:
		if strings.HasPrefix(goType.PkgPath(), module) {
			return "object"
		}
		return goType.Name()
	case reflect.Bool:
		return "boolean"
	case reflect.Int32, reflect.Int64:
		return "integer"
	default:
		return goType.Kind().String()
	}
}

// prose returns a comment without the markers for code generators.
func prose(comment string) string {
	var text strings.Builder
	for line := range strings.Lines(comment) {
		if !strings.HasPrefix(line, "+") {
			text.WriteString(line)
		}
	}
	return text.String()
}

// withJSONName writes the field's name, with which a comment starts, as it appears in YAML.
func withJSONName(description, goName, jsonName string) string {
	first, rest, _ := strings.Cut(description, " ")
	if first != goName && first != jsonName {
		return description
	}
	return fmt.Sprintf("`%s` %s", jsonName, rest)
}

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// schema is the part of a JSON schema that says what type a value has.
type schema struct {
	Ref         string            `json:"$ref"`
	Type        typeName          `json:"type"`
	Enum        []string          `json:"enum"`
	Properties  map[string]schema `json:"properties"`
	Definitions map[string]schema `json:"definitions"`
}

// typeName is a value's type, besides null.
type typeName string

// UnmarshalJSON takes a name, or the first of a list.
func (t *typeName) UnmarshalJSON(data []byte) error {
	var names []string
	if json.Unmarshal(data, &names) == nil && len(names) > 0 {
		*t = typeName(names[0])
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}

func writeChart(out *page, repository fs.FS) error {
	var values yaml.Node
	if err := decodeFile(repository, "manifests/chart/values.yaml", yaml.Unmarshal, &values); err != nil {
		return err
	}
	var root schema
	if err := decodeFile(repository, "manifests/chart/values.schema.json", json.Unmarshal, &root); err != nil {
		return err
	}
	rows, err := valueRows(values.Content[0], root, root.Definitions, "")
	if err != nil {
		return err
	}
	out.heading(1, "Chart values")
	out.paragraph("These are the values of the chart in `manifests/chart`. See [Install Berth](../tasks/install.md).")
	out.paragraph("Any value may be `null`, which stands for its default. But it turns a boolean off, and removes `priorityClassName`, " +
		"and all or part of `resources`, `nodeSelector` and `labels`.")
	out.table([]string{"Value", "Type", "Default", "Description"}, rows)
	return nil
}

func decodeFile(repository fs.FS, name string, unmarshal func([]byte, any) error, into any) error {
	data, err := fs.ReadFile(repository, name)
	if err != nil {
		return err
	}
	if err := unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// valueRows lists the values in a mapping. A section, such as "image", has no row: its values do. A mapping with keys of
// the user's choice, such as "nodeSelector", is one value.
func valueRows(mapping *yaml.Node, parent schema, definitions map[string]schema, prefix string) ([][]string, error) {
	var rows [][]string
	for entry := range slices.Chunk(mapping.Content, 2) {
		key := entry[0]
		value := entry[1]
		name := prefix + key.Value
		property := parent.Properties[key.Value]
		if property.Ref != "" {
			property = definitions[path.Base(property.Ref)]
		}

		isSection := len(property.Properties) > 0 && len(value.Content) > 0
		if isSection {
			inner, err := valueRows(value, property, definitions, name+".")
			if err != nil {
				return nil, err
			}
			rows = append(rows, inner...)
			continue
		}

		if key.HeadComment == "" {
			return nil, fmt.Errorf("the value %s has no comment above it in values.yaml", name)
		}
		value.Style |= yaml.FlowStyle
		defaultValue, err := yaml.Marshal(value)
		if err != nil {
			return nil, err
		}
		choices := slices.DeleteFunc(slices.Clone(property.Enum), func(choice string) bool { return choice == "" }) // That is null.
		rows = append(rows, []string{
			code(name),
			cmp.Or(code(choices...), string(property.Type)),
			code(strings.TrimSpace(string(defaultValue))),
			strings.ReplaceAll("\n"+key.HeadComment, "\n#", " "),
		})
	}
	return rows, nil
}

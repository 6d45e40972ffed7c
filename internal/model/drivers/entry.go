package drivers

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"
)

// entry describes one driver in builtin.yaml.
type entry struct {
	Name string `json:"name"`
	// Provisioner matches the provisioner of its classes.
	Provisioner pattern `json:"provisioner"`
	// Prefixes may stand before the name of any parameter. Names are compared in lower case.
	Prefixes []string `json:"prefixes"`
	// RoundUp is in ascending order. The last step that a size is above applies to it.
	RoundUp        []rounding `json:"roundUp"`
	ClonesAtSource bool       `json:"clonesAtSource"`
	InDirectories  bool       `json:"inDirectories"`

	traits `json:",inline"`
	// Variants are applied in order, so a later one overrides an earlier one.
	Variants []variant `json:"variants"`
}

// traits are what can differ between the classes of one driver. One that is not set is left as it was.
type traits struct {
	Capacity Capacity  `json:"capacity"`
	Volumes  Place     `json:"volumes"`
	Pool     *poolRule `json:"pool"`
}

// variant gives other traits to the classes whose parameters all match. A parameter that is not set is matched as "".
type variant struct {
	When   map[string]pattern `json:"when"`
	traits `json:",inline"`
}

// poolRule names a pool by the values of some parameters. With none, all the classes of the provisioner share one pool.
type poolRule struct {
	Parameters []string `json:"parameters"`
	// Keep, if it matches a value, leaves only its first group of that.
	Keep *pattern `json:"keep"`
}

// rounding rounds the sizes above one size up to a multiple of another.
type rounding struct {
	Above resource.Quantity `json:"above"`
	To    resource.Quantity `json:"to"`
}

// pattern is a regular expression that must match a whole value.
type pattern struct{ *regexp.Regexp }

// UnmarshalJSON implements json.Unmarshaler.
func (p *pattern) UnmarshalJSON(data []byte) (err error) {
	var source string
	if err := json.Unmarshal(data, &source); err != nil {
		return err
	}
	p.Regexp, err = regexp.Compile("^(?s:" + source + ")$")
	return err
}

//go:embed builtin.yaml
var builtinYAML []byte

var builtin = sync.OnceValue(func() []entry {
	var entries []entry
	if err := yaml.UnmarshalStrict(builtinYAML, &entries); err != nil {
		panic("reading the built-in drivers: " + err.Error()) // The file is compiled in, and every test reads it.
	}
	return entries
})

// entryFor returns the entry of a provisioner, or nil.
func entryFor(provisioner string) *entry {
	entries := builtin()
	for i := range entries {
		if entries[i].Provisioner.MatchString(provisioner) {
			return &entries[i]
		}
	}
	return nil
}

func (e *entry) applyTo(r *Reading, class *storagev1.StorageClass) {
	r.Driver = e.Name
	r.ClonesAtSource = e.ClonesAtSource
	r.InDirectories = e.InDirectories
	r.rounding = e.RoundUp

	parameters := e.parametersOf(class)
	e.traits.applyTo(r, class.Provisioner, parameters)
	for _, v := range e.Variants {
		if v.matches(parameters) {
			v.applyTo(r, class.Provisioner, parameters)
		}
	}
}

// parametersOf returns a class's parameters under the names that builtin.yaml uses.
func (e *entry) parametersOf(class *storagev1.StorageClass) map[string]string {
	parameters := map[string]string{}
	// Two names can come to the same, and the result must not be left to the order of a map.
	for _, key := range slices.Sorted(maps.Keys(class.Parameters)) {
		name := strings.ToLower(key)
		for _, prefix := range e.Prefixes {
			name = strings.TrimPrefix(name, prefix)
		}
		parameters[name] = class.Parameters[key]
	}
	return parameters
}

func (v *variant) matches(parameters map[string]string) bool {
	for name, wanted := range v.When {
		if !wanted.MatchString(parameters[name]) {
			return false
		}
	}
	return true
}

func (t *traits) applyTo(r *Reading, provisioner string, parameters map[string]string) {
	r.Capacity = cmp.Or(t.Capacity, r.Capacity)
	r.Volumes = cmp.Or(t.Volumes, r.Volumes)
	if t.Pool != nil {
		r.Pool = t.Pool.name(provisioner, parameters)
		r.Bare = ""
	}
}

// name returns the provisioner and the values that are set, with a slash between them.
func (rule *poolRule) name(provisioner string, parameters map[string]string) string {
	parts := []string{provisioner}
	for _, name := range rule.Parameters {
		if value := rule.kept(parameters[name]); value != "" {
			parts = append(parts, value)
		}
	}
	return strings.Join(parts, "/")
}

func (rule *poolRule) kept(value string) string {
	if rule.Keep == nil {
		return value
	}
	if groups := rule.Keep.FindStringSubmatch(value); groups != nil {
		return groups[1]
	}
	return value
}

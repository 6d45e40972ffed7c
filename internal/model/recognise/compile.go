// Package recognise tells from an operator's labels which database and member a pod or a claim belongs to. What it
// knows of each operator is data: builtin.yaml, and the scheduler's configuration.
package recognise

import (
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/google/cel-go/cel"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/policy"
	"berth.dev/berth/internal/model/survival"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

//go:embed builtin.yaml
var builtin []byte

// resourceName matches plural.version.group. The core group has no name, so Secrets cannot be asked for.
var resourceName = regexp.MustCompile(`^([a-z][a-z0-9-]*)\.(v\d[a-z0-9]*)\.([a-z0-9][a-z0-9.-]*)$`)

// Recogniser is a compiled declaration.
type Recogniser struct {
	berthconfig.Recogniser
	// Resource is what Size reads, if anything.
	Resource schema.GroupVersionResource

	pods, claims labels.Selector
	groups       [][]labels.Selector
	claimName    *regexp.Regexp
	// Either of members and needed may be nil.
	members, needed cel.Program
}

// Set is a list of recognisers, in the order in which they are tried.
type Set []*Recogniser

// New compiles the given declarations, followed by the built-in ones that they do not replace.
func New(path *field.Path, custom []berthconfig.Recogniser) (Set, error) {
	var declared []berthconfig.Recogniser
	if err := yaml.UnmarshalStrict(builtin, &declared); err != nil {
		return nil, fmt.Errorf("reading the built-in recognisers: %w", err)
	}
	var set Set
	var errs field.ErrorList
	all := slices.Concat(custom, declared)
	for i, declaration := range all {
		named := func(other berthconfig.Recogniser) bool { return other.Name == declaration.Name }
		switch replaced := slices.ContainsFunc(all[:i], named); {
		case replaced && i < len(custom):
			errs = append(errs, field.Duplicate(path.Index(i).Child("name"), declaration.Name))
		case declaration.Disabled && !slices.ContainsFunc(declared, named):
			errs = append(errs, field.Invalid(path.Index(i).Child("name"), declaration.Name,
				"no built-in recogniser has this name, so none can be disabled"))
		case !replaced && !declaration.Disabled:
			c := compiler{}
			set = append(set, c.recogniser(path.Index(i), declaration))
			errs = append(errs, c.errs...)
		}
	}
	return set, errs.ToAggregate()
}

type compiler struct{ errs field.ErrorList }

func (c *compiler) recogniser(path *field.Path, d berthconfig.Recogniser) *Recogniser {
	r := &Recogniser{Recogniser: d, pods: c.selector(path.Child("selector"), d.Selector), claims: labels.Nothing()}
	for _, problem := range validation.IsDNS1123Label(d.Name) {
		c.errs = append(c.errs, field.Invalid(path.Child("name"), d.Name, problem))
	}
	if len(d.GroupLabels) == 0 {
		c.errs = append(c.errs, field.Required(path.Child("groupLabels"), "name the labels that identify one database"))
	}
	c.labelKeys(path.Child("groupLabels"), d.GroupLabels)
	c.labelKeys(path.Child("memberLabels"), d.MemberLabels)
	c.labelKeys(path.Child("bootstrapLabels"), d.BootstrapLabels)
	c.errs = append(c.errs, policy.ValidateLevels(path.Child("levels"), d.Levels)...)
	c.groups(path.Child("groups"), r)
	if d.Claims != nil {
		c.claims(path.Child("claims"), r)
	}
	if d.Size != nil {
		c.size(path.Child("size"), r)
	}
	return r
}

func (c *compiler) groups(path *field.Path, r *Recogniser) {
	if len(r.Groups) == 0 {
		c.errs = append(c.errs, field.Required(path, "declare at least one group, with its quorum"))
	} else if len(r.Groups) > survival.MaxGroups {
		c.errs = append(c.errs, field.TooMany(path, len(r.Groups), survival.MaxGroups))
	}
	for i, group := range r.Groups {
		if group.Name == "" {
			c.errs = append(c.errs, field.Required(path.Index(i).Child("name"), "name the group's members"))
		} else if slices.ContainsFunc(r.Groups[:i], func(g berthconfig.RecognisedGroup) bool { return g.Name == group.Name }) {
			c.errs = append(c.errs, field.Duplicate(path.Index(i).Child("name"), group.Name))
		}
		c.errs = append(c.errs, policy.ValidateQuorum(path.Index(i).Child("quorum"), group.Quorum)...)
		var selectors []labels.Selector
		for j, text := range group.Selectors {
			selectors = append(selectors, c.selector(path.Index(i).Child("selectors").Index(j), text))
		}
		r.groups = append(r.groups, selectors)
	}
}

func (c *compiler) claims(path *field.Path, r *Recogniser) {
	r.claims = c.selector(path.Child("selector"), r.Claims.Selector)
	if r.Claims.PoolLabel != "" {
		c.errs = append(c.errs, metavalidation.ValidateLabelName(r.Claims.PoolLabel, path.Child("poolLabel"))...)
	}
	c.labelKeys(path.Child("unfilledAnnotations"), slices.Sorted(maps.Keys(r.Claims.UnfilledAnnotations)))
	path, pattern := path.Child("namePattern"), r.Claims.NamePattern
	var err error
	if pattern == "" {
		if len(r.MemberLabels) == 0 {
			c.errs = append(c.errs, field.Required(path, "without memberLabels, only its name can give a claim's member"))
		}
	} else if r.claimName, err = regexp.Compile(pattern); err != nil {
		c.errs = append(c.errs, field.Invalid(path, pattern, err.Error()))
	} else if r.claimName.NumSubexp() != 1 {
		c.errs = append(c.errs, field.Invalid(path, pattern, "must have one group, which captures the member"))
	}
}

func (c *compiler) size(path *field.Path, r *Recogniser) {
	if parts := resourceName.FindStringSubmatch(r.Size.Resource); parts != nil {
		r.Resource = schema.GroupVersionResource{Resource: parts[1], Version: parts[2], Group: parts[3]}
	} else {
		c.errs = append(c.errs, field.Invalid(path.Child("resource"), r.Size.Resource,
			"must be plural.version.group, such as clusters.v1.postgresql.cnpg.io"))
	}
	if r.Size.Members != "" || r.Size.Needed == "" {
		r.members = c.expression(path.Child("members"), r.Size.Members)
	}
	if r.Size.Needed != "" {
		r.needed = c.expression(path.Child("needed"), r.Size.Needed)
	}
}

func (c *compiler) expression(path *field.Path, text string) cel.Program {
	program, err := compileCounts(text)
	if err != nil {
		c.errs = append(c.errs, field.Invalid(path, text, err.Error()))
	}
	return program
}

func (c *compiler) labelKeys(path *field.Path, keys []string) {
	for i, key := range keys {
		c.errs = append(c.errs, metavalidation.ValidateLabelName(key, path.Index(i))...)
	}
}

func (c *compiler) selector(path *field.Path, text string) labels.Selector {
	selector, err := labels.Parse(text)
	if err != nil {
		c.errs = append(c.errs, field.Invalid(path, text, err.Error()))
	} else if selector.Empty() {
		c.errs = append(c.errs, field.Required(path, "give a label selector, such as app=db"))
	}
	return selector
}

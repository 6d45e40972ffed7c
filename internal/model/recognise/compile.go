package recognise

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/model/policy"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// New compiles the given declarations, followed by the built-in ones that they do not replace or disable. path is where
// the declarations are in their file, for errors.
func New(path *field.Path, custom []berthconfig.Recogniser) (Set, error) {
	builtin, err := builtinDeclarations()
	if err != nil {
		return nil, err
	}

	var set Set
	var c compiler
	taken := sets.New[string]()
	for i, declaration := range custom {
		namePath := path.Index(i).Child("name")
		isBuiltin := slices.ContainsFunc(builtin, func(other berthconfig.Recogniser) bool { return other.Name == declaration.Name })
		switch {
		case taken.Has(declaration.Name):
			c.report(field.Duplicate(namePath, declaration.Name))
		case declaration.Disabled && !isBuiltin:
			c.report(field.Invalid(namePath, declaration.Name, "no built-in recogniser has this name, so none can be disabled"))
		case !declaration.Disabled:
			set = append(set, c.recogniser(path.Index(i), declaration))
		}
		taken.Insert(declaration.Name)
	}
	// Only kubectl berth needs the built-in plans, and a test compiles them all.
	c.deferPlans = true
	for i, declaration := range builtin {
		if !taken.Has(declaration.Name) {
			set = append(set, c.recogniser(field.NewPath("builtin").Index(i), declaration))
		}
	}
	return set, c.errs.ToAggregate()
}

// compiler validates declarations as it compiles them. It goes on after an error, so that a user sees all of them.
type compiler struct {
	errs field.ErrorList
	// deferPlans leaves the expressions of a plan to be compiled when they are first used.
	deferPlans bool
}

func (c *compiler) report(errs ...*field.Error) { c.errs = append(c.errs, errs...) }

func (c *compiler) recogniser(path *field.Path, declaration berthconfig.Recogniser) *Recogniser {
	r := &Recogniser{
		Recogniser: declaration,
		pods:       c.selector(path.Child("selector"), declaration.Selector),
		claims:     labels.Nothing(),
	}
	for _, problem := range validation.IsDNS1123Label(r.Name) {
		c.report(field.Invalid(path.Child("name"), r.Name, problem))
	}
	if len(r.GroupLabels) == 0 {
		c.report(field.Required(path.Child("groupLabels"), "name the labels that identify one database"))
	}
	c.labelKeys(path.Child("groupLabels"), r.GroupLabels)
	c.labelKeys(path.Child("memberLabels"), r.MemberLabels)
	if r.PrimarySelector != "" {
		r.primary = c.selector(path.Child("primarySelector"), r.PrimarySelector)
	}
	c.names(path, r)
	c.report(policy.ValidateLevels(path.Child("levels"), r.Levels)...)
	r.groups = c.groups(path.Child("groups"), r.Groups)
	r.votesTakenFrom = c.votes(path.Child("groups"), r)
	c.shape(path, r)
	if r.ShardPerMemberOf != "" {
		c.shardPerMember(path.Child("shardPerMemberOf"), r)
	}
	if r.Claims != nil {
		c.claims(path.Child("claims"), r)
	}
	if r.Size != nil {
		c.size(path.Child("size"), r)
	}
	if r.Moves != nil {
		r.moves = c.moves(path.Child("moves"), r)
	}
	if r.Plan != nil {
		r.plan = c.plan(path.Child("plan"), r.Plan)
	}
	return r
}

// names fills in the part of r that cuts databases and members out of longer names.
func (c *compiler) names(path *field.Path, r *Recogniser) {
	for i, suffix := range r.NameSuffixes {
		endsAValue := suffix != "" && len(validation.IsValidLabelValue("a"+suffix)) == 0
		if !endsAValue {
			c.report(field.Invalid(path.Child("nameSuffixes").Index(i), suffix, "must be the end of a label's value, such as -leader"))
		}
	}
	if r.PodNamePattern == "" {
		return
	}
	r.podName = c.namePattern(path.Child("podNamePattern"), r.PodNamePattern)
	if len(r.MemberLabels) > 0 {
		c.report(field.Forbidden(path.Child("podNamePattern"), "cannot be set together with memberLabels"))
	}
}

func (c *compiler) shardPerMember(path *field.Path, r *Recogniser) {
	isNamed := func(group berthconfig.RecognisedGroup) bool { return group.Name == r.ShardPerMemberOf }
	if !slices.ContainsFunc(r.Groups, isNamed) {
		c.report(field.Invalid(path, r.ShardPerMemberOf, "must be the name of one of groups"))
	}
	if r.Shards != nil || r.ShardOf != "" || r.Copies != nil {
		c.report(field.Forbidden(path, "cannot be set together with shards, shardOf or copies"))
	}
}

// groups returns the selectors of each group.
func (c *compiler) groups(path *field.Path, groups []berthconfig.RecognisedGroup) [][]labels.Selector {
	if len(groups) == 0 {
		c.report(field.Required(path, "declare at least one group, with its quorum"))
	}
	if len(groups) > MaxGroups {
		c.report(field.TooMany(path, len(groups), MaxGroups))
	}
	selectors := make([][]labels.Selector, len(groups))
	names := sets.New[string]()
	for i, group := range groups {
		groupPath := path.Index(i)
		if group.Name == "" {
			c.report(field.Required(groupPath.Child("name"), "name the group's members"))
		} else if names.Has(group.Name) {
			c.report(field.Duplicate(groupPath.Child("name"), group.Name))
		}
		names.Insert(group.Name)
		c.report(policy.ValidateQuorum(groupPath.Child("quorum"), group.Quorum)...)
		for j, text := range group.Selectors {
			selectors[i] = append(selectors[i], c.selector(groupPath.Child("selectors").Index(j), text))
		}
	}
	return selectors
}

// claims fills in the part of r that finds claims.
func (c *compiler) claims(path *field.Path, r *Recogniser) {
	r.claims = c.selector(path.Child("selector"), r.Claims.Selector)
	if r.Claims.MemberLabel != "" {
		c.report(metavalidation.ValidateLabelName(r.Claims.MemberLabel, path.Child("memberLabel"))...)
	}
	if r.Claims.PoolLabel != "" {
		c.report(metavalidation.ValidateLabelName(r.Claims.PoolLabel, path.Child("poolLabel"))...)
	}
	c.labelKeys(path.Child("unfilledAnnotations"), slices.Sorted(maps.Keys(r.Claims.UnfilledAnnotations)))
	if r.Claims.NamePattern != "" {
		r.claimName = c.namePattern(path.Child("namePattern"), r.Claims.NamePattern)
	} else if len(r.MemberLabels) == 0 && r.Claims.MemberLabel == "" {
		c.report(field.Required(path.Child("namePattern"), "without memberLabels or memberLabel, only its name can give a claim's member"))
	}
}

func (c *compiler) namePattern(path *field.Path, text string) *regexp.Regexp {
	pattern, err := regexp.Compile(text)
	if err != nil {
		c.report(field.Invalid(path, text, err.Error()))
	} else if pattern.NumSubexp() != 1 {
		c.report(field.Invalid(path, text, "must have one group, which captures the member"))
	}
	return pattern
}

// size fills in the part of r that reads the operator's resource.
func (c *compiler) size(path *field.Path, r *Recogniser) {
	r.Resource = c.resource(path.Child("resource"), r.Size.Resource)
	if r.Size.Kind != "" {
		c.kind(path.Child("kind"), r.Size.Kind)
	}
	// With neither expression, it is members that is reported as invalid.
	onlyNeeded := r.Size.Members == "" && r.Size.Needed != ""
	if !onlyNeeded {
		r.members = c.expression(path.Child("members"), entriesLanguage, r.Size.Members)
	}
	if r.Size.Needed != "" {
		r.needed = c.expression(path.Child("needed"), entriesLanguage, r.Size.Needed)
	}
}

// resourceName matches plural.version.group. The core group has no name, so Secrets cannot be asked for.
var resourceName = regexp.MustCompile(`^([a-z][a-z0-9-]*)\.(v\d[a-z0-9]*)\.([a-z0-9][a-z0-9.-]*)$`)

func (c *compiler) resource(path *field.Path, text string) schema.GroupVersionResource {
	parts := resourceName.FindStringSubmatch(text)
	if parts == nil {
		c.report(field.Invalid(path, text, "must be plural.version.group, such as clusters.v1.postgresql.cnpg.io"))
		return schema.GroupVersionResource{}
	}
	return schema.GroupVersionResource{Resource: parts[1], Version: parts[2], Group: parts[3]}
}

// kind holds a kind to the API server's rule for that of a CRD.
func (c *compiler) kind(path *field.Path, kind string) {
	if problems := validation.IsDNS1035Label(strings.ToLower(kind)); len(problems) > 0 {
		c.report(field.Invalid(path, kind, "must be the kind alone, such as Cluster"))
	}
}

func (c *compiler) expression(path *field.Path, l language, text string) cel.Program {
	program, err := l.compile(text)
	if err != nil {
		c.report(field.Invalid(path, text, err.Error()))
	}
	return program
}

func (c *compiler) labelKeys(path *field.Path, keys []string) {
	for i, key := range keys {
		c.report(metavalidation.ValidateLabelName(key, path.Index(i))...)
	}
}

// selector refuses an empty selector, which would take every pod of the cluster for the operator's.
func (c *compiler) selector(path *field.Path, text string) labels.Selector {
	selector, err := labels.Parse(text)
	if err != nil {
		c.report(field.Invalid(path, text, err.Error()))
	} else if selector.Empty() {
		c.report(field.Required(path, "give a label selector, such as app=db"))
	}
	return selector
}

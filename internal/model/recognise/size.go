package recognise

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/survival"
)

// costLimit bounds one evaluation of an expression, in CEL's units. It is the API server's limit for one validation
// rule, and allows some ten thousand pools in one object.
const costLimit = 1_000_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Variable("object", cel.DynType), cel.OptionalTypes(), ext.Bindings(), ext.Lists(), ext.Math())
})

func compileCounts(expression string) (cel.Program, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	if result := ast.OutputType(); result.Kind() != cel.ListKind && result.Kind() != cel.DynKind {
		return nil, fmt.Errorf(`must give a list of {"count": n, "labels": {...}}, not %s`, result)
	}
	return env.Program(ast, cel.CostLimit(costLimit))
}

// Need is how many members an operator's resource says that a group needs. The zero value is for one that says nothing.
type Need struct {
	// Write is how many must be up for the database to take writes.
	Write int
	// Failover is how many must be up to replace a primary that is lost.
	Failover int
}

// Most returns how many members are enough, wherever the primary was.
func (n Need) Most() int { return max(n.Write, n.Failover) }

// Declared is a number of members that an operator's resource asks for or, if Need is set, that it needs.
type Declared struct {
	Database string
	Pool     string
	Groups   survival.Groups
	Count    int
	Need     Need
	// Outside is how many more it lists that are no pods of this cluster.
	Outside int
}

// entry is an element of the list that an expression gives.
type entry struct {
	Count    int               `json:"count"`
	Failover int               `json:"failover"`
	Outside  int               `json:"outside"`
	Labels   map[string]string `json:"labels"`
}

// ReadsSize reports whether the operator's resource says how many members there are. r may be nil.
func (r *Recogniser) ReadsSize() bool { return r != nil && r.members != nil }

// ReadsNeed reports whether the operator's resource says how many members are needed. r may be nil.
func (r *Recogniser) ReadsNeed() bool { return r != nil && r.needed != nil }

// Declare reads the members that one of the operator's resources asks for, and those that it needs.
func (r *Recogniser) Declare(object *unstructured.Unstructured) ([]Declared, error) {
	pools, err := r.entries(r.members, object)
	if err != nil {
		return nil, fmt.Errorf("size.members of recogniser %s: %w", r.Name, err)
	}
	needs, err := r.entries(r.needed, object)
	if err != nil {
		return nil, fmt.Errorf("size.needed of recogniser %s: %w", r.Name, err)
	}
	var declared []Declared
	for _, e := range pools {
		d := r.about(e)
		d.Count = max(e.Count, 0)
		declared = append(declared, d)
	}
	for _, e := range needs {
		d := r.about(e)
		d.Need = Need{Write: max(e.Count, 1), Failover: max(e.Failover, 0)}
		declared = append(declared, d)
	}
	return slices.DeleteFunc(declared, func(d Declared) bool { return d.Groups == 0 }), nil
}

// about returns which members an entry is about.
func (r *Recogniser) about(e entry) Declared {
	return Declared{Database: r.database(e.Labels), Pool: r.Pool(e.Labels), Groups: r.groupsOf(e.Labels), Outside: e.Outside}
}

// entries evaluates an expression, which may be nil.
func (r *Recogniser) entries(program cel.Program, object *unstructured.Unstructured) ([]entry, error) {
	if program == nil {
		return nil, nil
	}
	var entries []entry
	if err := evaluate(program, object, &entries); err != nil {
		return nil, err
	}
	for _, e := range entries {
		if r.database(e.Labels) == "" {
			return nil, fmt.Errorf("labels %v must include each of groupLabels %v", e.Labels, r.GroupLabels)
		}
	}
	return entries, nil
}

func evaluate(program cel.Program, object *unstructured.Unstructured, into any) error {
	value, _, err := program.Eval(map[string]any{"object": object.Object})
	if err != nil {
		return err
	}
	list, err := value.ConvertToNative(reflect.TypeFor[*structpb.ListValue]())
	if err != nil {
		return err
	}
	encoded, err := list.(*structpb.ListValue).MarshalJSON()
	if err != nil {
		return err
	}
	return yaml.UnmarshalStrict(encoded, into)
}

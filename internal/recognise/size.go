package recognise

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/survival"
)

// costLimit bounds one evaluation of an expression, in CEL's units. It is the API server's limit for one validation
// rule, and allows some ten thousand pools in one object.
const costLimit = 1_000_000

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Variable("object", cel.DynType), cel.OptionalTypes(), ext.Bindings(), ext.Lists(), ext.Math())
})

func compileMembers(expression string) (cel.Program, error) {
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

// Declared is a number of members that an operator's resource asks for.
type Declared struct {
	Database string
	Pool     string
	Groups   survival.Groups
	Count    int
	// Outside is how many more it lists that are no pods of this cluster.
	Outside int
}

// Declare reads the members that one of the operator's resources asks for.
func (r *Recogniser) Declare(object *unstructured.Unstructured) ([]Declared, error) {
	var pools []struct {
		Count   int               `json:"count"`
		Outside int               `json:"outside"`
		Labels  map[string]string `json:"labels"`
	}
	if err := r.evaluate(object, &pools); err != nil {
		return nil, fmt.Errorf("size.members of recogniser %s: %w", r.Name, err)
	}
	var declared []Declared
	for _, pool := range pools {
		d := Declared{r.database(pool.Labels), r.Pool(pool.Labels), r.groupsOf(pool.Labels), max(pool.Count, 0), pool.Outside}
		if d.Database == "" {
			return nil, fmt.Errorf("size.members of recogniser %s: labels %v must include each of groupLabels %v",
				r.Name, pool.Labels, r.GroupLabels)
		}
		if d.Groups != 0 {
			declared = append(declared, d)
		}
	}
	return declared, nil
}

func (r *Recogniser) evaluate(object *unstructured.Unstructured, into any) error {
	value, _, err := r.members.Eval(map[string]any{"object": object.Object})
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

package recognise

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// costLimit bounds one evaluation of an expression, in CEL's units. It is the API server's limit for one validation
// rule, and allows some ten thousand pools in one object.
const costLimit = 1_000_000

// environment is what an expression may use. The operator's resource is the variable object, which has no schema.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(cel.Variable("object", cel.DynType), cel.OptionalTypes(), ext.Bindings(), ext.Lists(), ext.Math(), ext.Strings())
})

// entry is an element of the list that an expression gives. Its labels say which members it is about.
type entry struct {
	Count    int               `json:"count"`
	Failover int               `json:"failover"`
	Outside  int               `json:"outside"`
	Stopped  bool              `json:"stopped"`
	Quorum   berth.Quorum      `json:"quorum"`
	Labels   map[string]string `json:"labels"`
}

// language is a kind of expression: what it may use and cost, and what it must give.
type language struct {
	environment func() (*cel.Env, error)
	costLimit   uint64
	// results are the kinds that it may give, and wanted words them. With none, it may give anything.
	results []cel.Kind
	wanted  string
}

// entriesLanguage is that of an expression that gives a list of entries.
var entriesLanguage = language{
	environment: environment,
	costLimit:   costLimit,
	results:     []cel.Kind{cel.ListKind},
	wanted:      `a list of {"count": n, "labels": {...}}`,
}

func (l language) compile(expression string) (cel.Program, error) {
	env, err := l.environment()
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	result := ast.OutputType()
	if len(l.results) > 0 && result.Kind() != cel.DynKind && !slices.Contains(l.results, result.Kind()) {
		return nil, fmt.Errorf("must give %s, not %s", l.wanted, result)
	}
	return env.Program(ast, cel.CostLimit(l.costLimit))
}

// evaluate runs an expression on an object. The result is decoded strictly, so that a misspelt key is an error and not
// a count of zero.
func evaluate(program cel.Program, object *unstructured.Unstructured) ([]entry, error) {
	value, _, err := program.Eval(map[string]any{"object": object.Object})
	if err != nil {
		return nil, err
	}
	encoded, err := toJSON[*structpb.ListValue](value)
	if err != nil {
		return nil, err
	}
	var entries []entry
	err = yaml.UnmarshalStrict(encoded, &entries)
	return entries, err
}

// toJSON encodes a value that must be a T: a list is a ListValue, and a map a Struct.
func toJSON[T json.Marshaler](value ref.Val) ([]byte, error) {
	native, err := toNative[T](value)
	if err != nil {
		return nil, err
	}
	return native.MarshalJSON()
}

func toNative[T any](value ref.Val) (T, error) {
	converted, err := value.ConvertToNative(reflect.TypeFor[T]())
	native, _ := converted.(T) // It is one, unless there is an error.
	return native, err
}

package recognise

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/ext"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/model/policy"
)

// shardCostLimit bounds one evaluation of ShardOf, which is made for each member whenever its database is derived.
const shardCostLimit = 10_000

// shardEnvironment is what ShardOf may use.
var shardEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	texts := cel.MapType(cel.StringType, cel.StringType)
	return cel.NewEnv(
		cel.Variable("ordinal", cel.IntType),
		cel.Variable("size", cel.IntType),
		cel.Variable("labels", texts),
		cel.Variable("env", texts),
		cel.OptionalTypes(), ext.Bindings(), ext.Math(), ext.Strings())
})

var shardLanguage = language{
	environment: shardEnvironment,
	costLimit:   shardCostLimit,
	results:     []cel.Kind{cel.IntKind, cel.StringKind},
	wanted:      "a number or a name",
}

// shape checks the part of r that says how its databases keep their copies, and compiles ShardOf.
func (c *compiler) shape(path *field.Path, r *Recogniser) {
	c.report(policy.ValidateShape(path, r.Shape, r.ShardOf != "")...)
	if r.ShardOf != "" {
		r.shardOf = c.expression(path.Child("shardOf"), shardLanguage, r.ShardOf)
	}
}

// ComputesShards reports whether the recogniser has ShardOf. r may be nil.
func (r *Recogniser) ComputesShards() bool { return r != nil && r.shardOf != nil }

// Shard evaluates ShardOf for one of so many members.
func (r *Recogniser) Shard(ordinal, size int, podLabels map[string]string, pod *v1.PodSpec) (string, error) {
	value, _, err := r.shardOf.Eval(map[string]any{
		"ordinal": ordinal,
		"size":    size,
		"labels":  podLabels,
		"env":     func() any { return literalEnv(pod) },
	})
	if err != nil {
		return "", fmt.Errorf("shardOf of recogniser %s: %w", r.Name, err)
	}
	return fmt.Sprint(value.Value()), nil
}

// literalEnv returns the variables whose values stand in a pod's spec. Of two containers, the earlier decides.
func literalEnv(pod *v1.PodSpec) map[string]string {
	env := map[string]string{}
	for i := range slices.Backward(pod.Containers) {
		for _, variable := range pod.Containers[i].Env {
			if variable.ValueFrom == nil {
				env[variable.Name] = variable.Value
			}
		}
		maps.Copy(env, exported(&pod.Containers[i]))
	}
	return env
}

package recognise

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"google.golang.org/protobuf/types/known/structpb"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// moves is a compiled [berthconfig.RecognisedMoves]. Any field may be nil.
type moves struct {
	except     labels.Selector
	caughtUp   cel.Program
	busy       cel.Program
	switchover cel.Program
}

// memberEnvironment is that of an expression about one member's pod.
var memberEnvironment = sync.OnceValues(func() (*cel.Env, error) {
	env, err := environment()
	if err != nil {
		return nil, err
	}
	return env.Extend(cel.Variable("pod", cel.DynType), cel.Variable("now", cel.StringType))
})

var (
	caughtUpLanguage   = language{environment: memberEnvironment, costLimit: costLimit, results: []cel.Kind{cel.BoolKind}, wanted: "a bool"}
	busyLanguage       = language{environment: environment, costLimit: costLimit, results: []cel.Kind{cel.StringKind}, wanted: "a string"}
	switchoverLanguage = language{environment: memberEnvironment, costLimit: costLimit, results: []cel.Kind{cel.MapKind}, wanted: "a map"}
)

func (c *compiler) moves(path *field.Path, r *Recogniser) moves {
	spec := r.Moves
	ways := []berthconfig.Rebuild{berthconfig.RebuildDeleteClaims, berthconfig.RebuildAnnotation, berthconfig.RebuildUnsupported}
	if !slices.Contains(ways, spec.Rebuild) {
		c.report(field.NotSupported(path.Child("rebuild"), spec.Rebuild, ways))
	}
	refusesSome := spec.Rebuild == berthconfig.RebuildUnsupported || spec.Except != ""
	if refusesSome && spec.Why == "" {
		c.report(field.Required(path.Child("why"), "say what keeps an empty member from being refilled"))
	}
	if (spec.Rebuild == berthconfig.RebuildAnnotation) != (len(spec.Annotations) > 0) {
		c.report(field.Invalid(path.Child("annotations"), spec.Annotations, "must be set if, and only if, rebuild is Annotation"))
	}
	c.labelKeys(path.Child("annotations"), slices.Sorted(maps.Keys(spec.Annotations)))
	if spec.ReadyTooSoon && spec.CaughtUp != "" {
		c.report(field.Forbidden(path.Child("readyTooSoon"), "is only for a database without caughtUp"))
	}
	if r.Size == nil && (spec.Busy != "" || spec.Switchover != "") {
		c.report(field.Forbidden(path, "busy and switchover need size, which names the operator's resource"))
	}

	var compiled moves
	if spec.Except != "" {
		compiled.except = c.selector(path.Child("except"), spec.Except)
	}
	if spec.CaughtUp != "" {
		compiled.caughtUp = c.expression(path.Child("caughtUp"), caughtUpLanguage, spec.CaughtUp)
	}
	if spec.Busy != "" {
		compiled.busy = c.expression(path.Child("busy"), busyLanguage, spec.Busy)
	}
	if spec.Switchover != "" {
		compiled.switchover = c.expression(path.Child("switchover"), switchoverLanguage, spec.Switchover)
	}
	return compiled
}

// CannotRebuild returns why the member with a pod's labels would not be refilled, or "" if it would.
func (r *Recogniser) CannotRebuild(podLabels map[string]string) string {
	switch {
	case r.Moves == nil:
		return "the recogniser " + r.Name + " does not say how a member is rebuilt; give it moves.rebuild"
	case r.Moves.Rebuild == berthconfig.RebuildUnsupported:
		return r.Moves.Why
	case r.moves.except != nil && r.moves.except.Matches(labels.Set(podLabels)):
		return r.Moves.Why
	default:
		return ""
	}
}

// RebuildAnnotations returns those that have the operator delete a pod and its claims, or nil. r may be nil.
func (r *Recogniser) RebuildAnnotations() map[string]string {
	if r == nil || r.Moves == nil {
		return nil
	}
	return r.Moves.Annotations
}

// KnowsCaughtUp reports whether anything shows that a member has all the data. r may be nil.
func (r *Recogniser) KnowsCaughtUp() bool { return r != nil && r.moves.caughtUp != nil }

// IsReadyTooSoon reports whether an empty member is known to be ready before it is refilled. r may be nil.
func (r *Recogniser) IsReadyTooSoon() bool { return r != nil && r.Moves != nil && r.Moves.ReadyTooSoon }

// KnowsBusy reports whether the operator's resource says when members must stay. r may be nil.
func (r *Recogniser) KnowsBusy() bool { return r != nil && r.moves.busy != nil }

// KnowsSwitchover reports whether the operator can be asked for another primary. r may be nil.
func (r *Recogniser) KnowsSwitchover() bool { return r != nil && r.moves.switchover != nil }

// CaughtUp reports whether the member of a ready pod has all the data. object is the operator's resource, or nil.
func (r *Recogniser) CaughtUp(object *unstructured.Unstructured, pod *v1.Pod) (bool, error) {
	value, err := evaluateForPod(r.moves.caughtUp, object, pod, time.Time{})
	if err != nil {
		return false, fmt.Errorf("moves.caughtUp of recogniser %s: %w", r.Name, err)
	}
	caughtUp, isBool := value.Value().(bool)
	if !isBool {
		return false, fmt.Errorf("moves.caughtUp of recogniser %s gives %s, not a bool", r.Name, value.Type().TypeName())
	}
	return caughtUp, nil
}

// Busy returns what the operator is doing with its resource, or "" if members may move.
func (r *Recogniser) Busy(object *unstructured.Unstructured) (string, error) {
	value, _, err := r.moves.busy.Eval(map[string]any{"object": object.Object})
	if err != nil {
		return "", fmt.Errorf("moves.busy of recogniser %s: %w", r.Name, err)
	}
	doing, isString := value.Value().(string)
	if !isString {
		return "", fmt.Errorf("moves.busy of recogniser %s gives %s, not a string", r.Name, value.Type().TypeName())
	}
	return doing, nil
}

// Switchover returns the merge patch of the operator's resource that makes the member of a pod the primary.
func (r *Recogniser) Switchover(object *unstructured.Unstructured, pod *v1.Pod, now time.Time) (map[string]any, error) {
	value, err := evaluateForPod(r.moves.switchover, object, pod, now)
	if err != nil {
		return nil, fmt.Errorf("moves.switchover of recogniser %s: %w", r.Name, err)
	}
	patch, err := toNative[*structpb.Struct](value)
	if err != nil {
		return nil, fmt.Errorf("moves.switchover of recogniser %s: %w", r.Name, err)
	}
	return patch.AsMap(), nil
}

func evaluateForPod(program cel.Program, object *unstructured.Unstructured, pod *v1.Pod, now time.Time) (ref.Val, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	if err != nil {
		return nil, err
	}
	variables := map[string]any{"object": map[string]any{}, "pod": fields, "now": now.UTC().Format("2006-01-02T15:04:05.000000Z07:00")}
	if object != nil {
		variables["object"] = object.Object
	}
	value, _, err := program.Eval(variables)
	return value, err
}

package moves

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"berth.dev/berth/internal/cli/input"
	"berth.dev/berth/internal/cli/moveplan"
	"berth.dev/berth/internal/source/snapshot"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const fieldManager = "kubectl-berth"

var (
	movesResource  = berth.GroupVersion.WithResource(snapshot.Moves)
	nodesResource  = v1.SchemeGroupVersion.WithResource(snapshot.Nodes)
	eventsResource = v1.SchemeGroupVersion.WithResource("events")

	errNoDefinition = errors.New("this cluster does not know MemberMoves; install or upgrade Berth, with controller.moves.enabled=true")
)

// client makes the writes of a plan.
type client struct {
	dynamic.Interface
}

func newClient(reader *input.Reader) (*client, error) {
	server, err := reader.Server()
	if err != nil {
		return nil, err
	}
	server = rest.CopyConfig(server)
	server.QPS = -1 // One request is in flight at a time.
	connected, err := dynamic.NewForConfig(server)
	if err != nil {
		return nil, err
	}
	return &client{Interface: connected}, nil
}

// rehearse has the API server try every write of a plan, and keep none. That tests the definition, the user's rights and admission
// at once. With follows, it also tests that the moves can be read.
func (c *client) rehearse(ctx context.Context, plan *moveplan.Plan, follows bool) error {
	dryRun := []string{metav1.DryRunAll}
	for _, step := range plan.Moves {
		if _, err := c.create(ctx, step, dryRun); err != nil {
			return err
		}
	}
	for _, node := range plan.Cordon {
		if err := c.cordon(ctx, node, dryRun); err != nil {
			return err
		}
	}
	if plan.Undo != nil && !plan.Undo.IsAsked {
		if err := c.askForUndo(ctx, plan.Undo, dryRun); err != nil {
			return err
		}
	}
	if !follows || len(plan.Moves)+len(plan.Followed()) == 0 {
		return nil
	}
	if _, err := c.movesOf(plan).List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
		return fmt.Errorf("the progress could not be shown, which --wait=false does without: %w", err)
	}
	return nil
}

// apply makes the writes of a plan, reports each, and records in the plan the moves that it creates. The nodes come first, so that no
// member is moved to one of them.
func (c *client) apply(ctx context.Context, plan *moveplan.Plan, report func(format string, args ...any)) error {
	for _, node := range plan.Cordon {
		if err := c.cordon(ctx, node, nil); err != nil {
			return err
		}
		report("node/%s cordoned", node)
	}
	for _, step := range plan.Moves {
		created, err := c.create(ctx, step, nil)
		if err != nil {
			return err
		}
		step.Created = moveplan.Track(created)
		report("membermove/%s created in namespace %s", created.Name, created.Namespace)
	}
	if plan.Undo != nil && !plan.Undo.IsAsked {
		if err := c.askForUndo(ctx, plan.Undo, nil); err != nil {
			return err
		}
		report("membermove/%s is to be undone", plan.Undo.Name)
	}
	return nil
}

func (c *client) create(ctx context.Context, step *moveplan.Step, dryRun []string) (*berth.MemberMove, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(step.Object())
	if err != nil {
		return nil, err
	}
	options := metav1.CreateOptions{DryRun: dryRun, FieldManager: fieldManager}
	created, err := c.Resource(movesResource).Namespace(step.Namespace).Create(ctx, &unstructured.Unstructured{Object: content}, options)
	if apierrors.IsNotFound(err) {
		return nil, errNoDefinition
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create the MemberMove of %s/%s: %w", step.Namespace, step.Pod, err)
	}
	return snapshot.Typed[berth.MemberMove](created)
}

func (c *client) cordon(ctx context.Context, node string, dryRun []string) error {
	const patch = `{"spec":{"unschedulable":true}}`
	options := metav1.PatchOptions{DryRun: dryRun, FieldManager: fieldManager}
	if _, err := c.Resource(nodesResource).Patch(ctx, node, types.MergePatchType, []byte(patch), options); err != nil {
		return fmt.Errorf("cannot cordon node %s: %w", node, err)
	}
	return nil
}

// askForUndo names the move's UID, so that it fails on a later move of that name.
func (c *client) askForUndo(ctx context.Context, undo *moveplan.Undoing, dryRun []string) error {
	metadata := map[string]any{"uid": undo.UID, "annotations": map[string]string{berth.AnnotationUndo: "true"}}
	patch, err := json.Marshal(map[string]any{"metadata": metadata})
	if err != nil {
		return err
	}
	options := metav1.PatchOptions{DryRun: dryRun, FieldManager: fieldManager}
	if _, err := c.Resource(movesResource).Namespace(undo.Namespace).Patch(ctx, undo.Name, types.MergePatchType, patch, options); err != nil {
		return fmt.Errorf("cannot annotate MemberMove %s: %w", undo.Name, err)
	}
	return nil
}

// movesOf returns the MemberMoves of a plan's namespace if it has only one, since a tenant may read no other, and else of all.
func (c *client) movesOf(plan *moveplan.Plan) dynamic.ResourceInterface {
	namespaces := sets.New[string]()
	for _, step := range plan.Moves {
		namespaces.Insert(step.Namespace)
	}
	for _, tracked := range plan.Followed() {
		namespaces.Insert(tracked.Namespace)
	}
	if namespaces.Len() != 1 {
		return c.Resource(movesResource)
	}
	return c.Resource(movesResource).Namespace(sets.List(namespaces)[0])
}

// whyUndoIsRefused returns the message of the controller's event, or "" if there is none that the user may read.
func (c *client) whyUndoIsRefused(ctx context.Context, m *moveplan.Tracked) string {
	selector := fields.Set{"involvedObject.uid": string(m.UID), "reason": "UndoRefused"}
	events, err := c.Resource(eventsResource).Namespace(m.Namespace).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	// They are in the order of their names, which end in their times.
	message, _, _ := unstructured.NestedString(events.Items[len(events.Items)-1].Object, "message")
	return message
}

package mover

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/model/move"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// switchoverPause is the least time between two requests for one move, since each can interrupt writes.
const switchoverPause = time.Minute

// switchOver asks the operator to make another member the primary, if fresh reads show nothing else in the way.
func (s *step) switchOver(ctx context.Context) error {
	s.after(poll)
	asking := because(reasonSwitchingOver, "%s is the primary, and its operator is asked to switch over", s.move.Status.Member)
	if asked := s.move.Status.Switchover; asked != nil && s.Clock.Since(asked.Time) < switchoverPause {
		return s.report(ctx, berth.MoveWaiting, asking)
	}
	scene, err := s.freshScene(ctx, move.KeyOf(s.move))
	if err != nil {
		return err
	}
	member := s.boundMember(scene)
	if member == nil {
		return nil
	}
	why := s.check(scene, member)
	if why == nil {
		return nil
	}
	heir := scene.Heir(member)
	if why.Reason != move.Primary || !scene.CanSwitchOver(member) || heir == nil {
		return s.wait(ctx, why)
	}
	resource := scene.Resources[0]
	patch, err := scene.Database.Recogniser.Switchover(resource, heir.Pod, s.Clock.Now())
	if err != nil {
		return err
	}

	s.move.Status.Switchover = new(metav1.NewTime(s.Clock.Now()))
	if err := s.report(ctx, berth.MoveWaiting, asking); err != nil {
		return err
	}
	if err := s.patchResource(ctx, resource, patch); err != nil {
		return fmt.Errorf("asking %s %s to switch over: %w", resource.GetKind(), resource.GetName(), err)
	}
	s.record(ctx, s.move, eventSwitchover, "Asked %s %s to make %s the primary", resource.GetKind(), resource.GetName(), heir.Name)
	return nil
}

// patchResource fails if the resource has changed since it was read: the operator may have begun a failover of its own.
func (s *step) patchResource(ctx context.Context, resource *unstructured.Unstructured, patch map[string]any) error {
	if err := unstructured.SetNestedField(patch, resource.GetResourceVersion(), "metadata", "resourceVersion"); err != nil {
		return err
	}
	encoded, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	raw := client.RawPatch(types.MergePatchType, encoded)
	if _, isOfStatus := patch["status"]; isOfStatus {
		return s.Client.Status().Patch(ctx, resource.DeepCopy(), raw)
	}
	return s.Client.Patch(ctx, resource.DeepCopy(), raw)
}

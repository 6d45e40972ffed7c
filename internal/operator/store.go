package operator

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Store writes an object if it differs from the stored one, of which it is a changed copy. One without a version is created.
// Either fails if somebody else has written meanwhile, so no key or password is ever replaced unseen.
func (d Dependencies) Store(ctx context.Context, stored, wanted client.Object) error {
	var err error
	switch {
	case wanted.GetResourceVersion() == "":
		err = d.Client.Create(ctx, wanted)
	case equality.Semantic.DeepEqual(stored, wanted):
		return nil
	default:
		err = d.Client.Update(ctx, wanted)
	}
	if err != nil {
		return fmt.Errorf("writing %s %s: %w", KindOf(wanted), wanted.GetName(), err)
	}
	klog.FromContext(ctx).V(2).Info("Wrote an object", "kind", KindOf(wanted), "object", klog.KObj(wanted))
	return nil
}

// KindOf returns that of a typed object, whose own field for it is usually empty.
func KindOf(object client.Object) string { return reflect.TypeOf(object).Elem().Name() }

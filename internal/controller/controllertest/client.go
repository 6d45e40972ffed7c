package controllertest

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
)

// replicaClient returns a client that reads from a replica's cache, as a manager's does, and whose writes pass admit.
func (c *Cluster) replicaClient(cache client.Reader) client.Client {
	write := func(verb string, object client.Object, do func() error) error {
		if err := c.admit(verb, object); err != nil {
			return err
		}
		return do()
	}
	return interceptor.NewClient(c.Client, interceptor.Funcs{
		Get: func(ctx context.Context, _ client.WithWatch, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
			return cache.Get(ctx, key, object, options...)
		},
		List: func(ctx context.Context, _ client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			return cache.List(ctx, list, options...)
		},
		Create: func(ctx context.Context, store client.WithWatch, object client.Object, options ...client.CreateOption) error {
			return write("create", object, func() error { return store.Create(ctx, object, options...) })
		},
		Update: func(ctx context.Context, store client.WithWatch, object client.Object, options ...client.UpdateOption) error {
			return write("update", object, func() error { return store.Update(ctx, object, options...) })
		},
		Patch: func(ctx context.Context, store client.WithWatch, object client.Object, patch client.Patch, options ...client.PatchOption) error {
			return write("patch", object, func() error { return store.Patch(ctx, object, patch, options...) })
		},
		Delete: func(ctx context.Context, store client.WithWatch, object client.Object, options ...client.DeleteOption) error {
			return write("delete", object, func() error { return store.Delete(ctx, object, options...) })
		},
		// The only such subresource is a pod's eviction, which here heeds no budget.
		SubResourceCreate: func(
			ctx context.Context, store client.Client, _ string, pod, eviction client.Object, _ ...client.SubResourceCreateOption,
		) error {
			options := eviction.(*policyv1.Eviction).DeleteOptions
			return write("create", eviction, func() error { return store.Delete(ctx, pod, &client.DeleteOptions{DryRun: options.DryRun}) })
		},
		SubResourceUpdate: func(
			ctx context.Context, store client.Client, part string, object client.Object, options ...client.SubResourceUpdateOption,
		) error {
			return write("update "+part, object, func() error { return store.SubResource(part).Update(ctx, object, options...) })
		},
		SubResourcePatch: func(
			ctx context.Context, store client.Client, part string, object client.Object, patch client.Patch,
			options ...client.SubResourcePatchOption,
		) error {
			return write("patch "+part, object, func() error { return store.SubResource(part).Patch(ctx, object, patch, options...) })
		},
	})
}

package declared

import "context"

type objectsKey struct{}

// WithObjects returns a context for a scheduler without an API server, which reads its policies, PodGroups and
// operators' resources from the given function.
func WithObjects(ctx context.Context, objects Objects) context.Context {
	return context.WithValue(ctx, objectsKey{}, objects)
}

// ObjectsIn returns what WithObjects was given, or nil.
func ObjectsIn(ctx context.Context) Objects {
	objects, _ := ctx.Value(objectsKey{}).(Objects)
	return objects
}

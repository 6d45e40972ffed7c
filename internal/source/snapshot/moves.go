package snapshot

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// MemberMoves returns those that were read. One that does not fit its type is left out.
func (s *Snapshot) MemberMoves() []*berth.MemberMove {
	var moves []*berth.MemberMove
	for _, object := range s.Of(berth.GroupVersion.WithResource(Moves).GroupResource()) {
		if m, err := Typed[berth.MemberMove](object); err == nil {
			moves = append(moves, m)
		}
	}
	return moves
}

// LacksMoves reports whether a namespace's MemberMoves, or for "" any, could not be read. They are never in Missing, since no
// verdict rests on them, and most users of the commands that only read have no right to them.
func (s *Snapshot) LacksMoves(namespace string) bool {
	readHere := namespace != metav1.NamespaceAll && namespace == s.movesReadIn
	return s.movesUnread && !readHere
}

// readMoves adds the MemberMoves that it can. No failure is an error, and none narrows the snapshot's Namespace.
func (r *clusterReader) readMoves(ctx context.Context, k kind) {
	own := r.request.Namespace
	scope := metav1.NamespaceAll
	if r.request.Only {
		scope = own
	}
	err := r.keepList(ctx, k, scope)
	if err == nil || apierrors.IsNotFound(err) {
		return
	}

	r.snapshot.movesUnread = true
	if scope == own {
		return
	}
	if err := r.keepList(ctx, k, own); err == nil {
		r.snapshot.movesReadIn = own
	}
}

func (r *clusterReader) keepList(ctx context.Context, k kind, namespace string) error {
	list, err := r.list(ctx, k, namespace)
	if err != nil {
		return err
	}
	return meta.EachListItem(list, func(object runtime.Object) error { return r.keep(k, object) })
}

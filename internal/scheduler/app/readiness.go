package app

import (
	"context"
	"errors"

	"k8s.io/apiserver/pkg/authorization/authorizer"
)

var errPoliciesUnread = errors.New("not ready: PlacementPolicies cannot be listed, so only members with data are placed; the log says why")

// unreadyWithoutPolicies fails /readyz while the policies cannot be read, so that a rollout stops at such a replica.
//
// The replica still takes the lease and schedules, since members with data must return. So this cannot hold back the
// informers as the preflight does, and upstream's server takes no further check. Its authorizer is the one part of the
// handler that can be replaced, and an error from that is answered with the same status as a failed check.
func unreadyWithoutPolicies(inner authorizer.Authorizer, policiesReadable func() bool) authorizer.Authorizer {
	return authorizer.AuthorizerFunc(func(ctx context.Context, request authorizer.Attributes) (authorizer.Decision, string, error) {
		decision, reason, err := inner.Authorize(ctx, request)
		asksIfReady := decision == authorizer.DecisionAllow && request.GetPath() == "/readyz"
		if asksIfReady && !policiesReadable() {
			return authorizer.DecisionNoOpinion, "", errPoliciesUnread
		}
		return decision, reason, err
	})
}

// Package declared owns Berth's view of the custom resources that say what a group asks for: PlacementPolicies,
// PodGroups, and the operators' own resources, which declare a database's size. It does not interpret them: the model's
// packages policy and recognise do.
//
// A cluster may lack any of these resources, or forbid them, and each then looks empty. Ask
// [Resources.PoliciesUnlisted] or [Resources.SizeUnlisted] before acting on an empty answer.
//
// Every method may be called from any goroutine. All answer from memory, except those that catch up, which wait for
// the API server and so have no place in a scheduling cycle.
package declared

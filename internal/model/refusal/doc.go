// Package refusal owns why a pod gets no node: the facts as data, and their only wording.
//
// The scheduler's plugins put a refusal's [Words.Message] into the pod's event. kubectl berth explain and plan take the
// same value from a simulated cycle, and print its fact and its fixes apart, with its [Reason] in JSON. So no program
// reads another's English.
//
// A refusal that is about nodes or claims gives only its fact, since a remedy for it alone may not be enough. The remedies
// are in the [Advice] that follows it: each is a [Fix], whose steps are data that a test applies. fixwords.go words them.
//
// To add a refusal:
//
//  1. Add a [Reason] in refusal.go.
//  2. Add a struct with the names and numbers that a user needs, in the file for its subject. Give it the two methods of
//     [Refusal]. The fact names the object, and the remedy, if it needs no Advice, is something that the pod's owner can do.
//  3. Add a row to the table in refusal_test.go, and one to docs/reference/events.md. Tests fail for a Reason without them.
//  4. Return it from a plugin, through the cycle's Candidate:
//     Refuse, in PreFilter, refuses the pod as a whole. The event, the log, explain and its JSON then all have it.
//     Hint, in PostFilter, adds to the event and the log of a pod that every node has refused. explain measures the nodes
//     itself, so it shows a hint only if Diagnose in internal/cli/explain picks it.
//     A Filter returns neither, but one of the summaries in summary.go.
//  5. See that the pod is tried again when the cause is gone: subscribe it to a topic of package requeue, or register an
//     event in the plugin. If it should count under a label of berth_refusals_total, add it to placement's metricLabel.
//
// A message can be read by anyone who can read the pod, so it must not name an object of another namespace. See
// [Databases].
package refusal

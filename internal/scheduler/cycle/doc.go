// Package cycle owns what one scheduling cycle has worked out about its pod, for all of Berth's plugins to share: who the
// pod is, what it asks of the storage rule, and why it has been refused.
//
// A [Candidate] lives in the framework's CycleState. Its fields change only in PreFilter and Reserve, which run alone.
// Filters run in parallel, and write only to its findings, which have a lock.
package cycle

package survival

import berth "berth.dev/berth/pkg/apis/berth/v1alpha1"

// Needed returns how many of its members a group needs, by its quorum alone, in order to start and serve.
func Needed(quorum berth.Quorum, size int) int {
	if quorum == berth.QuorumMajority {
		return size/2 + 1
	}
	return 1
}

// NeededDuringEvictions returns how many members must stay up while others are evicted, by a drain or by preemption.
// needed is how many the group needs in order to serve.
//
// A Sharded group spares one member at a time. Only the database knows where its copies are, so any two members may hold
// most copies of one shard.
func NeededDuringEvictions(quorum berth.Quorum, size, needed int) int {
	if quorum == berth.QuorumSharded {
		return max(needed, size-1)
	}
	return needed
}

// spare returns how many members a group of a size can lose. It is negative if the group needs more than it has.
func (r *Rule) spare(group, size int) int {
	needed := max(Needed(r.quorums[group], size), r.atLeast[group])
	return size - needed
}

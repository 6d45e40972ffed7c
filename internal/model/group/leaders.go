package group

import (
	"slices"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// shardByLeaders gives a database as many shards as it has leaders, if its recogniser names a group of them. A policy that
// gives shards or copies comes first.
func (r *resolver) shardByLeaders() {
	db := r.db
	if db.Recogniser == nil || db.Recogniser.ShardPerMemberOf == "" || r.splitByPolicy {
		return
	}
	isNamed := func(g berthconfig.RecognisedGroup) bool { return g.Name == db.Recogniser.ShardPerMemberOf }
	group := slices.IndexFunc(db.Recogniser.Groups, isNamed)
	var leaders int32
	for _, m := range db.Members {
		if m.Groups.Has(group) && !m.Leaving {
			leaders++
		}
	}
	if leaders > 0 {
		db.Shape.Shards = &berth.Shards{Count: leaders}
	}
}

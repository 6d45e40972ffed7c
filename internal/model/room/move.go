package room

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// PromisedFor returns the room that the scheduler keeps for a move's successor. No pod could announce that, since the successor
// has none yet. So the move has the condition, with one promise. One that is damaged or withdrawn does not count.
func PromisedFor(m *berth.MemberMove) (promise Promise, found bool) {
	condition := meta.FindStatusCondition(m.Status.Conditions, string(ConditionPromised))
	if condition == nil || condition.Status != metav1.ConditionTrue {
		return Promise{}, false
	}
	var promises []Promise
	err := json.Unmarshal([]byte(condition.Message), &promises)
	if err != nil || len(promises) != 1 || promises[0].Node == "" {
		return Promise{}, false
	}
	return promises[0], true
}

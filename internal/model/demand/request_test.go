package demand

import (
	"reflect"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
)

func podWith(condition v1.PodCondition) *v1.Pod {
	return &v1.Pod{Status: v1.PodStatus{Conditions: []v1.PodCondition{condition}}}
}

func TestARequestIsReadAsItWasWritten(t *testing.T) {
	want := Request{
		Wants: []Want{{Member: "db-1", Pod: "db-0", Requires: []Selector{Anywhere(), {{NotIn(zone, "a")}}}, Spread: &Spread{Cap: 1}}},
		Start: true,
		At:    time.Unix(100, 0),
	}
	if got, found := RequestOn(podWith(want.Condition())); !found || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestARequestThatIsDamagedOrTooLongDoesNotCount(t *testing.T) {
	for name, condition := range map[string]v1.PodCondition{
		"damaged":  {Type: ConditionWanted, Message: `{"wants": 3}`},
		"negative": Request{Wants: []Want{{Spread: &Spread{Unnamed: -1}}}}.Condition(),
		"endless":  Request{Wants: []Want{{Spread: &Spread{Cap: 1 << 40}}}}.Condition(),
		"too long": Request{Wants: make([]Want, MostListed+1)}.Condition(),
	} {
		if _, found := RequestOn(podWith(condition)); found {
			t.Errorf("one that is %s counts", name)
		}
	}
}

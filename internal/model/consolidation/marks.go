package consolidation

import (
	"maps"
	"slices"
	"strings"

	"berth.dev/berth/internal/model/prospect"
)

const (
	// OptOutKey is the annotation of a pod or a node that, with the value OptOut, keeps Berth's marks off it.
	OptOutKey = "berth.dev/consolidation"
	// OptOut is that value.
	OptOut = "Allow"
)

// Annotation is one that keeps an autoscaler from an object.
type Annotation struct {
	Key, Value string
}

// Annotations has each autoscaler's, for one kind of object.
type Annotations map[prospect.Autoscaler]Annotation

// ForNodes returns those that keep a node.
func ForNodes() Annotations {
	return Annotations{
		prospect.Karpenter:         {Key: "karpenter.sh/do-not-disrupt", Value: "true"},
		prospect.ClusterAutoscaler: {Key: "cluster-autoscaler.kubernetes.io/scale-down-disabled", Value: "true"},
	}
}

// ForPods returns those that keep a pod on its node.
func ForPods() Annotations {
	return Annotations{
		prospect.Karpenter:         {Key: "karpenter.sh/do-not-disrupt", Value: "true"},
		prospect.ClusterAutoscaler: {Key: "cluster-autoscaler.kubernetes.io/safe-to-evict", Value: "false"},
	}
}

// Mark returns an object's annotations as they should be.
//
// An object to protect gets the mark of each autoscaler that is present. It keeps those of the others, since an autoscaler
// that is restarting may show no sign. Any other object loses Berth's marks. A mark that someone else has set, or has given
// another value, is theirs from then on, and is never touched.
func (a Annotations) Mark(old map[string]string, protect bool, present []prospect.Autoscaler) map[string]string {
	protect = protect && old[OptOutKey] != OptOut
	annotations := map[string]string{}
	maps.Copy(annotations, old)
	var own []string
	for autoscaler, mark := range a {
		value, isSet := old[mark.Key]
		isOwn := slices.Contains(prospect.OwnMarks(old), mark.Key) && value == mark.Value
		isDue := !isSet && slices.Contains(present, autoscaler)
		switch {
		case protect && (isOwn || isDue):
			annotations[mark.Key] = mark.Value
			own = append(own, mark.Key)
		case isOwn:
			delete(annotations, mark.Key)
		}
	}
	slices.Sort(own)
	annotations[prospect.OwnMarksKey] = strings.Join(own, ",")
	if len(own) == 0 {
		delete(annotations, prospect.OwnMarksKey)
	}
	return annotations
}

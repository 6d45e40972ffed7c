package move

import (
	"encoding/json"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/model/consolidation"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/model/topology"
)

// AnnotationHost on a volume holds a [Host].
const AnnotationHost = "berth.dev/host"

// firstLook is how long the kubelet of a new Node may take to report on the pods that are bound to its name.
const firstLook = 5 * time.Minute

// Host is the record of the node that has a local volume. Nothing else says when a node was deleted, or tells a new and empty
// node from the one whose name it has taken.
type Host struct {
	// UID is that of the Node. It is empty if the volume was first seen without that.
	UID types.UID `json:"uid,omitempty"`
	// Gone is when the Node was first missed.
	Gone *metav1.Time `json:"gone,omitempty"`
}

// HostOn returns the record on a volume, which may be nil. One that is damaged does not count.
func HostOn(pv *v1.PersistentVolume) (host Host, found bool) {
	if pv == nil {
		return Host{}, false
	}
	err := json.Unmarshal([]byte(pv.Annotations[AnnotationHost]), &host)
	return host, err == nil
}

// String returns the value of the annotation.
func (h Host) String() string {
	encoded, _ := json.Marshal(h) // Its fields always encode.
	return string(encoded)
}

// HostOf returns the volume that ties a member to one node, and the record that it should have. The volume is nil if there is none.
func (s *Scene) HostOf(m *group.Member) (*v1.PersistentVolume, Host) {
	pv := s.localVolume(m)
	if pv == nil {
		return nil, Host{}
	}
	host, _ := HostOn(pv)
	if !s.hostIsGone(m) {
		return pv, Host{UID: s.Judge.Cluster.Node(PlaceOf(m)).UID}
	}
	if host.Gone == nil {
		host.Gone = new(metav1.NewTime(s.Judge.Now))
	}
	return pv, host
}

// localVolume returns the member's volume that is, or was, on one node's own disk. It is nil if there is none.
func (s *Scene) localVolume(m *group.Member) *v1.PersistentVolume {
	pin := s.pinOf(m)
	if !pin.Pinned() {
		return nil
	}
	pv := s.Judge.Index.Volume(pin.Claim.Spec.VolumeName)
	if pv == nil || pin.Gone != "" {
		return pv
	}
	// A zonal disk is not on its zone's only node.
	if pin.Node == "" || len(consolidation.Holders(pv, s.Judge.Fleet)) == 0 {
		return nil
	}
	return pv
}

// pinOf returns where a member's data can be reached. An ephemeral volume holds its pod to a node too, but ends with that pod.
func (s *Scene) pinOf(m *group.Member) group.Pin {
	lasting := ClaimsOf(m)
	if len(lasting) == len(m.Claims) {
		return m.Pin
	}
	return s.Judge.Index.PinOf(lasting, s.Judge.Fleet)
}

// IsLost reports whether a member's data has gone: with its node, or with a volume that was deleted.
func (s *Scene) IsLost(m *group.Member) bool {
	for _, claim := range ClaimsOf(m) {
		if claim.Status.Phase == v1.ClaimLost {
			return true
		}
	}
	return s.hostIsGone(m)
}

// LostSince returns when a member's node was first missed, if it is still gone and that has been recorded.
func (s *Scene) LostSince(m *group.Member) (since time.Time, isLost bool) {
	if !s.hostIsGone(m) {
		return time.Time{}, false
	}
	host, _ := HostOn(s.localVolume(m))
	if host.Gone == nil {
		return time.Time{}, false
	}
	return host.Gone.Time, true
}

// hostIsGone reports whether the node with a member's data is deleted, or is another one by now. A kubelet that registers again
// also gets a new Node, so a member that is ready there shows that it has its data.
func (s *Scene) hostIsGone(m *group.Member) bool {
	pv := s.localVolume(m)
	if pv == nil {
		return false
	}
	node := s.Judge.Cluster.Node(PlaceOf(m))
	if node == nil {
		return true
	}
	// A pod that ran on the former node says that it is ready until the new kubelet has looked at it.
	hasLooked := topology.Ready(node) && s.Judge.Now.Sub(node.CreationTimestamp.Time) > firstLook
	if m.Serving() && (hasLooked || !readySince(m.Pod).Before(node.CreationTimestamp.Time)) {
		return false
	}
	host, isRecorded := HostOn(pv)
	return isRecorded && host.UID != node.UID
}

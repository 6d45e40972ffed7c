package integration

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
)

// These are the referee's rules. They use nothing of Berth's model, and read the API server themselves.
//
// A sibling can fail between the controller's last read and its write, which no program could prevent. So a member counts against
// the controller only if it was unsettled both before that read and at the write.

var marathonSizes = map[string]int{"ordered": 5, "parallel": 3, "wal": 3}

func setOfPod(pod string) string {
	set, _, _ := strings.Cut(pod, "-")
	return set
}

func podOfClaim(claim string) string {
	_, pod, _ := strings.Cut(claim, "-")
	return pod
}

// sight is what the API server has of one namespace.
type sight struct {
	pods   map[string]*corev1.Pod
	claims map[string]*corev1.PersistentVolumeClaim
}

// look returns false once the test is over.
func (r *referee) look(namespace string) (sight, bool) {
	pods, podsErr := r.w.Client.CoreV1().Pods(namespace).List(r.w.ctx, metav1.ListOptions{})
	claims, claimsErr := r.w.Client.CoreV1().PersistentVolumeClaims(namespace).List(r.w.ctx, metav1.ListOptions{})
	if podsErr != nil || claimsErr != nil {
		return sight{}, false
	}
	s := sight{pods: map[string]*corev1.Pod{}, claims: map[string]*corev1.PersistentVolumeClaim{}}
	for i := range pods.Items {
		s.pods[pods.Items[i].Name] = &pods.Items[i]
	}
	for i := range claims.Items {
		s.claims[claims.Items[i].Name] = &claims.Items[i]
	}
	return s, true
}

// unsettled returns the members that have not been ready for long enough, on a node that exists.
func (r *referee) unsettled(s sight) sets.Set[string] {
	members := sets.New[string]()
	for set, size := range marathonSizes {
		for i := range size {
			pod := s.pods[ordinal(set, i)]
			isUp := pod != nil && pod.DeletionTimestamp == nil && podutil.IsPodReady(pod) && r.w.hasNode(pod.Spec.NodeName)
			if !isUp || time.Since(podutil.GetPodReadyCondition(pod.Status).LastTransitionTime.Time) < marathonSettle {
				members.Insert(ordinal(set, i))
			}
		}
	}
	return members
}

func (r *referee) noteRead(namespace string) {
	if s, isSeen := r.look(namespace); isSeen {
		unsettled := r.unsettled(s)
		r.locked(func() { r.unsettledAtRead[namespace] = unsettled })
	}
}

// knownUnsettled returns the members of a set that the controller could have known to be unsettled.
func (r *referee) knownUnsettled(namespace, set string, s sight) sets.Set[string] {
	known := r.unsettled(s)
	r.locked(func() { known = known.Intersection(r.unsettledAtRead[namespace]) })
	for member := range known {
		if setOfPod(member) != set {
			known.Delete(member)
		}
	}
	return known
}

func (r *referee) judge(step string, info *request.RequestInfo) {
	switch step {
	case stepEvict:
		r.judgeEviction(info.Namespace, info.Name)
	case stepDelete:
		r.judgeDeletion(info.Namespace, info.Name)
	case stepRestore:
		r.judgeRestoring(info.Name)
	default:
		return
	}
	r.locked(func() { r.judged[step]++ })
}

func (r *referee) judgeEviction(namespace, name string) {
	s, isSeen := r.look(namespace)
	if isSeen && s.pods[name] != nil && s.pods[name].Spec.NodeName != "" {
		r.wantSpared(namespace, name, s, "evicted")
	}
}

func (r *referee) judgeDeletion(namespace, name string) {
	s, isSeen := r.look(namespace)
	claim := s.claims[name]
	if !isSeen || claim == nil {
		return
	}
	member := podOfClaim(name)
	if pod := s.pods[member]; pod != nil && pod.Spec.NodeName != "" {
		r.w.t.Errorf("claim %s/%s is deleted while its pod is on node %s", namespace, name, pod.Spec.NodeName)
	}
	pv, err := r.w.Client.CoreV1().PersistentVolumes().Get(r.w.ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err == nil && pv.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimRetain {
		r.w.t.Errorf("claim %s/%s is deleted while its volume is not Retain", namespace, name)
	}
	// Once the first of two claims has gone, the second must follow.
	if !strings.HasPrefix(name, "data2-") {
		r.wantSpared(namespace, member, s, "rebuilt")
	}
}

// wantSpared checks that all the other members have settled or, if the member is lost, a majority.
func (r *referee) wantSpared(namespace, member string, s sight, what string) {
	set := setOfPod(member)
	down := r.knownUnsettled(namespace, set, s).Delete(member)
	claim := s.claims["data-"+member]
	isLost := claim != nil && !r.w.hasNode(selectedNode(claim))
	left := marathonSizes[set] - 1 - len(down)
	if left <= marathonSizes[set]/2 || (len(down) > 0 && !isLost) {
		r.w.t.Errorf("%s/%s is %s while %v have not settled", namespace, member, what, sets.List(down))
	}
}

// judgeRestoring checks that a volume gets its policy Delete back only while it has its claim, or once all members have settled.
func (r *referee) judgeRestoring(name string) {
	pv, err := r.w.Client.CoreV1().PersistentVolumes().Get(r.w.ctx, name, metav1.GetOptions{})
	if err != nil {
		return
	}
	owner := pv.Spec.ClaimRef
	s, isSeen := r.look(owner.Namespace)
	claim := s.claims[owner.Name]
	switch {
	case !isSeen:
	case claim != nil && claim.UID == owner.UID:
		if claim.DeletionTimestamp != nil || claim.Annotations["berth.dev/moving"] != "" {
			r.w.t.Errorf("volume %s stops being Retain while its claim is marked, or is being deleted", name)
		}
	default:
		if down := r.knownUnsettled(owner.Namespace, setOfPod(podOfClaim(owner.Name)), s); len(down) > 0 {
			r.w.t.Errorf("volume %s of %s/%s is released while %v have not settled", name, owner.Namespace, owner.Name, sets.List(down))
		}
		r.locked(func() { r.released.Insert(name) })
	}
}

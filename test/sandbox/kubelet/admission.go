package kubelet

import (
	"fmt"

	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	corev1 "k8s.io/api/core/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/tainttoleration"
)

// refusal is why a node does not admit a pod. The reason is one such as OutOfcpu or NodePorts.
type refusal struct{ reason, message string }

// admit gives the pod its share of the node, or says why not.
func (k *kubelet) admit(logger klog.Logger, pod *corev1.Pod, node *corev1.Node) *refusal {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.admitted.Has(pod.UID) {
		return nil
	}
	// A terminating pod keeps its share.
	info := framework.NewNodeInfo()
	info.SetNode(node)
	for _, other := range k.podsOn(node.Name) {
		hasShare := other.Status.Phase != corev1.PodPending || k.admitted.Has(other.UID)
		if hasShare && !podutil.IsPodTerminal(other) {
			info.AddPod(other)
		}
	}
	refused := check(logger, pod, info)
	if refused == nil {
		k.admitted.Insert(pod.UID)
	}
	return refused
}

// check makes the real kubelet's checks: the scheduler's own for resources, node affinity and ports, and then taints.
func check(logger klog.Logger, pod *corev1.Pod, info *framework.NodeInfo) *refusal {
	failures := scheduler.AdmissionCheck(pod, info, false)
	if len(failures) == 0 {
		evicts := func(taint *corev1.Taint) bool { return taint.Effect == corev1.TaintEffectNoExecute }
		_, untolerated := corev1helpers.FindMatchingUntoleratedTaint(logger, info.Node().Spec.Taints, pod.Spec.Tolerations, evicts, false)
		if untolerated {
			return &refusal{reason: tainttoleration.Name, message: tainttoleration.ErrReasonNotMatch}
		}
		return nil
	}
	lack := failures[0].InsufficientResource
	if lack == nil {
		return &refusal{reason: failures[0].Name, message: failures[0].Reason}
	}
	return &refusal{
		reason: "OutOf" + string(lack.ResourceName),
		message: fmt.Sprintf("it requests %d %s, and the node has %d of which %d is used",
			lack.Requested, lack.ResourceName, lack.Capacity, lack.Used),
	}
}

func (k *kubelet) forget(deleted coreinformers.DeletedPod) {
	if pod := deleted.OptionalObj; pod != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.admitted.Delete(pod.UID)
	}
}

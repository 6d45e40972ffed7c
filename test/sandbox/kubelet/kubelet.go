package kubelet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/test/sandbox/internal/reconcile"
)

// HoldAnnotation on a pod stops it at one stage of its life, until the annotation is removed.
const HoldAnnotation = "sandbox.berth.dev/hold"

// The values of HoldAnnotation.
const (
	// HoldUnready keeps a pod running but not Ready.
	HoldUnready = "unready"
	// HoldRunning keeps a Job's pod from finishing.
	HoldRunning = "running"
	// HoldTerminating keeps a deleted pod on its node.
	HoldTerminating = "terminating"
)

const (
	workers = 8
	byNode  = "node"
	// mountRetry is how soon a pod looks again for a claim that was not bound.
	mountRetry = 100 * time.Millisecond
)

type kubelet struct {
	client   kubernetes.Interface
	recorder record.EventRecorder
	nodes    corelisters.NodeLister
	claims   corelisters.PersistentVolumeClaimLister
	pods     cache.TypedIndexer[*corev1.Pod]
	queue    *reconcile.Queue[string]

	// mu makes admission atomic. admitted covers the time before the cache shows a pod as running.
	mu       sync.Mutex
	admitted sets.Set[types.UID]
}

// Start runs the kubelets until ctx ends. It returns once they have seen the cluster.
func Start(ctx context.Context, client kubernetes.Interface) error {
	factory := informers.NewSharedInformerFactory(client, 0)
	pods := factory.Core().V1().Pods().TypedInformer()
	nodes := factory.Core().V1().Nodes()
	k := &kubelet{
		client:   client,
		recorder: reconcile.NewRecorder(ctx, client, "kubelet"),
		nodes:    nodes.Lister(),
		claims:   factory.Core().V1().PersistentVolumeClaims().Lister(),
		pods:     pods.GetTypedIndexer(),
		admitted: sets.New[types.UID](),
	}
	k.queue = reconcile.NewQueue(k.syncPod)

	indexErr := pods.AddTypedIndexers(coreinformers.PodIndexers{
		byNode: func(pod *corev1.Pod) ([]string, error) { return []string{pod.Spec.NodeName}, nil },
	})
	_, podErr := pods.AddTypedEventHandler(coreinformers.PodHandlerFuncs{
		AddFunc:    k.enqueue,
		UpdateFunc: func(_, pod *corev1.Pod) { k.enqueue(pod) },
		DeleteFunc: k.forget,
	})
	_, nodeErr := nodes.TypedInformer().AddTypedEventHandler(coreinformers.NodeHandlerFuncs{
		AddFunc: func(node *corev1.Node) {
			for _, pod := range k.podsOn(node.Name) {
				k.enqueue(pod)
			}
		},
	})
	if err := errors.Join(indexErr, podErr, nodeErr); err != nil {
		return fmt.Errorf("watching pods and nodes: %w", err)
	}

	factory.StartWithContext(ctx)
	err := factory.WaitForCacheSyncWithContext(ctx).AsError()
	go k.queue.Run(ctx, workers)
	return err
}

func (k *kubelet) enqueue(pod *corev1.Pod) {
	if pod.Spec.NodeName != "" {
		k.queue.Add(cache.MetaObjectToName(pod).String())
	}
}

func (k *kubelet) podsOn(node string) []*corev1.Pod {
	pods, _ := k.pods.ByTypedIndex(byNode, node) // Fails only for an index that does not exist.
	return pods
}

// syncPod moves a pod on by one stage. The update that it makes brings the pod back for the next.
func (k *kubelet) syncPod(ctx context.Context, key string) error {
	obj, _, err := k.pods.GetByKey(key)
	pod, exists := obj.(*corev1.Pod)
	if err != nil || !exists {
		return err
	}
	node, err := k.nodes.Get(pod.Spec.NodeName)
	if apierrors.IsNotFound(err) {
		return nil // No node, no kubelet.
	}
	if err != nil {
		return err
	}

	hold := pod.Annotations[HoldAnnotation]
	wantReady := hold != HoldUnready
	runsToCompletion := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
	mayFinish := hold != HoldRunning && hold != HoldUnready
	switch {
	case pod.DeletionTimestamp != nil:
		if hold == HoldTerminating {
			return nil
		}
		return k.terminate(ctx, pod)
	case podutil.IsPodTerminal(pod):
		return nil
	case pod.Status.Phase == corev1.PodPending:
		return k.start(ctx, pod, node, wantReady)
	case podutil.IsPodReady(pod) != wantReady:
		return k.updateStatus(ctx, running(pod, wantReady))
	case runsToCompletion && mayFinish:
		return k.updateStatus(ctx, finished(pod, corev1.PodSucceeded))
	}
	return nil
}

// start admits or rejects a pending pod, and runs an admitted one once its claims are bound.
func (k *kubelet) start(ctx context.Context, pod *corev1.Pod, node *corev1.Node, ready bool) error {
	why := k.admit(klog.FromContext(ctx), pod, node)
	if why != nil {
		k.recorder.Event(pod, corev1.EventTypeWarning, why.reason, why.message)
		return k.updateStatus(ctx, rejected(pod, why))
	}
	if k.claimsAreBound(pod) {
		return k.updateStatus(ctx, running(pod, ready))
	}
	k.queue.AddAfter(cache.MetaObjectToName(pod).String(), mountRetry)
	if pod.Status.StartTime != nil {
		return nil
	}
	return k.updateStatus(ctx, waiting(pod))
}

func (k *kubelet) claimsAreBound(pod *corev1.Pod) bool {
	for _, volume := range pod.Spec.Volumes {
		name := group.ClaimName(pod, &volume)
		if name == "" {
			continue
		}
		claim, err := k.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
		if err != nil || claim.Status.Phase != corev1.ClaimBound {
			return false
		}
	}
	return true
}

// terminate reports a final phase and only then removes the pod, as the real kubelet does.
func (k *kubelet) terminate(ctx context.Context, pod *corev1.Pod) error {
	if !podutil.IsPodTerminal(pod) {
		phase := corev1.PodSucceeded
		if pod.Spec.RestartPolicy != corev1.RestartPolicyAlways {
			phase = corev1.PodFailed // Its work was cut short.
		}
		return k.updateStatus(ctx, finished(pod, phase))
	}
	options := metav1.NewDeleteOptions(0)
	options.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
	return ignoreOutdated(k.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *options))
}

func (k *kubelet) updateStatus(ctx context.Context, pod *corev1.Pod) error {
	_, err := k.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, pod, metav1.UpdateOptions{})
	return ignoreOutdated(err)
}

// ignoreOutdated drops the errors that mean a newer event for the pod is on its way.
func ignoreOutdated(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

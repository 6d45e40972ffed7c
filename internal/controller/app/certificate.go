package app

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/kube/replica"
)

// reminderAnnotation is on a replica's own pod. Only that its value changes matters.
const reminderAnnotation = "berth.dev/awaiting-certificate"

// certificatePoll is how often a server that has no certificate looks for one.
const certificatePoll = 200 * time.Millisecond

// mountReminders span about a minute, after which the kubelet looks by itself.
var mountReminders = wait.Backoff{Duration: time.Second, Factor: 2, Steps: 7}

func (o *options) certificatePath() string { return filepath.Join(o.certDir, v1.TLSCertKey) }

// hasCertificate checks the size too, since the Secret is mounted before anything has been issued.
func (o *options) hasCertificate() bool {
	file, err := os.Stat(o.certificatePath())
	return err == nil && file.Size() > 0
}

// withCertificate starts a server once there is a certificate. The reconcilers do not wait for that.
func (o *options) withCertificate(serve func(context.Context) error) replica.Every {
	return func(ctx context.Context) error {
		klog.FromContext(ctx).Info("A server starts once its certificate is there", "path", o.certificatePath())
		err := wait.PollUntilContextCancel(ctx, certificatePoll, true, func(context.Context) (bool, error) {
			return o.hasCertificate(), nil
		})
		if err != nil {
			return nil //nolint:nilerr // The process was asked to stop.
		}
		return serve(ctx)
	}
}

// hastenMount gets the first certificate mounted within seconds of its issue. A kubelet refreshes a pod's Secrets only
// every 60 to 90 seconds, or when the pod changes. All that time the APIService would be unavailable, which the whole
// cluster feels. So a replica changes its own pod until the certificate is there.
func (o *options) hastenMount(writer client.Writer, reminders wait.Backoff) replica.Every {
	return func(ctx context.Context) error {
		err := wait.ExponentialBackoffWithContext(ctx, reminders, func(ctx context.Context) (bool, error) {
			if o.hasCertificate() {
				return true, nil
			}
			err := o.remindKubelet(ctx, writer)
			if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
				return false, err
			}
			return false, nil // Any other failure may pass.
		})
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Info("Leaving the certificate to the kubelet's next sync", "reason", err)
		}
		return nil
	}
}

// +kubebuilder:rbac:groups="",resources=pods,verbs=patch,namespace=berth-system

// remindKubelet changes the replica's own pod, whose name is its host name.
func (o *options) remindKubelet(ctx context.Context, writer client.Writer) error {
	name, err := os.Hostname()
	if err != nil {
		return err
	}
	pod := &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: o.namespace, Name: name}}
	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, reminderAnnotation, time.Now().Format(time.RFC3339Nano))
	return writer.Patch(ctx, pod, client.RawPatch(types.MergePatchType, patch))
}

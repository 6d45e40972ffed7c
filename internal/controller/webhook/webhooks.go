// Package webhook has berth-controller's webhooks. Neither ever refuses a request.
package webhook

import (
	"context"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"berth.dev/berth/internal/controller/groups"
)

// patience is below the timeout in the chart, so that the user hears why nothing was done.
const patience = time.Second

// Webhooks answers the API server.
type Webhooks struct {
	Model *groups.Model
	// Reader reads the scheduler's lease, without a cache that could be stale itself.
	Reader client.Reader
	// Namespace is Berth's own.
	Namespace string
}

// Handlers returns the webhooks by path.
func (w *Webhooks) Handlers() map[string]http.Handler {
	return map[string]http.Handler{
		"/schedule-pods":  &admission.Webhook{Handler: handle(w, w.schedule)},
		"/check-policies": &admission.Webhook{Handler: handle(w, w.check)},
	}
}

// handle admits an object unchanged, with a warning, if its handler fails. It checks the namespace although the chart's
// selector does too, because a system pod that waited for Berth could keep Berth from starting.
func handle[T any](w *Webhooks, handler func(context.Context, string, *T) (admission.Response, error)) admission.Handler {
	return admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		if request.Namespace == w.Namespace || strings.HasPrefix(request.Namespace, "kube-") {
			return admission.Allowed("")
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		object := new(T)
		response, err := admission.Response{}, json.Unmarshal(request.Object.Raw, object)
		if err == nil {
			response, err = handler(ctx, request.Namespace, object)
		}
		if err != nil {
			klog.FromContext(ctx).Info("Admitting an object as it is", "err", err)
			return admission.Allowed("").WithWarnings("Berth left this object as it is: " + err.Error())
		}
		return response
	})
}

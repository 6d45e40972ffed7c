package webhook

import (
	"context"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"berth.dev/berth/internal/controller/groups"
)

// patience is below the timeout in the chart, so that the user hears why nothing was done.
const patience = time.Second

// Webhooks answers the API server.
type Webhooks struct {
	Groups *groups.Model
	// Reader reads the scheduler's lease, without a cache that could be stale itself.
	Reader client.Reader
	Clock  clock.PassiveClock
	// Namespace is Berth's own.
	Namespace string
}

// Handlers returns the webhooks by the paths that the chart's configurations name.
func (w *Webhooks) Handlers() map[string]http.Handler {
	return map[string]http.Handler{
		"/schedule-pods":  &admission.Webhook{Handler: failOpen(w, w.schedule)},
		"/check-policies": &admission.Webhook{Handler: failOpen(w, w.check)},
	}
}

// reviewFunc answers a request about one object in a namespace.
type reviewFunc[T any] func(ctx context.Context, namespace string, object *T) (admission.Response, error)

// failOpen admits an object unchanged, with a warning, if its review fails or takes too long.
func failOpen[T any](w *Webhooks, review reviewFunc[T]) admission.Handler {
	return admission.HandlerFunc(func(ctx context.Context, request admission.Request) admission.Response {
		if w.exempt(request.Namespace) {
			return admission.Allowed("")
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		response, err := decodeAndReview(ctx, request, review)
		if err != nil {
			klog.FromContext(ctx).Info("Admitting an object as it is", "err", err)
			return admission.Allowed("").WithWarnings("Berth left this object as it is: " + err.Error())
		}
		return response
	})
}

// exempt reports whether a namespace is left alone. The chart's selector sees to that too, but a system pod that waited
// for Berth could keep Berth from starting.
func (w *Webhooks) exempt(namespace string) bool {
	return namespace == w.Namespace || strings.HasPrefix(namespace, "kube-")
}

func decodeAndReview[T any](ctx context.Context, request admission.Request, review reviewFunc[T]) (admission.Response, error) {
	object := new(T)
	if err := json.Unmarshal(request.Object.Raw, object); err != nil {
		return admission.Response{}, err
	}
	return review(ctx, request.Namespace, object)
}

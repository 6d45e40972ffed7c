package controllertest

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/request"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// transport answers the lists and watches of a replica's informers from the cluster's objects. A resource that the mapper
// does not know is not found, as if its CRD were not installed.
type transport struct {
	cluster *Cluster
	mapper  meta.RESTMapper
}

var requests = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := t.answer(r)
	var refusal apierrors.APIStatus
	if errors.As(err, &refusal) {
		status := refusal.Status()
		status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		body, err = encode(status)
		return response(int(status.Code), body), err
	}
	if err != nil {
		return nil, err
	}
	return response(http.StatusOK, body), nil
}

func (t transport) answer(r *http.Request) (io.ReadCloser, error) {
	info, err := requests.NewRequestInfo(r)
	if err != nil {
		return nil, err
	}
	if !info.IsResourceRequest {
		return nil, apierrors.NewServiceUnavailable("there is no discovery")
	}
	resource := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	if err := t.cluster.readErrOf(info.Resource); err != nil {
		return nil, err
	}
	kind, err := t.mapper.KindFor(resource)
	if err != nil {
		return nil, apierrors.NewNotFound(resource.GroupResource(), "")
	}
	switch info.Verb {
	case "list":
		list, err := t.list(r.Context(), kind, info)
		if err != nil {
			return nil, err
		}
		return encode(list)
	case "watch":
		return t.watch(r.Context(), kind, info)
	default:
		return nil, apierrors.NewMethodNotSupported(resource.GroupResource(), info.Verb)
	}
}

func (c *Cluster) readErrOf(resource string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.readErr[resource]
}

func emptyList(kind schema.GroupVersionKind) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
	return list
}

// isSelected heeds the only field selector that Berth's own watches use, which is that of a name.
func isSelected(info *request.RequestInfo, object metav1.Object) bool {
	return info.Name == "" || info.Name == object.GetName()
}

func (t transport) list(
	ctx context.Context, kind schema.GroupVersionKind, info *request.RequestInfo,
) (*unstructured.UnstructuredList, error) {
	list := emptyList(kind)
	err := t.cluster.Client.List(ctx, list, client.InNamespace(info.Namespace))
	list.Items = slices.DeleteFunc(list.Items, func(item unstructured.Unstructured) bool { return !isSelected(info, &item) })
	return list, err
}

// watch sends the present objects, the bookmark that ends them, and then each change, as an informer asks for. It watches
// before it lists, so a change between the two is sent twice, and none is lost.
func (t transport) watch(ctx context.Context, kind schema.GroupVersionKind, info *request.RequestInfo) (io.ReadCloser, error) {
	changes, err := t.cluster.Client.Watch(ctx, emptyList(kind), client.InNamespace(info.Namespace))
	if err != nil {
		return nil, err
	}
	present, err := t.list(ctx, kind, info)
	if err != nil {
		changes.Stop()
		return nil, err
	}
	bookmark := &unstructured.Unstructured{}
	bookmark.SetResourceVersion("1")
	bookmark.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})

	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() {
		changes.Stop()
		writer.CloseWithError(ctx.Err())
	})
	send := func(change watch.EventType, object runtime.Object) {
		object = object.DeepCopyObject()
		object.GetObjectKind().SetGroupVersionKind(kind)
		// It fails only once the informer has stopped reading.
		_ = json.NewEncoder(writer).Encode(map[string]any{"type": change, "object": object})
	}
	go func() {
		for i := range present.Items {
			send(watch.Added, &present.Items[i])
		}
		send(watch.Bookmark, bookmark)
		for change := range changes.ResultChan() {
			t.cluster.awaitRelease(ctx, info.Resource)
			if isSelected(info, change.Object.(metav1.Object)) {
				send(change.Type, change.Object)
			}
		}
	}()
	return reader, nil
}

func encode(value any) (io.ReadCloser, error) {
	data, err := json.Marshal(value)
	return io.NopCloser(bytes.NewReader(data)), err
}

func response(code int, body io.ReadCloser) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: body}
}

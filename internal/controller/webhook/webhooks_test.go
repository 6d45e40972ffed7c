package webhook

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	admissionv1 "k8s.io/api/admission/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/controller/controllertest"
	"berth.dev/berth/internal/fixture"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	shop          = fixture.Namespace
	ownNamespace  = "berth-system"
	handedToBerth = `[{"op":"add","path":"/spec/schedulerName","value":"berth"}]`
)

// world has a standby that serves the webhooks, nodes in the zones a, a and b, and a scheduler that has just renewed its lease.
type world struct {
	*controllertest.Cluster
	t        *testing.T
	nodes    []*v1.Node
	lease    *coordinationv1.Lease
	webhooks *Webhooks
	handlers map[string]http.Handler
}

func inWorld(t *testing.T, test func(w *world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{Cluster: controllertest.NewCluster(t), t: t, nodes: fixture.Nodes("a", "a", "b")}
		w.CreateNodes(w.nodes)
		replica := w.NewReplica("")
		replica.StartAsStandby()
		w.lease = &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Namespace: ownNamespace, Name: "berth"},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity:       new("scheduler"),
				LeaseDurationSeconds: new(int32(15)),
				RenewTime:            new(metav1.NowMicro()),
			},
		}
		w.Create(w.lease)
		w.webhooks = &Webhooks{Groups: replica.Groups, Reader: w.Client, Clock: replica.Clock, Namespace: ownNamespace}
		w.handlers = w.webhooks.Handlers()
		test(w)
	})
}

// review asks a webhook about an object, as the API server does, and checks that it is admitted.
func (w *world) review(path, namespace string, object any) (patch, warnings string) {
	w.t.Helper()
	raw, err := json.Marshal(object)
	if err != nil {
		w.t.Error(err)
	}
	review := admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Request:  &admissionv1.AdmissionRequest{UID: "request", Namespace: namespace, Object: runtime.RawExtension{Raw: raw}},
	}
	body, err := json.Marshal(review)
	if err != nil {
		w.t.Error(err)
	}
	request := httptest.NewRequestWithContext(w.t.Context(), http.MethodPost, path, bytes.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	answer := httptest.NewRecorder()

	w.handlers[path].ServeHTTP(answer, request)

	if err := json.Unmarshal(answer.Body.Bytes(), &review); err != nil || !review.Response.Allowed {
		w.t.Errorf("the object is not admitted: %s", answer.Body)
		return "", ""
	}
	return string(review.Response.Patch), strings.Join(review.Response.Warnings, "\n")
}

func (w *world) wantWarning(got, want string) {
	w.t.Helper()
	if !strings.Contains(got, want) || (got == "") != (want == "") {
		w.t.Errorf("the warnings are %q, want %q", got, want)
	}
}

// newMember returns a member for the default scheduler as the API server shows it: without a name or a namespace.
func newMember() *v1.Pod {
	return &v1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "db-", Labels: map[string]string{berth.LabelGroup: "db"}},
		Spec:       v1.PodSpec{SchedulerName: v1.DefaultSchedulerName},
	}
}

// silentReader never answers.
type silentReader struct{ client.Reader }

func (silentReader) Get(ctx context.Context, _ client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestOnlyANewMemberForTheDefaultSchedulerIsHandedToBerth(t *testing.T) {
	for name, tc := range map[string]struct {
		namespace string
		change    func(*v1.Pod)
		wantPatch string
	}{
		"such a member":             {namespace: shop, wantPatch: handedToBerth},
		"a pod in no group":         {namespace: shop, change: func(pod *v1.Pod) { pod.Labels = nil }},
		"one with a node":           {namespace: shop, change: func(pod *v1.Pod) { pod.Spec.NodeName = "n" }},
		"one for another scheduler": {namespace: shop, change: func(pod *v1.Pod) { pod.Spec.SchedulerName = "other" }},
		"one in a system namespace": {namespace: "kube-system"},
		"one in Berth's namespace":  {namespace: ownNamespace},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				pod := newMember()
				if tc.change != nil {
					tc.change(pod)
				}
				patch, warnings := w.review("/schedule-pods", tc.namespace, pod)
				if patch != tc.wantPatch {
					w.t.Errorf("the patch is %q, want %q", patch, tc.wantPatch)
				}
				w.wantWarning(warnings, "")
			})
		})
	}
}

func TestAnObjectThatCannotBeDecodedIsAdmitted(t *testing.T) {
	inWorld(t, func(w *world) {
		for path := range w.handlers {
			_, warnings := w.review(path, shop, map[string]any{"spec": "text"})
			w.wantWarning(warnings, "Berth left this object as it is")
		}
	})
}

func TestAPolicyIsWarnedOfTheGroupsThatCannotMeetIt(t *testing.T) {
	inWorld(t, func(w *world) {
		for i := range maxWarnings + 2 {
			w.RunGroup(shop, fmt.Sprint("db", i), w.nodes...)
		}

		_, warnings := w.review("/check-policies", shop, controllertest.Policy(shop, "all", berth.Placement{Survive: v1.LabelTopologyZone}))
		if got := strings.Count(warnings, "cannot meet it"); got != maxWarnings {
			w.t.Errorf("%d groups are named, want %d: %s", got, maxWarnings, warnings)
		}

		_, warnings = w.review("/check-policies", shop, controllertest.Policy(shop, "all", berth.Placement{Survive: v1.LabelHostname}))
		w.wantWarning(warnings, "")
	})
}

func TestManyRequestsAreAnsweredAtOnceWhileNodesChange(t *testing.T) {
	inWorld(t, func(w *world) {
		w.RunGroup(shop, "db", w.nodes...)
		var requests sync.WaitGroup
		for i := range 8 {
			requests.Go(func() {
				node := fixture.Nodes("a")[0]
				node.Name = fmt.Sprint("new", i)
				if err := w.Client.Create(w.t.Context(), node); err != nil {
					w.t.Error(err)
				}
				if patch, _ := w.review("/schedule-pods", shop, newMember()); patch != handedToBerth {
					w.t.Errorf("the patch is %q", patch)
				}
				_, warnings := w.review("/check-policies", shop, controllertest.Policy(shop, "all", berth.Placement{Survive: v1.LabelTopologyZone}))
				w.wantWarning(warnings, "group db cannot meet it")
			})
		}
		requests.Wait()
	})
}

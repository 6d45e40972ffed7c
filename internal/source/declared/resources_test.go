package declared_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/rest"
	coscheduling "sigs.k8s.io/scheduler-plugins/apis/scheduling/v1alpha1"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/source/declared"
)

func builtin(t *testing.T, name string) *recognise.Recogniser {
	t.Helper()
	set, err := recognise.New(field.NewPath("recognisers"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return set.Named(name)
}

// podIn returns a pod of the namespace shop that names a PodGroup, or none for "".
func podIn(podGroup string) *v1.Pod {
	return &v1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Labels: map[string]string{coscheduling.PodGroupLabel: podGroup}}}
}

// watchFailing watches a server that answers every request with one status code. asked names the resources that it was
// asked for.
func watchFailing(t *testing.T, code int) (resources *declared.Resources, asked func() string) {
	t.Helper()
	var mu sync.Mutex
	names := sets.New[string]()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		names.Insert(path.Base(request.URL.Path))
		w.WriteHeader(code)
	}))
	t.Cleanup(server.Close)
	resources, err := declared.Watch(t.Context(), &rest.Config{Host: server.URL}, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	return resources, func() string {
		mu.Lock()
		defer mu.Unlock()
		return strings.Join(sets.List(names), " ")
	}
}

// catchUp reads all that concerns a pod.
func catchUp(t *testing.T, resources *declared.Resources, pod *v1.Pod, recogniser *recognise.Recogniser) error {
	t.Helper()
	err := resources.CatchUpPolicies(t.Context(), pod.Namespace)
	for _, source := range resources.SizeSources(pod, recogniser) {
		err = errors.Join(err, source.CatchUp(t.Context(), pod.Namespace))
	}
	return err
}

func TestOnlyWhatConcernsAPodIsAskedFor(t *testing.T) {
	for name, tc := range map[string]struct {
		podGroup, operator string
		want               []string
	}{
		"a plain pod":                    {want: []string{"placementpolicies"}},
		"a pod of a PodGroup":            {podGroup: "gang", want: []string{"placementpolicies", "podgroups"}},
		"an operator with a resource":    {operator: "cloudnative-pg", want: []string{"clusters", "placementpolicies"}},
		"an operator without a resource": {operator: "rabbitmq", want: []string{"placementpolicies"}},
	} {
		t.Run(name, func(t *testing.T) {
			resources, asked := watchFailing(t, http.StatusNotFound)
			if err := catchUp(t, resources, podIn(tc.podGroup), builtin(t, tc.operator)); err != nil {
				t.Fatal(err)
			}
			if got := strings.Fields(asked()); !slices.Equal(got, tc.want) {
				t.Errorf("the server was asked for %v, want %v", got, tc.want)
			}
			if count, all := resources.Tried(); count != len(tc.want) || !all || !resources.Watched() {
				t.Errorf("Tried gives %d and %t, and Watched %t, want %d, true and true", count, all, resources.Watched(), len(tc.want))
			}
		})
	}
}

func TestOnlyAResourceThatIsNotInstalledIsKnownToBeEmpty(t *testing.T) {
	for name, tc := range map[string]struct {
		code         int
		wantError    bool
		wantUnlisted bool
		wantReason   metav1.StatusReason
	}{
		"not installed":      {code: http.StatusNotFound, wantReason: metav1.StatusReasonNotFound},
		"not permitted":      {code: http.StatusForbidden, wantError: true, wantUnlisted: true, wantReason: metav1.StatusReasonForbidden},
		"a server that errs": {code: http.StatusInternalServerError, wantError: true, wantUnlisted: true},
	} {
		t.Run(name, func(t *testing.T) {
			resources, _ := watchFailing(t, tc.code)
			operator := builtin(t, "cloudnative-pg")
			if err := catchUp(t, resources, podIn(""), operator); (err != nil) != tc.wantError {
				t.Errorf("CatchUp returned %v", err)
			}
			got := fmt.Sprint(resources.PoliciesUnlisted(), resources.SizeUnlisted(operator))
			if want := fmt.Sprint(tc.wantUnlisted, tc.wantUnlisted); got != want {
				t.Errorf("policies and sizes are unlisted: got %s, want %s", got, want)
			}
			if err := resources.SizeUnreadable(operator); apierrors.ReasonForError(err) != tc.wantReason {
				t.Errorf("sizes are unreadable because of %v, want %q", err, tc.wantReason)
			}
		})
	}
}

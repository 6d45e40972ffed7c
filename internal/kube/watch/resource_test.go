package watch_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"berth.dev/berth/internal/kube/watch"
)

// server is an API server whose watch delivers only what a test sends.
type server struct {
	dynamic.NamespaceableResourceInterface
	listed  atomic.Pointer[unstructured.UnstructuredList]
	events  *apiwatch.RaceFreeFakeWatcher
	changes atomic.Int32
}

func (s *server) Resource(schema.GroupVersionResource) dynamic.NamespaceableResourceInterface {
	return s
}
func (s *server) Namespace(string) dynamic.ResourceInterface { return s }
func (s *server) IsWatchListSemanticsUnSupported() bool      { return true }

func (s *server) Watch(context.Context, metav1.ListOptions) (apiwatch.Interface, error) {
	return s.events, nil
}

func (s *server) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	if list := s.listed.Load(); list != nil {
		return list.DeepCopy(), nil
	}
	return nil, apierrors.NewNotFound(schema.GroupResource{}, "")
}

func (s *server) hold(version int, objects ...*unstructured.Unstructured) {
	list := &unstructured.UnstructuredList{}
	list.SetResourceVersion(strconv.Itoa(version))
	for _, o := range objects {
		list.Items = append(list.Items, *o)
	}
	s.listed.Store(list)
}

func object(name string, version int) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetNamespace("shop")
	o.SetName(name)
	o.SetResourceVersion(strconv.Itoa(version))
	return o
}

// run watches a server, with a simulated clock. The value of an object is its resource version.
func run(t *testing.T, installed bool, test func(*testing.T, *server, *watch.Resource[string])) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := &server{events: apiwatch.NewRaceFreeFake()}
		if installed {
			s.hold(1, object("old", 1))
		}
		r := watch.Watch(t.Context(), s, schema.GroupVersionResource{Resource: "things"},
			func(o *unstructured.Unstructured) (string, error) {
				if o.GetName() == "bad" {
					return "", errors.New("bad")
				}
				return o.GetResourceVersion(), nil
			}, func(string) { s.changes.Add(1) })
		synctest.Wait()
		s.changes.Store(0)
		test(t, s, r)
	})
}

func want(t *testing.T, s *server, r *watch.Resource[string], values string, changes int32) {
	t.Helper()
	synctest.Wait()
	if got := fmt.Sprint(r.List("shop")); got != "map["+values+"]" || s.changes.Load() != changes {
		t.Errorf("got %s after %d changes, want [%s] after %d", got, s.changes.Load(), values, changes)
	}
}

func TestResourceThatIsInstalledLater(t *testing.T) {
	run(t, false, func(t *testing.T, s *server, r *watch.Resource[string]) {
		t.Helper()
		r.Freshen(t.Context(), "shop", time.Now())
		want(t, s, r, "", 0)
		if !apierrors.IsNotFound(r.Unreadable()) {
			t.Errorf("it is unreadable because of %v, want NotFound", r.Unreadable())
		}
		s.hold(2, object("new", 2))
		time.Sleep(5 * time.Second)
		want(t, s, r, "new:2", 1)
		if err := r.Unreadable(); err != nil || !r.Synced() {
			t.Errorf("it is still unreadable or not synced: %v", err)
		}
	})
}

func TestFreshenIsAheadOfALateWatch(t *testing.T) {
	run(t, true, func(t *testing.T, s *server, r *watch.Resource[string]) {
		t.Helper()
		s.hold(4, object("new", 2), object("bad", 3))
		want(t, s, r, "old:1", 0)
		r.Freshen(t.Context(), "shop", time.Now())
		want(t, s, r, "new:2", 0)

		s.events.Add(object("new", 5))
		s.events.Add(object("newer", 6))
		want(t, s, r, "new:5 newer:6", 2)
		s.events.Delete(object("new", 7))
		want(t, s, r, "newer:6", 3)
	})
}

func TestObjectDeletedDuringAReadIsAnnouncedWhenThatEnds(t *testing.T) {
	run(t, true, func(t *testing.T, s *server, r *watch.Resource[string]) {
		t.Helper()
		s.events.Delete(object("old", 2))
		want(t, s, r, "", 1)
		r.Freshen(t.Context(), "shop", time.Now())
		time.Sleep(time.Minute)
		want(t, s, r, "", 2)
	})
}

func TestSpecAndLabelsAreChangesButStatusIsNot(t *testing.T) {
	run(t, true, func(t *testing.T, s *server, r *watch.Resource[string]) {
		t.Helper()
		s.events.Modify(object("old", 2))
		want(t, s, r, "old:2", 0)
		relabelled, edited := object("old", 3), object("old", 4)
		relabelled.SetLabels(map[string]string{"cluster": "db"})
		edited.SetLabels(relabelled.GetLabels())
		edited.SetGeneration(2)
		s.events.Modify(relabelled)
		want(t, s, r, "old:3", 1)
		s.events.Modify(edited)
		want(t, s, r, "old:4", 2)
	})
}

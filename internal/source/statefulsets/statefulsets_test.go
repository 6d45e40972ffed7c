package statefulsets

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/group"
)

const (
	kruise = "apps.kruise.io/v1beta1"
	tidb   = "apps.pingcap.com/v1"
)

func TestASetGivesItsOrdinalsOrSaysWhatIsWrong(t *testing.T) {
	for name, tc := range map[string]struct {
		apiVersion, annotations, spec string
		want                          []int
		wantErr                       string
	}{
		"one by default":       {apiVersion: kruise, want: []int{0}},
		"an older version":     {apiVersion: "apps.kruise.io/v1alpha1", spec: "replicas: 2", want: []int{0, 1}},
		"numbers and ranges":   {apiVersion: kruise, spec: "replicas: 4, reserveOrdinals: [7, 1, '3-5', '4']", want: []int{0, 2, 6, 8}},
		"a later start":        {apiVersion: kruise, spec: "replicas: 2, ordinals: {start: 3}, reserveOrdinals: [0-3]", want: []int{4, 5}},
		"a huge range":         {apiVersion: kruise, spec: "replicas: 2, reserveOrdinals: [1-2000000000]", want: []int{0, 2000000001}},
		"fields of its own":    {apiVersion: kruise, spec: "updateStrategy: {rollingUpdate: {partition: 10%}}", want: []int{0}},
		"deleted slots":        {apiVersion: tidb, annotations: "delete-slots: '[9, 1]'", spec: "replicas: 3", want: []int{0, 2, 3}},
		"the other's way":      {apiVersion: kruise, annotations: "delete-slots: '[0]'", want: []int{0}},
		"Berth's own, forged":  {apiVersion: tidb, annotations: "berth.dev/skipped-ordinals: 0-5", want: []int{0}},
		"a range in reverse":   {apiVersion: kruise, spec: "reserveOrdinals: [1, 5-3]", wantErr: "spec.reserveOrdinals[1]"},
		"a negative ordinal":   {apiVersion: kruise, spec: "reserveOrdinals: [-1]", wantErr: "spec.reserveOrdinals[0]"},
		"a negative start":     {apiVersion: kruise, spec: "ordinals: {start: -1}", wantErr: "spec.ordinals.start"},
		"a negative size":      {apiVersion: tidb, spec: "replicas: -1", wantErr: "spec.replicas"},
		"a size that is text":  {apiVersion: tidb, spec: "replicas: three", wantErr: "spec.replicas"},
		"slots without a list": {apiVersion: tidb, annotations: "delete-slots: '1,2'", wantErr: "delete-slots"},
	} {
		t.Run(name, func(t *testing.T) {
			object := &unstructured.Unstructured{}
			text := "{apiVersion: " + tc.apiVersion + ", kind: StatefulSet, metadata: {name: db, annotations: {" + tc.annotations +
				"}}, spec: {" + tc.spec + "}}"
			if err := yaml.Unmarshal([]byte(text), object); err != nil || !IsOther(object.GroupVersionKind()) {
				t.Fatalf("%s is no such set: %v", text, err)
			}
			set, err := Convert(object)
			if tc.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), tc.wantErr) {
					t.Errorf("got the error %v, want one about %s", err, tc.wantErr)
				}
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if got := group.OrdinalsOf(set).List(); !slices.Equal(got, tc.want) {
				t.Errorf("got %v, want %v", got, tc.want)
			}
		})
	}
}

func TestOfTwoSetsWithOneNameTheOneInUseCounts(t *testing.T) {
	newSet := func(apiVersion string, replicas int32, deleted *metav1.Time) *appsv1.StatefulSet {
		return &appsv1.StatefulSet{
			TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion},
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db", DeletionTimestamp: deleted},
			Spec:       appsv1.StatefulSetSpec{Replicas: &replicas},
		}
	}
	for name, tc := range map[string]struct {
		own       *appsv1.StatefulSet
		wantOther bool
	}{
		"both want pods":                   {own: newSet("", 3, nil)},
		"Kubernetes' own is scaled to 0":   {own: newSet("", 0, nil), wantOther: true},
		"Kubernetes' own is being deleted": {own: newSet("", 3, new(metav1.Now())), wantOther: true},
	} {
		t.Run(name, func(t *testing.T) {
			other := newSet(kruise, 3, nil)
			want := tc.own
			if tc.wantOther {
				want = other
			}
			store := NewStore(cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{}))
			err := store.AddIndexers(cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})
			if err != nil || store.Add(tc.own) != nil || store.others[0].Add(other) != nil {
				t.Fatal("the store cannot be filled", err)
			}
			byKey, _, _ := store.GetByKey("shop/db")
			byIndex, _ := store.ByIndex(cache.NamespaceIndex, "shop")
			if byKey != want || !slices.Equal(byIndex, []any{want}) || !slices.Equal(store.List(), []any{want}) {
				t.Errorf("the store gives %v by key and %v by index, want %v", byKey, byIndex, want)
			}
			for _, sets := range [][]*appsv1.StatefulSet{{tc.own, other}, {other, tc.own}} {
				if got := Distinct(sets); len(got) != 1 || got[0] != want {
					t.Errorf("Distinct gives %v, want %v", got, want)
				}
			}
		})
	}
}

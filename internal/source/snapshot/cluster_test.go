package snapshot

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
)

// answers are an API server's, by path and continuation: a body, or a status code. Any other path is not found.
type answers map[string]any

func (a answers) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if request.URL.Path == "/version" {
		_, _ = fmt.Fprint(w, `{"major": "1", "minor": "37"}`)
		return
	}
	switch answer := a[request.URL.Path+request.URL.Query().Get("continue")].(type) {
	case string:
		_, _ = fmt.Fprint(w, answer)
	case int:
		w.WriteHeader(answer)
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

func (a answers) read(t *testing.T, request Request) (*Snapshot, error) {
	t.Helper()
	server := httptest.NewServer(a)
	defer server.Close()
	return FromCluster(t.Context(), &rest.Config{Host: server.URL}, request)
}

// podPage is a page of one pod, with the token of the next page or "".
func podPage(name, next string) string {
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "PodList", "metadata": {"continue": %q}, "items": [{"metadata": {"name": %q}}]}`,
		next, name)
}

func TestAClusterIsReadAsFarAsTheUserMay(t *testing.T) {
	const all, shop = "/api/v1/pods", "/api/v1/namespaces/shop/pods"
	const discovery = `{"resources": [{"name": "pods"}]}`
	type outcome struct {
		Pods, Namespace, Missing string
		LacksHere, LacksThere    bool
	}
	for name, tc := range map[string]struct {
		answers answers
		only    bool
		want    outcome
	}{
		"every page of every namespace": {
			answers: answers{all: podPage("a", "2"), all + "2": podPage("b", "")},
			want:    outcome{Pods: "ab"},
		},
		"one namespace on request": {
			answers: answers{all: podPage("a", ""), shop: podPage("s", "")},
			only:    true,
			want:    outcome{Pods: "s", Namespace: "shop"},
		},
		"one namespace for want of more": {
			answers: answers{all: http.StatusForbidden, shop: podPage("s", "")},
			want:    outcome{Pods: "s", Namespace: "shop", Missing: "you may list them only in namespace shop", LacksThere: true},
		},
		"nothing": {
			answers: answers{all: http.StatusForbidden, shop: http.StatusForbidden, "/api/v1": discovery},
			want:    outcome{Missing: "you may not list them", LacksHere: true, LacksThere: true},
		},
		"what is not installed is not missing": {},
		"nor is it when it is forbidden too": {
			answers: answers{all: http.StatusForbidden, shop: http.StatusForbidden, "/api/v1": `{"resources": []}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := tc.answers.read(t, Request{Namespace: "shop", Only: tc.only, Resources: []string{Pods}, PageSize: 1})
			if err != nil {
				t.Fatal(err)
			}
			got := outcome{Namespace: s.Namespace, Missing: s.Missing[Pods], LacksHere: s.Lacks(Pods, "shop"), LacksThere: s.Lacks(Pods, "blog")}
			for _, pod := range s.Pods {
				got.Pods += pod.Name
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAFaultOfTheServerNamesTheResource(t *testing.T) {
	_, err := answers{"/api/v1/nodes": http.StatusInternalServerError}.read(t, Request{})
	if err == nil || !strings.HasPrefix(err.Error(), "listing nodes: ") {
		t.Errorf("got %v, want an error about nodes", err)
	}
}

func TestAnOperatorsResourceIsReadOnceHoweverManyRecognisersNameIt(t *testing.T) {
	operator := builtinRecognisers(t).Named("cloudnative-pg")
	server := answers{"/apis/postgresql.cnpg.io/v1/clusters": `{"apiVersion": "postgresql.cnpg.io/v1", "kind": "ClusterList",
		"items": [{"metadata": {"name": "db"}}]}`}
	request := Request{Resources: []string{Nodes}}
	request.Recognisers = append(request.Recognisers, operator, operator)
	s, err := server.read(t, request)
	if err != nil || len(s.ReadBy(operator)) != 1 {
		t.Errorf("got %+v and %v, want one cluster", s, err)
	}
}

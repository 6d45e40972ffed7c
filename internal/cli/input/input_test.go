package input

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	v1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
)

func writeFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// newReader returns a reader whose kubeconfig has one context, for a server and the namespace shop.
func newReader(t *testing.T, server string, args ...string) *Reader {
	t.Helper()
	kubeconfig := writeFile(t, `{apiVersion: v1, kind: Config, current-context: test,
  clusters: [{name: test, cluster: {server: "`+server+`"}}],
  contexts: [{name: test, context: {cluster: test, namespace: shop}}]}`)
	reader := NewReader(genericiooptions.NewTestIOStreamsDiscard())
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	reader.AddFlags(flags)
	if err := flags.Parse(append(args, "--kubeconfig", kubeconfig)); err != nil {
		t.Fatal(err)
	}
	return reader
}

func TestTheContextGivesANamespaceOnlyToACluster(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	for args, want := range map[string]string{
		"":                    "shop",
		"-n billing":          "billing",
		"--from x":            "default",
		"--from x -n billing": "billing",
	} {
		got, err := newReader(t, server.URL, strings.Fields(args)...).Namespace()
		if err != nil || got != want {
			t.Errorf("%q: got %q and %v, want %q", args, got, err, want)
		}
	}
}

func configFor(scheduler string) string {
	return "{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, profiles: [{schedulerName: " + scheduler + "}]}"
}

// serverWithConfig answers a request for Berth's ConfigMap with a status, and forbids every list.
func serverWithConfig(t *testing.T, status int) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch request.URL.Path {
		case "/version":
			_, _ = w.Write([]byte(`{"major": "1", "minor": "37"}`))
		case "/api/v1/namespaces/berth-system/configmaps/berth-scheduler":
			w.WriteHeader(status)
			_ = json.NewEncoder(w).Encode(v1.ConfigMap{Data: map[string]string{"config.yaml": "---\n" + configFor("installed")}})
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestWhichConfigurationApplies(t *testing.T) {
	given := []string{"--config", writeFile(t, "---\n"+configFor("given"))}
	for name, tc := range map[string]struct {
		status int
		args   []string
		// want is the name of the configuration's profile, and is empty for an error.
		want string
	}{
		"the installed one":             {status: http.StatusOK, want: "installed"},
		"the flag before that":          {status: http.StatusOK, args: given, want: "given"},
		"the defaults if there is none": {status: http.StatusNotFound, want: "berth"},
		"the defaults if it is hidden":  {status: http.StatusForbidden, want: "berth"},
		"no guess if the server fails":  {status: http.StatusInternalServerError},
	} {
		t.Run(name, func(t *testing.T) {
			_, settings, err := newReader(t, serverWithConfig(t, tc.status), tc.args...).Read(t.Context(), Scope{})
			got := ""
			if err == nil {
				got = settings.Configuration.Profiles[0].SchedulerName
			}
			if got != tc.want {
				t.Errorf("got profile %q and error %v, want %q", got, err, tc.want)
			}
		})
	}
}

package integration

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/version"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/sandbox"
)

// operatorWorld has a cluster of its own, for berth-operator.
type operatorWorld struct {
	*world
	objects  client.Client
	operator *sandbox.Operator
}

func newOperatorWorld(t *testing.T, options sandbox.Options) *operatorWorld {
	t.Helper()
	w := &operatorWorld{world: newPrivateWorld(t, options)}
	scheme := runtime.NewScheme()
	w.must(errors.Join(clientscheme.AddToScheme(scheme), berth.AddToScheme(scheme)))
	var err error
	w.objects, err = client.New(w.Config, client.Options{Scheme: scheme, Log: klog.Background()})
	w.must(err)
	if !options.SkipInstall {
		w.must(w.EnableOperator(w.ctx))
	}
	t.Cleanup(w.wantOperatorPermitted)
	return w
}

// step runs a part of the test, after the last and on the same cluster.
func (w *operatorWorld) step(name string, run func(*operatorWorld)) {
	outer := w.t
	outer.Run(name, func(t *testing.T) {
		w.t = t
		defer func() { w.t = outer }()
		run(w)
	})
}

func (w *operatorWorld) startOperator(flags ...string) {
	w.t.Helper()
	var err error
	w.operator, err = w.StartOperator(w.ctx, flags...)
	w.must(err)
}

func (w *operatorWorld) wantOperatorPermitted() {
	if w.operator == nil {
		return
	}
	log, err := os.ReadFile(w.operator.LogPath())
	w.must(err)
	for line := range strings.Lines(string(log)) {
		if strings.Contains(line, `berth-operator\" cannot`) {
			w.t.Errorf("the operator lacks a permission: %s", line)
		}
	}
	if w.t.Failed() {
		w.t.Logf("the operator's log ends:\n%s", w.operator.LogTail())
	}
}

func scaffoldManifest(name, spec string) []byte {
	return fmt.Appendf(nil, "{apiVersion: berth.dev/v1alpha1, kind: ServiceScaffold, metadata: {name: %q}, spec: %s}", name, spec)
}

func certificateManifest(name, spec string) []byte {
	return fmt.Appendf(nil, "{apiVersion: berth.dev/v1alpha1, kind: Certificate, metadata: {name: %q}, spec: %s}", name, spec)
}

func (w *operatorWorld) applyScaffold(name, spec string) {
	w.t.Helper()
	w.must(w.Apply(w.ctx, "", scaffoldManifest(name, spec)))
}

// applyCertificate makes one whose DNS name and Secret have its own name. more is further fields of the spec.
func (w *operatorWorld) applyCertificate(namespace, name, more string) {
	w.t.Helper()
	w.must(w.Apply(w.ctx, namespace, certificateManifest(name, fmt.Sprintf("{secretName: %s, dnsNames: [%[1]s], %s}", name, more))))
}

// has reads an object, and reports whether there is one.
func (w *operatorWorld) has(namespace, name string, object client.Object) bool {
	w.t.Helper()
	err := w.objects.Get(w.ctx, client.ObjectKey{Namespace: namespace, Name: name}, object)
	w.must(client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

// secret returns an empty one if there is none.
func (w *operatorWorld) secret(namespace, name string) *corev1.Secret {
	w.t.Helper()
	secret := &corev1.Secret{}
	w.has(namespace, name, secret)
	return secret
}

func hasReason(conditions []metav1.Condition, conditionType string, generation int64, reason string) bool {
	found := meta.FindStatusCondition(conditions, conditionType)
	return found != nil && found.ObservedGeneration == generation && found.Reason == reason
}

func (w *operatorWorld) scaffoldIs(name, reason string) bool {
	s := &berth.ServiceScaffold{}
	return w.has("", name, s) && s.Status.ObservedGeneration == s.Generation &&
		hasReason(s.Status.Conditions, berth.ConditionReady, s.Generation, reason)
}

func (w *operatorWorld) awaitScaffold(name, reason string) {
	w.t.Helper()
	w.eventually("scaffold "+name+" has the reason "+reason, func() bool { return w.scaffoldIs(name, reason) })
}

func (w *operatorWorld) certificateIs(namespace, name, reason string) bool {
	c := &berth.Certificate{}
	return w.has(namespace, name, c) && c.Status.ObservedGeneration == c.Generation &&
		hasReason(c.Status.Conditions, berth.ConditionUpToDate, c.Generation, reason)
}

func (w *operatorWorld) awaitCertificate(namespace, name, reason string) {
	w.t.Helper()
	w.eventually("certificate "+name+" has the reason "+reason, func() bool { return w.certificateIs(namespace, name, reason) })
}

// catalog returns its files.
func (w *operatorWorld) catalog() map[string]string {
	catalog := &corev1.ConfigMap{}
	w.has(sandbox.BerthNamespace, "berth-catalog", catalog)
	return catalog.Data
}

// awaitEventAbout waits for an Event of any type. That of a scaffold is in the namespace default.
func (w *operatorWorld) awaitEventAbout(namespace, name, reason, phrase string) {
	w.t.Helper()
	w.eventually(name+" has the event "+reason+": "+phrase, func() bool {
		events := &corev1.EventList{}
		about := client.MatchingFields{"involvedObject.name": name, "reason": reason}
		w.must(w.objects.List(w.ctx, events, client.InNamespace(namespace), about))
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, phrase) })
	})
}

// awaitOperatorAtRest waits until each controller that has had work is done with it, and returns that scrape.
func (w *operatorWorld) awaitOperatorAtRest() (scrape string) {
	w.t.Helper()
	token, err := w.ServiceAccountToken(w.ctx, sandbox.BerthNamespace, sandbox.OperatorName)
	w.must(err)
	w.runKubectl("create", "clusterrolebinding", "scraper", "--clusterrole=system:monitoring", "--serviceaccount=berth-system:berth-operator")
	w.eventually("the operator is at rest", func() bool {
		scrape, err = w.operator.MetricsAs(w.ctx, token)
		if err != nil {
			return false
		}
		for _, name := range []string{"scaffold", "certificate", "postgres"} {
			added, _ := w.metricIn(scrape, fmt.Sprintf(`workqueue_adds_total{controller=%q,name=%[1]q}`, name))
			done, _ := w.metricIn(scrape, fmt.Sprintf(`workqueue_work_duration_seconds_count{controller=%q,name=%[1]q}`, name))
			workers, _ := w.metricIn(scrape, fmt.Sprintf(`controller_runtime_max_concurrent_reconciles{controller=%q}`, name))
			hasWork := name != "postgres" || w.database().Name != ""
			if workers == 0 || done < added || (added == 0 && hasWork) {
				return false
			}
		}
		return true
	})
	return scrape
}

// killer runs the operator behind a proxy, which lets one write through at a time.
type killer struct {
	*operatorWorld
	proxy      *proxy
	kubeconfig string
	kills      int
}

func (w *operatorWorld) newKiller() *killer {
	p := w.startProxyAs(sandbox.OperatorName)
	return &killer{operatorWorld: w, proxy: p, kubeconfig: w.kubeconfigFor(p)}
}

// dieUntil starts one process after another, each of which is killed at its first write. It checks the cluster after each.
func (k *killer) dieUntil(what string, isDone func() bool, check func()) {
	k.t.Helper()
	for !isDone() {
		hasWritten := k.proxy.cutAfterWrite()
		var err error
		k.operator, err = k.StartBareOperator(k.ctx, k.kubeconfig)
		k.must(err)
		k.eventually("the operator writes, on the way to where "+what, func() bool {
			select {
			case <-hasWritten:
				return true
			default:
				return isDone()
			}
		})
		k.operator.Kill()
		check()
		k.kills++
		if k.kills > 200 {
			k.t.Fatalf("it never comes to where %s", what)
		}
	}
}

// wantNoWrite starts a process that finds everything settled, and returns its metrics.
func (k *killer) wantNoWrite() (scrape string) {
	k.t.Helper()
	k.proxy.cut()()
	before := k.proxy.countWrites()
	// The images are those of a process without the chart's flags.
	k.startOperator("--kubeconfig="+k.kubeconfig, "--leader-elect=false", "--postgres-priority-class=",
		"--postgres-image=localhost/berth-postgres:"+version.Version, "--supervisor-image=localhost/berth:"+version.Version)
	scrape = k.awaitOperatorAtRest()
	if writes := k.proxy.countWrites() - before; writes > 0 {
		k.t.Errorf("it has made %d writes", writes)
	}
	return scrape
}

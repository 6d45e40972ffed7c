package integration

import (
	"bytes"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"berth.dev/berth/internal/pki"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/sandbox"
)

// wantNoPartAlone looks for the states in which callers are cut off, or pods refused.
func (w *operatorWorld) wantNoPartAlone(namespace string) {
	w.t.Helper()
	policy := &networkingv1.NetworkPolicy{}
	if w.has(namespace, "berth-scaffold", policy) && !w.has(namespace, "berth-scaffold-allow", policy) {
		w.t.Error("ingress is denied, also to the namespaces that are allowed")
	}
	if w.has(namespace, "berth-scaffold", &corev1.ResourceQuota{}) && !w.has(namespace, "berth-scaffold", &corev1.LimitRange{}) {
		w.t.Error("there is a quota without default requests")
	}
}

func TestTheOperatorCanBeKilledAfterEveryWrite(t *testing.T) {
	w := newOperatorWorld(t, sandbox.Options{})
	k := w.newKiller()

	for _, spec := range []string{
		"{team: payments, namespace: {labels: {for-now: x}}}",
		"{team: payments, network: {enabled: false}, quota: {enabled: false}, limitRange: {enabled: false}}",
		"{team: sales}",
	} {
		w.applyScaffold("shop", spec)
		k.dieUntil("the scaffold is "+spec, func() bool { return w.scaffoldIs("shop", "InPlace") }, func() { w.wantNoPartAlone("shop") })
	}
	w.wantParts("shop", defaultParts)
	if labels := w.namespaceNamed("shop").Labels; len(labels) != 4 || labels[berth.LabelTeam] != "sales" {
		t.Errorf("the namespace has the labels %v", labels)
	}

	w.applyCertificate("shop", "server", "")
	w.applyCertificate("shop", "client", "")
	bothAre := func(reason string) func() bool {
		return func() bool {
			return w.certificateIs("shop", "server", reason) && w.certificateIs("shop", "client", reason)
		}
	}
	k.dieUntil("the certificates are ready", bothAre("Current"), func() {})

	first := w.secret("shop", "server")
	shakeHands := func() {
		w.must(handshake(w.ctx, w.secret("shop", "client"), w.secret("shop", "server"), "server"))
		w.must(handshake(w.ctx, w.secret("shop", "server"), w.secret("shop", "client"), "client"))
	}
	w.must(w.objects.Delete(w.ctx, w.secret("shop", berth.AuthoritySecretName)))
	isPublished := func() bool {
		return w.secret("shop", berth.AuthoritySecretName).Annotations["berth.dev/published-at"] != ""
	}
	k.dieUntil("a new CA is published", isPublished, shakeHands)
	k.dieUntil("the certificates wait for it", bothAre("AwaitingTrust"), shakeHands)

	// The waits are 15 and 90 days. Their ends are stored, so the test can bring them forward.
	endWait := func(annotation string) {
		w.runKubectl("annotate", "--overwrite", "--namespace=shop", "secret", berth.AuthoritySecretName, annotation+"=2020-01-01T00:00:00Z")
	}
	endWait("berth.dev/published-at")
	k.dieUntil("it has signed both", bothAre("Current"), shakeHands)
	endWait("berth.dev/retired-until")
	trustsOne := func(name string) bool { return len(pki.ParseBundle(w.secret("shop", name).Data["ca.crt"])) == 1 }
	k.dieUntil("the old CA is dropped", func() bool { return trustsOne("server") && trustsOne("client") }, shakeHands)
	if last := w.secret("shop", "server"); bytes.Equal(last.Data[corev1.TLSCertKey], first.Data[corev1.TLSCertKey]) {
		t.Error("the certificate is the same")
	}

	w.applyScaffold("brief", "{team: sales}")
	k.dieUntil("another scaffold is ready", func() bool { return w.scaffoldIs("brief", "InPlace") }, func() {})
	w.runKubectl("delete", "scaffold", "brief")
	k.dieUntil("its entry has gone", func() bool { return len(w.catalog()) == 1 }, func() {})
	w.must(w.ApplyFiles(w.ctx, "", "../../manifests/examples/servicescaffold.yaml"))
	w.applyScaffold("odd", `{team: a, quota: {hard: {requests.cpu: "0.5", requests.memory: 1.5Gi, requests.storage: 1024Gi, pods: 1000}},
		limitRange: {defaultLimits: {cpu: "0.050", memory: 1000000}}}`)
	k.dieUntil("two more are ready", func() bool { return w.scaffoldIs("orders", "InPlace") && w.scaffoldIs("odd", "InPlace") }, func() {})
	t.Logf("The operator was killed %d times.", k.kills)

	scrape := k.wantNoWrite()
	expiry := pki.ParseBundle(w.secret("shop", "server").Data[corev1.TLSCertKey])[0].NotAfter
	for series, want := range map[string]float64{
		`berth_scaffold_ready{scaffold="shop"}`:                                                             1,
		`berth_certificate_ready{certificate="server",certificate_namespace="shop"}`:                        1,
		`berth_certificate_expiration_timestamp_seconds{certificate="server",certificate_namespace="shop"}`: float64(expiry.Unix()),
	} {
		if got, _ := w.metricIn(scrape, series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	if strings.Contains(scrape, `scaffold="brief"`) {
		t.Error("a deleted scaffold has a series")
	}
}

func TestWithoutTheChartTheOperatorTakesUpEachKindAsItIsInstalled(t *testing.T) {
	w := newOperatorWorld(t, sandbox.Options{SkipInstall: true})
	install := func(plural string) { w.must(w.ApplyFiles(w.ctx, "", "../../manifests/crds/berth.dev_"+plural+".yaml")) }
	install("certificates")
	var err error
	w.operator, err = w.StartBareOperator(w.ctx, w.Kubeconfig)
	w.must(err)
	w.applyCertificate(w.namespace, "db", "")
	w.awaitCertificate(w.namespace, "db", "Current")

	install("servicescaffolds")
	w.applyScaffold("shop", "{team: payments}")
	w.applyScaffold("plain", "{team: payments, placement: {enabled: false}}")
	w.awaitScaffold("shop", "NoPolicyCRD")
	w.awaitScaffold("plain", "InPlace")

	install("placementpolicies")
	w.awaitScaffold("shop", "InPlace")
	w.runKubectl("patch", "placementpolicy", "berth-scaffold", "--namespace=shop", "--type=merge", "-p", `{"spec": {"start": "Any"}}`)
	w.eventually("the policy is watched", func() bool { return w.partsDiffer("shop", defaultParts) == "" })
	if len(w.catalog()) != 2 {
		t.Errorf("the catalog has %v", w.catalog())
	}
}

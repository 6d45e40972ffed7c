package integration

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/sandbox"
)

// defaultParts is what a scaffold with only a team makes, by kind and name.
const defaultParts = `
ResourceQuota/berth-scaffold:
  hard: {requests.cpu: "32", requests.memory: 128Gi, requests.storage: 1Ti, persistentvolumeclaims: "50", pods: "100"}
LimitRange/berth-scaffold:
  limits: [{type: Container, defaultRequest: {cpu: 100m, memory: 128Mi}}]
NetworkPolicy/berth-scaffold:
  {podSelector: {}, policyTypes: [Ingress], ingress: [{from: [{podSelector: {}}]}]}
NetworkPolicy/berth-scaffold-allow:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [berth-system]}]}
PlacementPolicy/berth-scaffold:
  disruptionBudget: true
`

// partsDiffer compares the specs of all the objects of those kinds in a namespace with a text like defaultParts.
func (w *operatorWorld) partsDiffer(namespace, text string) string {
	w.t.Helper()
	want, got := map[string]any{}, map[string]any{}
	w.must(yaml.Unmarshal([]byte(text), &want))
	for kind, version := range map[string]string{
		"ResourceQuota": "v1", "LimitRange": "v1", "NetworkPolicy": "networking.k8s.io/v1", "PlacementPolicy": berth.GroupVersion.String(),
	} {
		list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": version, "kind": kind + "List"}}
		w.must(w.objects.List(w.ctx, list, client.InNamespace(namespace)))
		for _, object := range list.Items {
			got[kind+"/"+object.GetName()] = object.Object["spec"]
		}
	}
	return cmp.Diff(want, got)
}

func (w *operatorWorld) wantParts(namespace, text string) {
	w.t.Helper()
	if diff := w.partsDiffer(namespace, text); diff != "" {
		w.t.Errorf("the parts of %s (-want +got):\n%s", namespace, diff)
	}
}

func (w *operatorWorld) namespaceNamed(name string) *corev1.Namespace {
	namespace := &corev1.Namespace{}
	w.has("", name, namespace)
	return namespace
}

func TestAScaffoldKeepsItsNamespace(t *testing.T) {
	w := newOperatorWorld(t, sandbox.Options{})
	w.startOperator()
	w.step("a team is enough", scaffoldWithDefaults)
	w.step("changes are followed", changeAScaffold)
	w.step("drift is undone", driftFromAScaffold)
	w.step("a namespace is adopted only if told to", adoptANamespace)
	w.step("a closed namespace is opened only if told to", adoptAClosedNamespace)
	w.step("a refusal holds up only the parts that need the refused one", refuseAPart)
	w.step("what admission alters is reported, and not fought over", alterTheParts)
	w.step("deleting it leaves all but the entry", deleteAScaffold)
	w.step("a deleted namespace is made again", deleteAScaffoldsNamespace)
	w.step("mistakes are refused when typed", mistypeAScaffold)
}

func scaffoldWithDefaults(w *operatorWorld) {
	w.applyScaffold("shop", "{team: payments}")
	w.awaitScaffold("shop", "InPlace")
	w.wantParts("shop", defaultParts)
	want := map[string]string{
		corev1.LabelMetadataName: "shop", berth.LabelScaffold: "shop", berth.LabelTeam: "payments", berth.LabelSchedule: "enabled",
	}
	if diff := cmp.Diff(want, w.namespaceNamed("shop").Labels); diff != "" {
		w.t.Errorf("the labels (-want +got):\n%s", diff)
	}
	if entry := w.catalog()["shop.yaml"]; !containsAll(entry, []string{"kind: Component", "name: shop", "owner: payments"}) {
		w.t.Errorf("the catalog has %q", entry)
	}
	if table := w.runKubectl("get", "scaffolds"); !strings.Contains(strings.Join(strings.Fields(table), " "), "shop payments True InPlace") {
		w.t.Errorf("kubectl prints\n%s", table)
	}
	w.awaitEventAbout(metav1.NamespaceDefault, "shop", "Created", "Namespace shop")
}

func changeAScaffold(w *operatorWorld) {
	w.must(w.ApplyFiles(w.ctx, "", "../../manifests/examples/servicescaffold.yaml"))
	w.awaitScaffold("orders", "InPlace")
	w.wantParts("orders", strings.NewReplacer(
		`"32"`, `"64"`, "1Ti", "4Ti",
		"128Mi}}", "256Mi}}, {type: PersistentVolumeClaim, max: {storage: 1Ti}}",
		"[berth-system]", "[berth-system, checkout, monitoring]",
		"disruptionBudget: true", "{disruptionBudget: true, survive: topology.kubernetes.io/zone}",
	).Replace(defaultParts))

	w.runKubectl("label", "namespace", "orders", "somebody=else")
	w.applyScaffold("orders", "{team: sales, namespace: {schedule: false}}")
	w.awaitScaffold("orders", "InPlace")
	w.wantParts("orders", defaultParts)
	want := map[string]string{
		corev1.LabelMetadataName: "orders", berth.LabelScaffold: "orders", berth.LabelTeam: "sales", berth.LabelSchedule: "disabled",
		"somebody": "else",
	}
	if diff := cmp.Diff(want, w.namespaceNamed("orders").Labels); diff != "" {
		w.t.Errorf("the labels (-want +got):\n%s", diff)
	}

	const off = "{enabled: false}"
	w.applyScaffold("orders", "{team: sales, quota: "+off+", limitRange: "+off+", network: "+off+", placement: "+off+", catalog: "+off+"}")
	w.awaitScaffold("orders", "InPlace")
	w.wantParts("orders", "{}")
	if catalog := w.catalog(); len(catalog) != 1 {
		w.t.Errorf("the catalog has %v, want only shop", catalog)
	}
}

func driftFromAScaffold(w *operatorWorld) {
	w.runKubectl("annotate", "--namespace=shop", "resourcequota", "berth-scaffold", "somebody=else")
	entry := w.catalog()["shop.yaml"]
	for _, command := range []string{
		`patch resourcequota berth-scaffold --type=merge -p {"spec":{"hard":{"pods":"9000"}}}`,
		`patch resourcequota berth-scaffold --type=merge -p {"spec":{"hard":{"secrets":"1"}}}`,
		`patch networkpolicy berth-scaffold --type=merge -p {"spec":{"ingress":[{}]}}`,
		`patch networkpolicy berth-scaffold --type=merge -p {"spec":{"podSelector":{"matchLabels":{"no":"pod"}}}}`,
		`patch networkpolicy berth-scaffold --type=merge -p {"metadata":{"labels":null},"spec":{"policyTypes":["Egress"],"egress":[{}]}}`,
		`patch placementpolicy berth-scaffold --type=merge -p {"spec":{"enforcement":"Preferred"}}`,
		`delete limitrange,networkpolicy,placementpolicy --all --wait=false`,
		`label namespace shop berth.dev/scaffold- berth.dev/team- berth.dev/schedule-`,
		`patch configmap berth-catalog --namespace=berth-system -p {"data":{"shop.yaml":"edited"}}`,
		`delete configmap berth-catalog --namespace=berth-system --wait=false`,
	} {
		w.runKubectl(append([]string{"--namespace=shop"}, strings.Fields(command)...)...)
		w.eventually("this is undone: "+command, func() bool {
			return w.partsDiffer("shop", defaultParts) == "" && len(w.namespaceNamed("shop").Labels) == 4 && w.catalog()["shop.yaml"] == entry
		})
	}
	quota := &corev1.ResourceQuota{}
	if !w.has("shop", "berth-scaffold", quota) || quota.Annotations["somebody"] != "else" {
		w.t.Errorf("the quota has the annotations %v", quota.Annotations)
	}
	w.awaitEventAbout(metav1.NamespaceDefault, "shop", "Restored", "ResourceQuota berth-scaffold")
}

func adoptANamespace(w *operatorWorld) {
	for name, tc := range map[string]struct{ spec, reason string }{
		"legacy":      {spec: "{team: payments}", reason: "NamespaceExists"},
		"cnpg-system": {spec: "{team: payments, adopt: true}", reason: "SystemNamespace"},
	} {
		w.must(w.AddNamespace(w.ctx, name))
		before := w.namespaceNamed(name)
		w.applyScaffold(name, tc.spec)
		w.awaitScaffold(name, tc.reason)
		w.awaitEventAbout(metav1.NamespaceDefault, name, tc.reason, name)
		w.wantParts(name, "{}")
		if w.namespaceNamed(name).ResourceVersion != before.ResourceVersion || w.catalog()[name+".yaml"] != "" {
			w.t.Errorf("%s was written, or is in the catalog", name)
		}
	}

	w.applyScaffold("legacy", "{team: payments, adopt: true}")
	w.awaitScaffold("legacy", "InPlace")
	w.wantParts("legacy", defaultParts)
	w.awaitEventAbout(metav1.NamespaceDefault, "legacy", "Adopted", "Namespace legacy")
}

func adoptAClosedNamespace(w *operatorWorld) {
	w.must(w.AddNamespace(w.ctx, "closed"))
	w.must(w.Apply(w.ctx, "closed", []byte("{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {}}")))
	w.applyScaffold("closed", "{team: payments, adopt: true}")
	w.awaitScaffold("closed", "HasNetworkPolicies")
	w.wantParts("closed", "NetworkPolicy/deny: {podSelector: {}, policyTypes: [Ingress]}")

	w.applyScaffold("closed", "{team: payments, adopt: true, network: {enabled: true}}")
	w.awaitScaffold("closed", "InPlace")
}

const noLimitRanges = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-limit-ranges}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [limitranges]}]}
  validations: [{expression: "false", message: not here}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-limit-ranges}
spec: {policyName: no-limit-ranges, validationActions: [Deny]}
`

func refuseAPart(w *operatorWorld) {
	w.must(w.Apply(w.ctx, "", []byte(noLimitRanges)))
	w.eventually("the policy is in force", func() bool {
		probe := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "probe"}}
		return w.objects.Create(w.ctx, probe, client.DryRunAll) != nil
	})

	w.applyScaffold("odd", "{team: payments}")
	w.awaitScaffold("odd", "WriteRefused")
	w.awaitEventAbout(metav1.NamespaceDefault, "odd", "WriteRefused", "LimitRange berth-scaffold")
	if !w.has("odd", "berth-scaffold", &berth.PlacementPolicy{}) || !w.has("odd", "berth-scaffold", &networkingv1.NetworkPolicy{}) {
		w.t.Error("the other parts are missing")
	}
	if w.has("odd", "berth-scaffold", &corev1.ResourceQuota{}) {
		w.t.Error("there is a quota, which refuses pods without requests")
	}

	w.runKubectl("delete", "validatingadmissionpolicybinding", "no-limit-ranges")
	w.awaitScaffold("odd", "InPlace")
}

// alterParts changes a list, a value in a map, and the keys of a map. An apply treats each in another way.
const alterParts = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: alter}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: altered}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [limitranges, resourcequotas]}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.kind == "LimitRange" ? [JSONPatch{op: "add", path: "/spec/limits/0/min", value: {"cpu": "1m"}}] :
          [JSONPatch{op: "add", path: "/spec/hard/pods", value: "50"}, JSONPatch{op: "add", path: "/spec/hard/secrets", value: "50"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata: {name: alter}
spec: {policyName: alter}
`

func alterTheParts(w *operatorWorld) {
	_, err := w.Client.AdmissionregistrationV1().MutatingAdmissionPolicies().List(w.ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		w.t.Skip("this version of Kubernetes has no mutating admission policies")
	}
	w.must(w.Apply(w.ctx, "", []byte(alterParts)))
	w.must(w.AddNamespace(w.ctx, "altered"))
	w.eventually("the policy is in force", func() bool {
		probe := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: "altered", Name: "probe"}}
		probe.Spec.Limits = []corev1.LimitRangeItem{{Type: corev1.LimitTypeContainer}}
		return w.objects.Create(w.ctx, probe, client.DryRunAll) == nil && probe.Spec.Limits[0].Min != nil
	})
	w.applyScaffold("altered", "{team: payments, adopt: true}")
	w.awaitScaffold("altered", "Altered")
	w.awaitEventAbout(metav1.NamespaceDefault, "altered", "Altered", "LimitRange berth-scaffold and ResourceQuota berth-scaffold")

	versions := func() [2]string {
		limitRange, quota := &corev1.LimitRange{}, &corev1.ResourceQuota{}
		if !w.has("altered", "berth-scaffold", limitRange) || !w.has("altered", "berth-scaffold", quota) {
			w.t.Fatal("a part is missing")
		}
		return [2]string{limitRange.ResourceVersion, quota.ResourceVersion}
	}
	before := versions()
	for _, team := range []string{"sales", "billing"} {
		w.applyScaffold("altered", "{team: "+team+", adopt: true}")
		w.awaitScaffold("altered", "Altered")
	}
	if after := versions(); after != before {
		w.t.Errorf("two more passes took the parts from the versions %s to %s", before, after)
	}
}

func deleteAScaffold(w *operatorWorld) {
	before := w.namespaceNamed("shop")
	w.runKubectl("delete", "scaffold", "shop", "--cascade=foreground")
	w.eventually("the entry has gone", func() bool { return w.catalog()["shop.yaml"] == "" })
	w.wantParts("shop", defaultParts)
	if diff := cmp.Diff(before, w.namespaceNamed("shop")); diff != "" {
		w.t.Errorf("the namespace (-before +after):\n%s", diff)
	}

	w.applyScaffold("shop", "{team: payments}")
	w.awaitScaffold("shop", "InPlace")
}

func deleteAScaffoldsNamespace(w *operatorWorld) {
	before := w.namespaceNamed("odd")
	w.must(w.objects.Delete(w.ctx, before))
	w.eventually("there is a new one, with its parts", func() bool {
		after := w.namespaceNamed("odd")
		return after.UID != "" && after.UID != before.UID && w.partsDiffer("odd", defaultParts) == ""
	})
	w.awaitScaffold("odd", "InPlace")
}

func mistypeAScaffold(w *operatorWorld) {
	wantRefusal := func(name, spec, phrase string) {
		if err := w.Apply(w.ctx, "", scaffoldManifest(name, spec)); err == nil || !strings.Contains(err.Error(), phrase) {
			w.t.Errorf("%s with %s gave %v, want %q", name, spec, err, phrase)
		}
	}
	for _, name := range []string{"default", "kube-system", "kube-new", "berth-system", "openshift-dns"} {
		wantRefusal(name, "{team: a, adopt: true}", "system namespace")
	}
	wantRefusal("a.b", "{team: a}", "no dot")
	wantRefusal(strings.Repeat("a", 64), "{team: a}", "up to 63")
	wantRefusal("bad", "{team: a, limitRange: {defaultRequests: {cpu: 2}, defaultLimits: {cpu: 500m}}}", "must not be above")
	wantRefusal("bad", "{}", "spec.team: Required")
	wantRefusal("bad", `{team: ""}`, "such as payments")
	wantRefusal("bad", "{team: Data Platform}", "such as payments")
	for field, phrase := range map[string]string{
		"quota: {hard: {cpu: 4}}":                        "in full",
		"quota: {hard: {storage: 1Ti}}":                  "in full",
		"quota: {hard: {pods: -1}}":                      "not negative",
		"quota: {hard: {requests.storage: 10GB}}":        "such as 4, 500m or 100Gi",
		`limitRange: {maxClaim: "1e1.5"}`:                "such as 4, 500m or 100Gi",
		"limitRange: {defaultRequests: {cpu: 62.5m}}":    "no finer than 1m",
		"limitRange: {defaultLimits: {memory: 512m}}":    "as in 512Mi",
		`limitRange: {maxClaim: "1.5"}`:                  "is in bytes",
		"quota: {hard: {requests.memory: 1000000P}}":     "below 1000P",
		"quota: {hard: {requests.memory: 512m}}":         "only CPU comes in fractions",
		`quota: {hard: {pods: "1.5"}}`:                   "only CPU comes in fractions",
		`network: {allowFrom: ["*"]}`:                    "name of one namespace",
		"placement: {survive: zone}":                     "topology.kubernetes.io/zone",
		"namespace: {labels: {berth.dev/team: other}}":   "use spec.team",
		"namespace: {labels: {cost centre: x}}":          "no spaces",
		"placement: {moves: {allow: Automatic}}":         "moves",
		"placement: {levels: [a, b], survive: c}":        "one of spec.levels",
		"catalog: {lifecycle: not yet}":                  "letters and digits",
		"limitRange: {defaultRequests: {memory: 1 Gig}}": "such as 4, 500m or 100Gi",
	} {
		wantRefusal("bad", "{team: a, "+field+"}", phrase)
	}

	w.applyScaffold("large", `{team: a, quota: {hard: {requests.storage: 10995116277760, requests.cpu: "0.5", count/jobs.batch: 0}}}`)
	w.awaitScaffold("large", "InPlace")
}

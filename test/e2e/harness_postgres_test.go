package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/lab/image"
	"berth.dev/berth/test/lab/supply"
)

const (
	operatorNamespace  = "--namespace=cnpg-system"
	operatorDeployment = "deployment/cnpg-controller-manager"
	// instancePods leaves out the pods of bootstrap Jobs.
	instancePods = "cnpg.io/podRole=instance"
	sqlTimeout   = 15 * time.Second
)

var (
	postgresClusters = schema.GroupVersionResource{Group: "postgresql.cnpg.io", Version: "v1", Resource: "clusters"}
	operatorImage    = regexp.MustCompile(`\S+/cloudnative-pg/cloudnative-pg:\S+`)
)

// installOperator applies the manifest of the operator's release, with only its image changed.
func (s *site) installOperator() {
	s.t.Helper()
	if *withoutOperator {
		s.t.Skip("-without-operator was given.")
	}
	module, err := supply.Cache{Root: repository}.ModuleDir(s.ctx, supply.ToolsModule, image.CloudNativePGModule)
	s.must(err)
	_, version, _ := strings.Cut(filepath.Base(module), "@v")
	release, err := os.ReadFile(filepath.Clean(filepath.Join(module, "releases", "cnpg-"+version+".yaml")))
	s.must(err)
	manifest := operatorImage.ReplaceAllLiteralString(string(release), image.CloudNativePG.Reference(*registry))
	manifest = strings.ReplaceAll(manifest, "imagePullPolicy: Always", "imagePullPolicy: IfNotPresent")
	s.must(s.Apply(s.ctx, "", []byte(manifest)))
	s.kubectl("rollout", "status", operatorDeployment, operatorNamespace, "--timeout="+patience.String())
}

// keepOperatorOutOf moves the operator if it runs in a zone. It has one replica, which must be there to promote a standby.
func (s *site) keepOperatorOutOf(zone string) {
	s.t.Helper()
	node := s.kubectl("get", "pods", operatorNamespace, "--output=jsonpath={.items[0].spec.nodeName}")
	if s.nodes[node].Labels[corev1.LabelTopologyZone] != zone {
		return
	}
	patch := fmt.Sprintf(`{"spec": {"template": {"spec": {"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution":
		{"nodeSelectorTerms": [{"matchExpressions": [{"key": %q, "operator": "NotIn", "values": [%q]}]}]}}}}}}}`, corev1.LabelTopologyZone, zone)
	s.kubectl("patch", operatorDeployment, operatorNamespace, "--patch="+patch)
	s.await("the operator has moved", func() error {
		nodes := strings.Fields(s.kubectl("get", "pods", operatorNamespace, "--output=jsonpath={.items[*].spec.nodeName}"))
		if len(nodes) != 1 || nodes[0] == node {
			return fmt.Errorf("its pods are on %v", nodes)
		}
		return nil
	})
}

// postgres is the one database of a site that CloudNativePG runs.
type postgres struct {
	// instances is how many it should have.
	instances int
	// scheduler is the one that it names, if that is not Berth.
	scheduler string
	// asynchronous leaves out the standby that each commit otherwise waits for.
	asynchronous bool
	// acknowledged counts the rows whose commits succeeded.
	acknowledged int
}

// scaleTo creates the database or changes its size. It is tried again while the operator's webhook starts.
func (p *postgres) scaleTo(s *site, instances int) {
	s.t.Helper()
	p.instances = instances
	manifest := p.manifest(s, instances)
	s.await("the operator accepts the resource", func() error { return s.Apply(s.ctx, s.namespace, manifest) })
}

func (p *postgres) manifest(s *site, instances int) []byte {
	s.t.Helper()
	return s.render("postgres.yaml", values{
		"Instances": instances, "Synchronous": !p.asynchronous, "Image": cmp.Or(*postgresImage, image.PostgreSQL.Reference(*registry)),
		"Scheduler": p.scheduler,
	})
}

// status returns a field of what the operator says of the database.
func (*postgres) status(s *site, field string) string {
	s.t.Helper()
	resource, err := s.Dynamic.Resource(postgresClusters).Namespace(s.namespace).Get(s.ctx, "pg", metav1.GetOptions{})
	s.must(err)
	value, _, _ := unstructured.NestedString(resource.Object, "status", field) // One that is not there yet is empty.
	return value
}

func (p *postgres) primary(s *site) string {
	s.t.Helper()
	return p.status(s, "currentPrimary")
}

// instance returns the pod of an instance.
func (*postgres) instance(s *site, name string) *corev1.Pod {
	s.t.Helper()
	pod, err := s.Client.CoreV1().Pods(s.namespace).Get(s.ctx, name, metav1.GetOptions{})
	s.must(err)
	return pod
}

// awaitNewPrimary waits until the operator has promoted another instance.
func (p *postgres) awaitNewPrimary(s *site, old string) {
	s.t.Helper()
	s.await("a standby is promoted", func() error {
		if p.primary(s) == old {
			return errors.New("the primary is still " + old)
		}
		return nil
	})
}

// healthy returns nil if the operator has nothing left to do.
func (p *postgres) healthy(s *site) error {
	s.t.Helper()
	if phase := p.status(s, "phase"); phase != "Cluster in healthy state" {
		return fmt.Errorf("the operator says %q", phase)
	}
	pods := s.pods(instancePods)
	ready := observe.Only(pods, observe.IsReady)
	return errors.Join(wantCount("instances", len(pods), p.instances), wantCount("ready instances", len(ready), p.instances))
}

// query runs SQL on an instance, and returns what psql printed.
func (p *postgres) query(s *site, instance, sql string) (string, error) {
	return p.queryIn(s, instance, "postgres", sql)
}

func (*postgres) queryIn(s *site, instance, database, sql string) (string, error) {
	ctx, cancel := context.WithTimeout(s.ctx, sqlTimeout)
	defer cancel()
	out, err := s.Kubectl(ctx, "exec", "--namespace="+s.namespace, instance, "--container=postgres", "--",
		"psql", "--quiet", "--no-align", "--tuples-only", "--dbname="+database, "--command="+sql)
	return strings.TrimSpace(out), err
}

// awaitWrite waits until the primary commits one more row, and checks that it has all the earlier ones.
func (p *postgres) awaitWrite(s *site) {
	s.t.Helper()
	row := p.acknowledged + 1
	s.await("PostgreSQL takes a write", func() error {
		// A row that an attempt left unacknowledged is written again, so that this commit too waits for a standby.
		_, err := p.query(s, p.primary(s), fmt.Sprintf(
			"CREATE TABLE IF NOT EXISTS rows (n int PRIMARY KEY); INSERT INTO rows VALUES (%[1]d) ON CONFLICT (n) DO UPDATE SET n = %[1]d", row))
		return err
	})
	p.acknowledged = row
	count, err := p.query(s, p.primary(s), "SELECT count(*) FROM rows")
	s.must(err)
	if count != strconv.Itoa(p.acknowledged) {
		s.t.Errorf("the primary has %s rows, and %d were acknowledged", count, p.acknowledged)
	}
}

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/pki"
	"berth.dev/berth/test/lab"
)

// scaffolded is the namespace of the page's scaffold.
const scaffolded = "orders"

func TestRunbooksForTheOperator(t *testing.T) {
	s := newSite(t)
	s.reinstallBerthAfterwards()
	t.Cleanup(func() {
		_, err := s.Kubectl(context.WithoutCancel(s.ctx), "delete", "namespace", scaffolded, "--ignore-not-found")
		s.must(err)
	})
	r := s.reader(nil)
	r.types("run-the-operator.md", "operator.enabled=true")
	r.retypes("run-the-operator.md", "get deployment", "2/2")

	s.run("a scaffold's parts are in force", followSettingUpANamespace)
	s.run("a certificate is issued, and its CA replaced", followIssuingACertificate)
	s.run("a standby takes over", replaceTheLeadingOperator)
	s.run("what it has made outlasts it", followTurningTheOperatorOff)
}

func followSettingUpANamespace(s *site) {
	r := s.reader(nil)
	r.types("set-up-a-namespace.md", "kind: ServiceScaffold")
	r.retypes("set-up-a-namespace.md", "get scaffolds", "True", "InPlace")
	r.types("set-up-a-namespace.md", "get resourcequotas", "limitrange/berth-scaffold", "placementpolicy.berth.dev/berth-scaffold")
	r.types("set-up-a-namespace.md", "get configmap", "owner: payments")

	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: huge},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Ti}}}}`
	s.await("the quota admits a pod without requests, and refuses a claim", func() error {
		if _, err := s.Kubectl(s.ctx, "run", "plain", "--image=none", "--namespace="+scaffolded, "--dry-run=server"); err != nil {
			return err
		}
		err := s.Apply(s.ctx, scaffolded, []byte(claim))
		if err == nil || !strings.Contains(err.Error(), "exceeded quota") {
			return fmt.Errorf("the claim gave: %w", err)
		}
		return nil
	})

	r.types("set-up-a-namespace.md", "examples/servicescaffold.yaml", "configured")
	s.await("the claim meets the new limit", func() error {
		err := s.Apply(s.ctx, scaffolded, []byte(claim))
		if err == nil || !strings.Contains(err.Error(), "maximum storage usage per PersistentVolumeClaim is 1Ti") {
			return fmt.Errorf("the claim gave: %w", err)
		}
		return nil
	})
	r.types("set-up-a-namespace.md", "kubectl delete scaffold", "deleted")
}

func followIssuingACertificate(s *site) {
	r := s.reader(nil)
	wantAuthorities := func(count int) {
		r.types("issue-a-certificate.md", "> ca.crt")
		bundle, err := os.ReadFile(filepath.Join(r.shell.Dir, "ca.crt"))
		s.must(err)
		s.must(wantCount("CAs", len(pki.ParseBundle(bundle)), count))
	}
	r.types("issue-a-certificate.md", "kind: Certificate")
	r.retypes("issue-a-certificate.md", "get bcert -n", "True", "Current")
	wantAuthorities(1)

	r.types("issue-a-certificate.md", "delete secret berth-ca")
	r.retypes("issue-a-certificate.md", "get bcert db", "True", "AwaitingTrust")
	wantAuthorities(2)

	r.types("issue-a-certificate.md", "--field-selector type=", "db-tls")
	r.retypes("issue-a-certificate.md", "get bcert -n", "True", "Current")
	wantAuthorities(2)

	before := s.kubectl("get", "secret", "db-tls", "--output=jsonpath={.data}")
	r.types("issue-a-certificate.md", "retired.crt")
	s.await("the Secret has changed", func() error {
		if s.kubectl("get", "secret", "db-tls", "--output=jsonpath={.data}") == before {
			return errors.New("it is the same")
		}
		return nil
	})
	wantAuthorities(1)
}

func replaceTheLeadingOperator(s *site) {
	lease, err := s.Client.CoordinationV1().Leases(lab.BerthNamespace).Get(s.ctx, "berth-operator", metav1.GetOptions{})
	s.must(err)
	leader, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	s.kubectl("delete", "pod", leader, "--namespace="+lab.BerthNamespace)
	s.kubectl("delete", "secret", "db-tls", "--wait=false")
	s.kubectl("wait", "--for=create", "secret/db-tls", "--timeout="+patience.String())
}

func followTurningTheOperatorOff(s *site) {
	r := s.reader(nil)
	r.types("run-the-operator.md", "operator.enabled=false")
	r.types("run-the-operator.md", "--cascade=orphan")
	r.types("run-the-operator.md", "kubectl delete crd")
	if owners := s.kubectl("get", "secrets", "db-tls", "berth-ca", "--output=jsonpath={..ownerReferences}"); strings.TrimSpace(owners) != "" {
		s.t.Errorf("the Secrets have the owners %s", owners)
	}
	s.kubectl("get", "resourcequota/berth-scaffold", "networkpolicy/berth-scaffold", "--namespace="+scaffolded)
}

package e2e

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/lab/image"
)

func TestPostgresRunbooks(t *testing.T) {
	s := newPostgresSite(t)
	s.run("it is created as typed", followRunningPostgres)
	s.run("it is resized", followResizingPostgres)
	s.run("resources and parameters change", followTuningPostgres)
	s.run("what would harm it does not take effect", misconfigurePostgres)
	s.run("a bad image reaches one instance, and is taken back", tryABadImage)
	s.run("it switches over, on request and for a drain", followSwitchingOver)
	s.run("a standby is cloned again, and the primary moved", followCloningAgain)
	s.run("it is deleted, and finds its data again", followDeletingPostgres)
	s.run("a lost disk is replaced", followReplacingADisk)
	s.run("a promotion is forced only by hand", followForcingAPromotion)
}

// asApplication runs SQL through a Service, with the URI in a key of the Secret and whatever is added to that.
func (s *site) asApplication(key, more, statement string) (string, error) {
	uri := s.kubectl("get", "secret", databaseName+"-app", fmt.Sprintf("--output=go-template={{index .data %q | base64decode}}", key))
	out, err := s.Kubectl(s.ctx, "exec", "--namespace="+s.namespace, databaseName+"-0", "--",
		"psql", "--no-align", "--tuples-only", "--dbname="+uri+more, "--command="+statement)
	return strings.TrimSpace(out), err
}

func (s *site) wantAnswer(key, more, statement, want string) {
	s.t.Helper()
	s.await(statement+" gives "+want, func() error {
		got, err := s.asApplication(key, more, statement)
		if err == nil && got != want {
			return errors.New("it gives " + got)
		}
		return err
	})
}

func followRunningPostgres(s *site) {
	r := s.reader(nil)
	r.types("run-postgres.md", "kind: PostgresCluster")
	r.retypes("run-postgres.md", "get postgresclusters", "Running", "orders-db-0")
	r.types("run-postgres.md", "CREATE EXTENSION", "CREATE EXTENSION")

	const verified = "&sslmode=verify-full&sslrootcert=/etc/berth/app/ca.crt"
	const who = "SELECT current_user, current_setting('is_superuser'), pg_is_in_recovery()"
	s.wantAnswer("uri", verified, who, "app|off|f")
	s.wantAnswer("read-only-uri", "", who, "app|off|t")
	for _, more := range []string{"&sslmode=disable", "&user=postgres", "&password=wrong"} {
		if _, err := s.asApplication("uri", more, who); err == nil {
			s.t.Errorf("it admits %s", more)
		}
	}
}

func followResizingPostgres(s *site) {
	s.startCommitters()
	r := s.reader(nil)
	s.wantStopWithin(afterSwitchover, func() {
		r.types("change-postgres.md", `"instances": 4`)
		r.types("change-postgres.md", "condition=UpToDate")
		r.types("change-postgres.md", "condition=Healthy")
		s.awaitRunning()
		s.kubectl("patch", "bpg", databaseName, "--type=merge", `--patch={"spec": {"instances": 3}}`)
		s.awaitRunning()

		r.types("change-postgres.md", `"storageGB": 500`)
		r.retypes("change-postgres.md", "{.status.message}", "490Gi needed, 10Gi free")
		r.types("change-postgres.md", `"storageGB": 15`)
	})
	sizes := s.kubectl("get", "persistentvolumeclaims", "--output=jsonpath={.items[*].status.capacity.storage}")
	if sizes != "15Gi 15Gi 15Gi 10Gi" {
		s.t.Errorf("the volumes have %s", sizes)
	}
	s.kubectl("delete", "persistentvolumeclaim", "data-"+databaseName+"-3")
}

// awaitSettings waits until every instance has them, and has none that waits for a restart.
func (s *site) awaitSettings(want string) {
	s.t.Helper()
	const show = "SELECT current_setting('shared_buffers'), current_setting('max_connections'), current_setting('work_mem'), " +
		"(SELECT count(*) FROM pg_settings WHERE pending_restart)"
	for ordinal := range 3 {
		s.await("an instance has the settings "+want, func() error {
			got, err := s.sql(fmt.Sprint(databaseName, "-", ordinal), show)
			if err == nil && got != want+"|0" {
				return errors.New("it has " + got)
			}
			return err
		})
	}
}

// servedCertificate returns, in hex, the one that an instance shows to clients.
func (s *site) servedCertificate(pod *corev1.Pod) string {
	s.t.Helper()
	const program = `import socket, ssl
server = socket.create_connection(("127.0.0.1", 5432))
server.sendall(bytes.fromhex("0000000804d2162f")) # It asks for TLS.
server.recv(1)
context = ssl.create_default_context(cafile="/etc/berth/app/ca.crt")
print(context.wrap_socket(server, server_hostname="orders-db-rw").getpeercert(binary_form=True).hex())`
	return s.kubectl("exec", pod.Name, "--", "python3", "-c", program)
}

func followTuningPostgres(s *site) {
	r := s.reader(nil)
	s.awaitSettings("256MB|100|2MB")
	s.wantStopWithin(afterSwitchover, func() {
		r.types("change-postgres.md", `"resources"`)
		s.awaitSettings("512MB|200|2MB")
	})
	s.wantStopWithin(afterFailure, func() {
		r.types("change-postgres.md", `"parameters"`)
		s.awaitSettings("512MB|50|16MB")
	})

	// Both of these take as long as a kubelet does to bring a Secret up to date.
	primary := s.awaitRunning()
	certificate := s.servedCertificate(primary)
	s.kubectl("delete", "secret", databaseName+"-tls")
	r.types("change-postgres.md", "a new one")
	s.wantAnswer("uri", "", "SELECT 1", "1")
	s.await("the server has the new certificate", func() error {
		if s.servedCertificate(primary) == certificate {
			return errors.New("it has the old one")
		}
		return nil
	})
	// The committers have the old password.
	s.wantNoLoss()
	s.kubectl("delete", "pods", "--selector="+ofCommitters)
	s.mustSQL(s.awaitRunning().Name, "DROP TABLE written")
	s.startCommitters()
}

func misconfigurePostgres(s *site) {
	primary := s.awaitRunning()
	s.mustSQL(primary.Name, "ALTER SYSTEM SET synchronous_commit = off")
	s.await("ALTER SYSTEM is undone", func() error {
		left, err := s.sql(primary.Name, "SELECT count(*) FROM pg_file_settings WHERE name = 'synchronous_commit'")
		if err == nil && left != "0" {
			return errors.New("it is still in the file")
		}
		return err
	})

	const odd = `it's $(HOME) \ "odd" #`
	patch := fmt.Sprintf(`--patch={"spec": {"parameters": {"timezone": "Mars", "sort_memory": "1MB", "shop.motto": %q}}}`, odd)
	s.kubectl("patch", "bpg", databaseName, "--type=merge", patch)
	s.await("the status names what is rejected", func() error {
		message := s.database().Status.Message
		if !strings.Contains(message, "Mars") || !strings.Contains(message, "sort_memory") {
			return errors.New("it says: " + message)
		}
		s.t.Log(message)
		return nil
	})
	s.wantAnswer("uri", "", "SHOW shop.motto", odd)
	standby := s.standbysOf(primary)[0]
	s.kubectl("delete", "pod", standby.Name)
	s.awaitReady(ofDatabase, 3)
	s.kubectl("patch", "bpg", databaseName, "--type=merge", `--patch={"spec": {"parameters": {"timezone": null, "sort_memory": null}}}`)
}

func tryABadImage(s *site) {
	s.wantStopWithin(afterSwitchover, func() {
		s.kubectl("patch", "bpg", databaseName, "--type=merge", fmt.Sprintf(`--patch={"spec": {"image": %q}}`, image.Berth.Reference(*registry)))
		s.await("a pod says what is wrong with it", func() error {
			const reasons = "--output=jsonpath={.items[*].status.containerStatuses[*].lastState.terminated.message}"
			return wantCount("pods", strings.Count(s.kubectl("get", "pods", reasons), "the image has no PostgreSQL 16"), 1)
		})
		s.kubectl("patch", "bpg", databaseName, "--type=merge", `--patch={"spec": {"image": null}}`)
	})
}

func followSwitchingOver(s *site) {
	next := s.standbysOf(s.awaitRunning())[0]
	r := s.reader(names{"orders-db-1": next.Name})
	s.wantStopWithin(afterSwitchover, func() {
		r.types("change-postgres.md", "switchover-to")
		s.awaitPrimary(next.Name)
		r.retypes("change-postgres.md", "kubectl get postgresclusters", "Running", "orders-db-1")
	})
	s.wantStopWithin(afterSwitchover, func() {
		defer s.kubectl("uncordon", next.Spec.NodeName)
		s.kubectl("drain", next.Spec.NodeName, "--pod-selector="+ofDatabase, "--delete-emptydir-data", "--timeout="+patience.String())
	})
	s.wantStopWithin(afterSwitchover, func() {
		s.kubectl("delete", "pod", s.awaitRunning().Name)
		s.awaitReady(ofDatabase, 3)
	})
	if failovers := s.database().Status.Failovers; failovers != 0 {
		s.t.Errorf("there have been %d failovers", failovers)
	}
}

func followCloningAgain(s *site) {
	standby := s.standbysOf(s.awaitRunning())[0]
	r := s.reader(names{"orders-db-2": standby.Name})
	s.wantStopWithin(afterSwitchover, func() {
		r.types("repair-postgres.md", "pvc/data-")
		s.awaitReady(ofDatabase, 3)
	})

	s.t.Cleanup(s.freeKeptVolumes)
	s.setChartValues("controller.moves.enabled=true")
	s.kubectl("patch", "bpg", databaseName, "--type=merge", `--patch={"spec": {"moves": {"settle": "5s", "lostAfter": "5s"}}}`)
	s.kubectl("wait", "bpg", databaseName, "--for=condition="+berth.ConditionReplacesLostDisks, "--timeout="+patience.String())
	primary := s.awaitRunning()
	s.wantStopWithin(afterSwitchover, func() {
		const move = "{apiVersion: berth.dev/v1alpha1, kind: MemberMove, metadata: {name: primary}, spec: {pod: %s}}"
		s.must(s.Apply(s.ctx, s.namespace, fmt.Appendf(nil, move, primary.Name)))
		s.moveOf(primary.Name, "Succeeded")
	})
	s.kubectl("delete", "membermove", "primary")
}

// followDeletingPostgres also loses Patroni's records, and the claim of the one instance that may make an empty database.
func followDeletingPostgres(s *site) {
	if s.awaitRunning().Name == databaseName+"-0" {
		s.switchOver(databaseName + "-1")
	}
	spec := s.kubectl("get", "bpg", databaseName, "--output=jsonpath={.spec}")
	records := []string{"configmap/orders-db-config", "configmap/orders-db-leader", "configmap/orders-db-sync"}
	for _, alsoLost := range [][]string{nil, append(records, "pvc/data-orders-db-0")} {
		s.reader(nil).types("run-postgres.md", "kubectl delete bpg", "deleted")
		s.await("the pods have gone", func() error { return wantCount("pods", len(s.pods(ofDatabase)), 0) })
		if alsoLost != nil {
			s.kubectl(append([]string{"delete"}, alsoLost...)...)
		}
		const form = "{apiVersion: berth.dev/v1alpha1, kind: PostgresCluster, metadata: {name: %s}, spec: %s}"
		s.must(s.Apply(s.ctx, s.namespace, fmt.Appendf(nil, form, databaseName, spec)))
		s.awaitCommitSince(time.Now())
		s.wantNoLoss()
	}
}

// withoutCommitter returns an instance whose node can be stopped without the loss of a committer's log.
func (s *site) withoutCommitter(pods []*corev1.Pod) *corev1.Pod {
	s.t.Helper()
	for _, pod := range pods {
		if !slices.ContainsFunc(s.pods(ofCommitters), func(c *corev1.Pod) bool { return c.Spec.NodeName == pod.Spec.NodeName }) {
			return pod
		}
	}
	s.t.Fatal("each shares its node with a committer")
	return nil
}

func followReplacingADisk(s *site) {
	lost := s.withoutCommitter(s.pods(ofDatabase))
	r := s.reader(names{"c1": lost.Spec.NodeName, "orders-db-2": lost.Name})
	s.wantStopWithin(afterFailure, func() {
		s.must(ownLab.StopNode(s.ctx, lost.Spec.NodeName))
		r.types("repair-postgres.md", "kubectl delete node", "deleted")
		r.retypes("repair-postgres.md", "-o wide", "Degraded", "orders-db-2")
		s.moveOf(lost.Name, "Succeeded")
	})
	s.wantSpread(s.pods(ofDatabase), 1, 1, 1)
	s.must(ownLab.StartNode(s.ctx, lost.Spec.NodeName))
	s.awaitWholeCluster()
}

func followForcingAPromotion(s *site) {
	s.kubectl("delete", "pods", "--selector="+ofCommitters)
	primary := s.awaitRunning()
	survivor, other := s.standbysOf(primary)[0], s.standbysOf(primary)[1]
	r := s.reader(names{"orders-db-1": survivor.Name})
	r.types("repair-postgres.md", "patronictl list", "Cluster: orders-db")

	s.signal(primary, "STOP", everyProcess)
	s.signal(other, "STOP", everyProcess)
	s.await("the survivor has declined to take over", func() error {
		log := s.kubectl("logs", survivor.Name, "--tail=3")
		if !strings.Contains(log, "i am not the healthiest node") {
			return errors.New(log)
		}
		return nil
	})
	r.types("repair-postgres.md", "configmap orders-db-failover")
	s.awaitPrimary(survivor.Name)
	s.signal(primary, "CONT", everyProcess)
	s.signal(other, "CONT", everyProcess)
	s.awaitRunning()

	r.types("run-postgres.md", "kubectl delete bpg")
	r.types("run-postgres.md", "pvc,secrets")
	s.await("nothing is left", func() error {
		return wantCount("objects", len(strings.Fields(s.kubectl("get", "secrets,persistentvolumeclaims", "--output=name"))), 1) // The CA.
	})
}

func TestPostgresKeepsNamesAsText(t *testing.T) {
	s := newPostgresSite(t)
	const name = `It's "odd"; -- $(HOME) \ :x %I/?ü`
	const form = `{apiVersion: berth.dev/v1alpha1, kind: PostgresCluster, metadata: {name: %s},
		spec: {version: "17", instances: 2, storageGB: 1, database: %[2]q, owner: %[2]q}}`
	s.must(s.Apply(s.ctx, s.namespace, fmt.Appendf(nil, form, databaseName, name)))
	s.kubectl("wait", "bpg", databaseName, "--for=condition="+berth.ConditionHealthy, "--timeout="+patience.String())
	s.wantAnswer("uri", "", "SELECT current_user || ' in ' || current_database()", name+" in "+name)
}

package certificate

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/pki"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// mountDelay is how far behind the slowest kubelet is.
const mountDelay = 90 * time.Second

// version is what a Secret held until a time, which is zero while it still does.
type version struct {
	secret *corev1.Secret
	until  time.Time
}

// mounts has, by name, every version of a Secret that some pod may have.
type mounts map[string][]version

func (m mounts) update(w *world, name string) {
	now, current := w.clock.Now(), w.secret(name)
	versions := m[name]
	if last := len(versions) - 1; last < 0 {
		versions = append(versions, version{secret: current})
	} else if versions[last].secret.ResourceVersion != current.ResourceVersion {
		versions[last].until = now
		versions = append(versions, version{secret: current})
	}
	m[name] = slices.DeleteFunc(versions, func(v version) bool { return !v.until.IsZero() && now.Sub(v.until) > mountDelay })
}

// wantEveryHandshake tries each pair of versions.
func (m mounts) wantEveryHandshake(w *world) {
	w.t.Helper()
	for name, presentable := range m {
		for _, presented := range presentable {
			for peerName, peers := range m {
				for _, peer := range peers {
					if err := w.accepts(peer.secret, presented.secret, name); err != nil {
						w.t.Fatalf("at %s, a pod with %s refuses one with %s: %v", w.clock.Now(), peerName, name, err)
					}
				}
			}
		}
	}
}

var lossesOfTheCA = []func(w *world){
	func(w *world) { w.deleteSecret(berth.AuthoritySecretName) },
	func(w *world) {
		w.editSecret(berth.AuthoritySecretName, func(s *corev1.Secret) { delete(s.Data, keyAuthorityPrivate) })
	},
	func(w *world) {
		w.editSecret(berth.AuthoritySecretName, func(s *corev1.Secret) { s.Data = map[string][]byte{keyAuthority: []byte("garbage")} })
	},
	func(w *world) {
		other, err := pki.NewAuthority(namespace, w.clock.Now())
		w.must(err)
		w.editSecret(berth.AuthoritySecretName, func(s *corev1.Secret) {
			s.Data = map[string][]byte{keyAuthority: other.CertificatePEM, keyAuthorityPrivate: other.KeyPEM}
		})
	},
}

// The operator dies after a random number of writes in most passes. The CA is lost twice, in any way and at any time, so
// also while the last one is being replaced.
func TestNoPodRefusesAnotherWhileTheCAIsReplaced(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			w := newWorld(t)
			names := []string{"db", "app", "backup"}
			for _, name := range names {
				w.add(name, lasting(time.Duration(2+random.IntN(2))*time.Hour))
			}
			w.settle()
			first := w.secret("db")

			began := w.clock.Now()
			losses := []time.Time{began.Add(time.Duration(random.IntN(150)) * time.Minute)}
			losses = append(losses, losses[0].Add(time.Duration(1+random.IntN(15))*time.Minute))
			end := losses[1].Add(3*time.Hour + 10*time.Minute)
			mounted := mounts{}
			for w.clock.Now().Before(end) {
				if len(losses) > 0 && !w.clock.Now().Before(losses[0]) && w.secret(berth.AuthoritySecretName).Name != "" {
					lossesOfTheCA[random.IntN(len(lossesOfTheCA))](w)
					losses = losses[1:]
				}
				before := w.writes
				last := before + random.IntN(4)
				w.refuses = func(client.Object) bool { return w.writes >= last }
				wait := w.pass()
				for _, name := range names {
					mounted.update(w, name)
				}
				mounted.wantEveryHandshake(w)
				if w.writes > before {
					wait = time.Second
				}
				w.clock.Step(min(wait, 3*time.Minute))
			}

			w.refuses = nil
			w.settle()
			for _, name := range names {
				w.wantReasons(name, reasonValid, reasonCurrent)
				bundle := w.secret(name).Data[keyAuthority]
				if len(pki.ParseBundle(bundle)) != 1 || bytes.Equal(bundle, first.Data[keyAuthority]) {
					t.Errorf("in the end %s trusts %d CAs, want the new one alone", name, len(pki.ParseBundle(bundle)))
				}
			}
		})
	}
}

func TestTheCAIsReplacedAYearBeforeItExpiresAndTrustedWhileItsCertificatesLast(t *testing.T) {
	w := newWorld(t)
	w.add("db")
	w.settle()
	end := w.certificate("db").Status.AuthorityNotAfter.Time
	w.clock.SetTime(end.Add(-365*24*time.Hour - time.Minute))
	wait := w.settle()
	old := w.secret("db")

	const notice = 15 * 24 * time.Hour
	w.clock.Step(wait)
	w.settle()
	both := w.secret("db")
	if left := w.certificate("db").Status.RenewalTime.Sub(w.clock.Now()); left != notice {
		t.Errorf("the status has the new CA sign after %s", left)
	}

	// Until then, a client with an old copy of ca.crt notices nothing.
	w.clock.Step(notice - time.Second)
	wait = w.settle()
	w.wantReasons("db", reasonValid, reasonAwaitingTrust)
	w.must(w.accepts(old, w.secret("db"), "db"))
	w.clock.Step(wait)
	w.settle()
	w.wantReasons("db", reasonValid, reasonCurrent)
	w.must(w.accepts(both, w.secret("db"), "db"))
	if w.accepts(old, w.secret("db"), "db") == nil {
		t.Error("the old CA has signed the new certificate")
	}

	// A server that has not read its files again is accepted for as long as it would have been.
	w.clock.Step(defaultLifetime - notice - 2*time.Hour)
	w.settle()
	w.must(w.accepts(w.secret("db"), old, "db"))
	w.clock.Step(2 * time.Hour)
	w.settle()
	if count := len(pki.ParseBundle(w.secret("db").Data[keyAuthority])); count != 1 {
		t.Errorf("%d CAs are trusted in the end", count)
	}
}

func TestAChangedSpecWaitsOnlyForTheKubeletsWhileTheCAIsReplaced(t *testing.T) {
	for _, stuck := range []string{"none", "app"} {
		w := newWorld(t)
		w.add("db")
		w.add("app")
		w.settle()
		w.refuses = func(object client.Object) bool {
			_, isSecret := object.(*corev1.Secret)
			return isSecret && object.GetName() == stuck
		}
		w.deleteSecret(berth.AuthoritySecretName)
		w.editSpec("db", func(spec *berth.CertificateSpec) { spec.DNSNames = append(spec.DNSNames, "orders") })
		w.settle()
		w.wantReasons("db", reasonAwaitingTrust, reasonAwaitingTrust)

		w.clock.Step(mountingTime)
		w.settle()
		w.wantReasons("db", reasonValid, reasonCurrent)
		w.must(w.accepts(w.secret("db"), w.secret("db"), "orders"))
	}
}

func TestACAThatIsRestoredFromABackupOverlapsWithItsSuccessor(t *testing.T) {
	w := newWorld(t)
	w.add("db")
	w.settle()
	backup := w.secret(berth.AuthoritySecretName)
	w.clock.Step(time.Hour)
	w.deleteSecret(berth.AuthoritySecretName)
	w.settle()
	w.clock.Step(defaultLifetime)
	w.settle()
	successors := w.secret("db")

	w.editSecret(berth.AuthoritySecretName, func(s *corev1.Secret) {
		s.Annotations = backup.Annotations
		s.Data = backup.Data
	})
	w.settle()
	w.wantReasons("db", reasonValid, reasonAwaitingTrust)
	w.must(w.accepts(successors, w.secret("db"), "db"))
	w.must(w.accepts(w.secret("db"), successors, "db"))

	w.clock.Step(defaultLifetime)
	w.settle()
	w.wantReasons("db", reasonValid, reasonCurrent)
	if !bytes.Equal(w.secret("db").Data[keyAuthority], backup.Data[keyAuthority]) {
		t.Error("in the end, the restored CA is not trusted alone")
	}
}

func TestASecretThatIsRestoredFromABackupBringsNoDroppedCABack(t *testing.T) {
	w := newWorld(t)
	w.add("db")
	w.settle()
	backup := w.secret("db")
	w.clock.Step(time.Hour)
	w.deleteSecret(berth.AuthoritySecretName)
	w.settle()
	w.editSecret(berth.AuthoritySecretName, func(s *corev1.Secret) { delete(s.Data, keyRetired) })
	w.settle()

	w.editSecret("db", func(s *corev1.Secret) { s.Data = backup.Data })
	w.settle()

	w.wantReasons("db", reasonValid, reasonCurrent)
	if w.accepts(w.secret("db"), backup, "db") == nil {
		t.Error("the dropped CA is trusted again")
	}
}

func TestEventsGiveTheTrueDeadlineAndNoOther(t *testing.T) {
	for _, stuck := range []string{"none", "app"} {
		w := newWorld(t)
		w.add("db")
		w.add("app")
		w.settle()
		recorder := events.NewFakeRecorder(100)
		w.reconciler.Recorder = recorder
		w.refuses = func(object client.Object) bool {
			_, isSecret := object.(*corev1.Secret)
			return isSecret && object.GetName() == stuck
		}
		w.deleteSecret(berth.AuthoritySecretName)
		w.settle()
		w.refuses = nil
		w.settle()

		close(recorder.Events)
		var deadlines []string
		for event := range recorder.Events {
			if _, deadline, has := strings.Cut(event, "signs this certificate, at "); has {
				deadlines = append(deadlines, deadline)
			}
		}
		if want := []string{"2030-01-16T00:00:00Z", "2030-01-16T00:00:00Z"}; !slices.Equal(deadlines, want) {
			t.Errorf("with %s stuck, the deadlines are %v, want %v", stuck, deadlines, want)
		}
	}
}

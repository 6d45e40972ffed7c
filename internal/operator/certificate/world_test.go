package certificate

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const namespace = "shop"

var errRefused = errors.New("refused by the test")

// world is one namespace. Each Certificate in it has its Secret's name, which is also its DNS name.
type world struct {
	t     *testing.T
	clock *clocktesting.FakeClock
	// user writes without being counted or refused.
	user       client.Client
	reconciler *Reconciler

	writes int
	// refuses picks the operator's writes that fail.
	refuses func(client.Object) bool
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{t: t, clock: clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))}
	scheme := runtime.NewScheme()
	w.must(errors.Join(corev1.AddToScheme(scheme), berth.AddToScheme(scheme)))
	store := fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&berth.Certificate{}).Build()
	w.user = store

	admit := func(object client.Object, write func() error) error {
		if w.refuses != nil && w.refuses(object) {
			return errRefused
		}
		w.writes++
		return write()
	}
	counted := interceptor.NewClient(store, interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			return admit(o, func() error { return c.Create(ctx, o) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.UpdateOption) error {
			return admit(o, func() error { return c.Update(ctx, o) })
		},
		SubResourceUpdate: func(ctx context.Context, c client.Client, _ string, o client.Object, _ ...client.SubResourceUpdateOption) error {
			return admit(o, func() error { return c.Status().Update(ctx, o) })
		},
	})
	w.reconciler = &Reconciler{
		Dependencies: operator.Dependencies{Client: counted, Reader: store, Clock: w.clock, Recorder: &events.FakeRecorder{}},
	}
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func (w *world) add(name string, changes ...func(*berth.CertificateSpec)) {
	w.t.Helper()
	c := &berth.Certificate{ObjectMeta: named(name)}
	c.UID = uuid.NewUUID()
	c.Spec = berth.CertificateSpec{SecretName: name, DNSNames: []berth.DNSName{berth.DNSName(name)}}
	for _, change := range changes {
		change(&c.Spec)
	}
	w.must(w.user.Create(w.t.Context(), c))
}

func lasting(duration time.Duration) func(*berth.CertificateSpec) {
	return func(spec *berth.CertificateSpec) { spec.Duration = &metav1.Duration{Duration: duration} }
}

// pass reconciles once, and returns the wait until the next.
func (w *world) pass() time.Duration {
	w.t.Helper()
	result, err := w.reconciler.Reconcile(w.t.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: namespace}})
	w.must(err)
	return result.RequeueAfter
}

// settle reconciles until nothing is written, as the watches would have it.
func (w *world) settle() time.Duration {
	w.t.Helper()
	for range 5 {
		before := w.writes
		wait := w.pass()
		if w.writes == before {
			return wait
		}
	}
	w.t.Fatal("the operator goes on writing")
	return 0
}

func (w *world) certificate(name string) *berth.Certificate {
	w.t.Helper()
	c := &berth.Certificate{}
	w.must(w.user.Get(w.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, c))
	return c
}

// secret returns an empty one if there is none.
func (w *world) secret(name string) *corev1.Secret {
	w.t.Helper()
	secret := &corev1.Secret{}
	w.must(client.IgnoreNotFound(w.user.Get(w.t.Context(), client.ObjectKey{Namespace: namespace, Name: name}, secret)))
	return secret
}

func (w *world) editSecret(name string, change func(*corev1.Secret)) {
	w.t.Helper()
	secret := w.secret(name)
	change(secret)
	w.must(w.user.Update(w.t.Context(), secret))
}

func (w *world) editSpec(name string, change func(*berth.CertificateSpec)) {
	w.t.Helper()
	c := w.certificate(name)
	change(&c.Spec)
	w.must(w.user.Update(w.t.Context(), c))
}

func (w *world) deleteSecret(name string) {
	w.t.Helper()
	w.must(client.IgnoreNotFound(w.user.Delete(w.t.Context(), &corev1.Secret{ObjectMeta: named(name)})))
}

func (w *world) wantReasons(name, ready, upToDate string) {
	w.t.Helper()
	conditions := w.certificate(name).Status.Conditions
	for conditionType, want := range map[string]string{berth.ConditionReady: ready, berth.ConditionUpToDate: upToDate} {
		got := meta.FindStatusCondition(conditions, conditionType)
		isGood := want == reasonValid || want == reasonCurrent
		if got == nil || got.Reason != want || (got.Status == metav1.ConditionTrue) != isGood {
			w.t.Errorf("%s has the condition %+v, want %s with the reason %s", name, got, conditionType, want)
		}
	}
}

// accepts does what a TLS peer does that has mounted one Secret, and is shown the certificate of another.
func (w *world) accepts(peer, presented *corev1.Secret, name string) error {
	pair, err := tls.X509KeyPair(presented.Data[corev1.TLSCertKey], presented.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(peer.Data[keyAuthority])
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: w.clock.Now()})
	return err
}

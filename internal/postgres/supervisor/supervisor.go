package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
)

// handoverTimeout is how long a primary that is asked to stop tries to switch over first.
const handoverTimeout = time.Minute

type supervisor struct {
	Environment
	api     *apiServer
	patroni *exec.Cmd
	health  health
	// hasRoles is set once the roles have been set up, for as long as this instance is the primary.
	hasRoles atomic.Bool
	// isRestarting is set from before a standby's planned restart. isReplaying follows that, and the start of its container, until
	// the standby has replayed the WAL on its disk.
	isRestarting atomic.Bool
	isReplaying  atomic.Bool

	// Each of these belongs to one duty.
	verdict      verdict
	written      configuration
	loaded       configuration
	needsReload  bool
	appliedRoles roles
	lastRestart  string
}

// Run runs the instance until stop is closed, or it fails.
func Run(ctx context.Context, e Environment, client kubernetes.Interface, stop <-chan struct{}) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	s := &supervisor{Environment: e}

	// Until Patroni runs, there is nothing to stop in good order.
	keepRunning := context.AfterFunc(wait.ContextForChannel(stop), func() { fail(errors.New("it was asked to stop")) })
	if err := s.prepare(ctx, client); err != nil {
		return err
	}
	if !keepRunning() {
		return nil
	}

	exited, err := s.start(ctx, fail)
	if err != nil {
		return err
	}
	select {
	case <-stop:
		go s.shutDown(ctx)
	case <-ctx.Done():
	case err := <-exited:
		fail(errors.Join(errors.New("the process of Patroni has ended"), err))
	}
	select {
	case err := <-exited:
		return err
	case <-ctx.Done():
		// The end of the container kills the server too, unless the pod shares its processes.
		_ = s.stopServer(context.WithoutCancel(ctx))
		_ = s.patroni.Process.Kill()
		return context.Cause(ctx)
	}
}

// prepare writes all that Patroni needs in order to start.
func (s *supervisor) prepare(ctx context.Context, client kubernetes.Interface) (err error) {
	s.api, err = watchAPIServer(ctx, s.Environment, client)
	if err != nil {
		return err
	}
	settings, err := s.api.settings()
	if err != nil {
		return err
	}
	hasData, err := s.hasData()
	if err != nil {
		return err
	}
	if !hasData {
		mayInitialise, err := s.api.mayInitialise(ctx, settings)
		if mayInitialise {
			err = s.initialise(ctx)
		}
		if err != nil {
			return err
		}
	}
	wasStandby, err := s.wasStandby()
	if err != nil {
		return err
	}
	s.isReplaying.Store(wasStandby)
	if err := errors.Join(s.tidyUp(), s.writeConfiguration(ctx, settings)); err != nil {
		return err
	}
	// This has the pod's last address. Patroni does not start if another answers there, as one may after the node has restarted.
	if err := s.api.annotate(ctx, patroni.KeyStatus, ""); err != nil {
		return err
	}
	s.loaded = s.written
	s.lastRestart = s.api.ownAnnotation(instance.AnnotationRestart)
	return nil
}

// start starts Patroni and the duties. The channel gets the result of Patroni's process.
func (s *supervisor) start(ctx context.Context, fail context.CancelCauseFunc) (<-chan error, error) {
	device, err := openWatchdog()
	if err != nil {
		return nil, err
	}
	go func() { fail(watch(device, func() { fail(errStarved) })) }()
	probe := &http.Server{Addr: fmt.Sprint(":", instance.ProbePort), Handler: &s.health, ReadHeaderTimeout: askTimeout}
	go func() { fail(probe.ListenAndServe()) }()

	s.patroni = exec.CommandContext(context.WithoutCancel(ctx), "patroni", instance.PatroniConfigPath) //nolint:gosec // It is a constant.
	s.patroni.Stdout = os.Stdout
	s.patroni.Stderr = os.Stderr
	if err := s.patroni.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() { exited <- s.patroni.Wait() }()

	// Each duty has a goroutine, so that one which waits for the API server or the database holds up no other.
	go repeat(ctx, time.Second, func(ctx context.Context) error { return s.followPatroni(ctx, fail) })
	go repeat(ctx, time.Second/2, s.keepConfiguration)
	go repeat(ctx, time.Second/2, s.keepGuard)
	go repeat(ctx, time.Second, s.keepHoldShort)
	go repeat(ctx, time.Second/2, s.keepRoles)
	go repeat(ctx, time.Second/2, s.followReplay)
	go repeat(ctx, time.Second, s.restartOnRequest)
	go repeat(ctx, 10*time.Second, s.dropLostSlots)
	go repeat(ctx, time.Second/4, s.api.unlabelOldPrimaries)
	return exited, nil
}

// repeat logs an error once, for as long as it stays the same.
func repeat(ctx context.Context, period time.Duration, duty func(context.Context) error) {
	last := ""
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := duty(ctx)
		if err != nil && err.Error() != last {
			klog.FromContext(ctx).Error(err, "A duty has failed, and is tried again")
		}
		last = fmt.Sprint(err)
	}, period)
}

// shutDown has a primary switch over first. That checkpoints while it still serves, and needs no operator.
func (s *supervisor) shutDown(ctx context.Context) {
	logger := klog.FromContext(ctx)
	s.health.leave()
	if s.health.latest().IsPrimary() {
		logger.Info("Switching over before the primary stops")
		ctx, cancel := context.WithTimeout(ctx, handoverTimeout)
		defer cancel()
		// With no candidate named, the standbys hold an election, which one that lacks a commit cannot win.
		if err := tellPatroni(ctx, "/switchover", section{"leader": s.Pod}); err != nil {
			logger.Info("Stopping without a switchover", "reason", err)
		}
	}
	_ = s.patroni.Process.Signal(syscall.SIGTERM) // If it has ended, Run knows.
}

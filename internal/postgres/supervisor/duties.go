package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"syscall"
	"time"

	"k8s.io/klog/v2"

	"berth.dev/berth/internal/postgres/instance"
)

// reloadTime is three of Patroni's rounds. By then it has said which new parameters need a restart. Nothing shows that none does.
const reloadTime = 6 * time.Second

// configuration is all that Patroni must be told to read again when it changes.
type configuration struct {
	patroni      string
	certificates string
}

func (s *supervisor) followPatroni(ctx context.Context, fail context.CancelCauseFunc) error {
	answer, err := askPatroni(ctx)
	if err == nil {
		s.health.note(&answer, s.hasRoles.Load(), time.Now())
		return nil
	}
	s.health.note(nil, false, time.Now())
	if s.health.isHung(time.Now()) {
		fail(fmt.Errorf("there has been no answer from Patroni for %s: %w", longestSilence, err))
	}
	return nil
}

// keepConfiguration follows the settings, the passwords and the certificates. Without settings, the last ones stay in force.
func (s *supervisor) keepConfiguration(ctx context.Context) error {
	settings, err := s.api.settings()
	if err != nil {
		return err
	}
	if err := s.writeConfiguration(ctx, settings); err != nil {
		return err
	}
	if s.loaded != s.written && s.health.hasAnswered() {
		klog.FromContext(ctx).Info("Having Patroni read its configuration again")
		if err := s.patroni.Process.Signal(syscall.SIGHUP); err != nil {
			return err
		}
		s.loaded = s.written
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	if err := s.api.annotate(ctx, instance.AnnotationRejected, s.verdict.rejected); err != nil || time.Since(s.verdict.at) < reloadTime {
		return err
	}
	return s.api.annotate(ctx, instance.AnnotationParameters, settings.ParametersDigest())
}

func (s *supervisor) writeConfiguration(ctx context.Context, settings instance.Settings) error {
	if !maps.Equal(s.verdict.given, settings.Parameters) {
		checked, err := s.checkParameters(ctx, settings.Parameters)
		if err != nil {
			return err
		}
		s.verdict = checked
	}
	mounted, err := readSecrets()
	if err != nil {
		return err
	}
	config, configErr := s.patroniConfig(s.tags(settings), s.verdict.accepted, mounted)
	encoded, settingsErr := json.Marshal(settings)
	if err := errors.Join(configErr, settingsErr); err != nil {
		return err
	}
	if err := errors.Join(keepFile(instance.PatroniConfigPath, config), keepFile(settingsPath, encoded)); err != nil {
		return err
	}
	s.written = configuration{patroni: string(config), certificates: mounted.certificates}
	return nil
}

// keepRoles sets them up on each new primary, and again when a password changes.
func (s *supervisor) keepRoles(ctx context.Context) error {
	if !s.health.latest().IsPrimary() {
		s.hasRoles.Store(false)
		return nil
	}
	settings, settingsErr := s.api.settings()
	mounted, secretsErr := readSecrets()
	if err := errors.Join(settingsErr, secretsErr); err != nil {
		return err
	}
	wanted := roles{
		database:            settings.Database,
		owner:               settings.Owner,
		appPassword:         mounted.appPassword,
		replicationPassword: mounted.replicationPassword,
	}
	if s.hasRoles.Load() && wanted == s.appliedRoles {
		return nil
	}
	if err := s.applyRoles(ctx, wanted); err != nil {
		return err
	}
	klog.FromContext(ctx).Info("Set up the roles and the database")
	s.appliedRoles = wanted
	s.hasRoles.Store(true)
	return nil
}

// restartOnRequest restarts the server in its pod. The operator says when, so that one instance restarts at a time.
func (s *supervisor) restartOnRequest(ctx context.Context) error {
	request := s.api.ownAnnotation(instance.AnnotationRestart)
	if request == "" || request == s.lastRestart {
		return nil
	}
	latest := s.health.latest()
	if len(latest.Pending) > 0 {
		s.isRestarting.Store(!latest.IsPrimary())
		if !latest.IsPrimary() && !latest.Tags.NoFailover {
			return nil // Patroni first has to take the standby out of elections.
		}
		klog.FromContext(ctx).Info("Restarting the server for new parameters")
		if err := tellPatroni(ctx, "/restart", section{"restart_pending": true}); err != nil {
			return err
		}
	}
	if s.health.isRunning() {
		if s.isRestarting.Load() {
			s.isReplaying.Store(true)
			s.isRestarting.Store(false)
		}
		s.lastRestart = request
	}
	return nil
}

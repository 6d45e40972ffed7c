package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// churnInterval is the time between the ends of two pods.
	churnInterval = 100 * time.Millisecond
	// churnLead is how many pods have ended before a measurement begins, so that it meets the steady state.
	churnLead = 30
)

// startChurn has a small pod start and end on one node after another, until stop is called.
func (b *bench) startChurn(ctx context.Context) (stop func() error, err error) {
	ticker := time.NewTicker(churnInterval)
	for n := range churnLead {
		<-ticker.C
		if err := b.passThrough(ctx, n); err != nil {
			ticker.Stop()
			return nil, err
		}
	}
	stopped := make(chan struct{})
	var churning errgroup.Group
	churning.Go(func() error {
		defer ticker.Stop()
		// Each pod has a goroutine, so that a slow API server does not lower the rate.
		for n := churnLead; ; n++ {
			select {
			case <-ticker.C:
				churning.Go(func() error { return b.passThrough(ctx, n) })
			case <-stopped:
				return nil
			case <-ctx.Done():
				return nil
			}
		}
	})
	return func() error {
		close(stopped)
		return churning.Wait()
	}, nil
}

func (b *bench) passThrough(ctx context.Context, n int) error {
	pods := b.Client.CoreV1().Pods(backgroundNamespace)
	pod := boundPod(fmt.Sprint("passing-", n), b.home(n), memberMilliCPU)
	if _, err := pods.Create(ctx, pod, metav1.CreateOptions{}); err != nil {
		return err
	}
	return pods.Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
}

package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"

	"berth.dev/berth/test/internal/build"
)

// stockReplicas numbers the schedulers that StartStock starts.
var stockReplicas atomic.Int64

// StartStock starts one more kube-scheduler, with a KubeSchedulerConfiguration in YAML, and waits until it is ready. The
// sandbox fills in clientConnection.kubeconfig.
func (c *Cluster) StartStock(ctx context.Context, config string, flags ...string) (*Scheduler, error) {
	return c.StartAsStock(ctx, build.StockScheduler, config, flags...)
}

// StartAsStock is StartStock for any program that is built on kube-scheduler's command.
func (c *Cluster) StartAsStock(ctx context.Context, prog build.Program, config string, flags ...string) (*Scheduler, error) {
	if err := build.Update(ctx, c.root, c.options.Progress, prog); err != nil {
		return nil, err
	}
	name := "kube-scheduler-" + strconv.FormatInt(stockReplicas.Add(1), 10)
	kubeconfig, err := c.writeKubeconfig(name, c.credentials.SchedulerToken)
	if err != nil {
		return nil, err
	}
	path := c.path(name + ".yaml")
	if err := writeSchedulerConfig(path, config, kubeconfig); err != nil {
		return nil, fmt.Errorf("writing the configuration of %s: %w", name, err)
	}
	return c.startScheduler(ctx, name, prog, slices.Concat([]string{"--config=" + path, openMetricsFlag}, flags))
}

// Profile returns one of the scheduler's pprof profiles, such as "heap". The CPU profile is "profile", and takes the
// given number of seconds. For the others, 0 means everything since the start.
func (s *Scheduler) Profile(ctx context.Context, name string, seconds int) ([]byte, error) {
	url := s.URL + "/debug/pprof/" + name
	if seconds > 0 {
		url += "?seconds=" + strconv.Itoa(seconds)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := s.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return body, err
}

package recognise_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/model/recognise"
)

// creatorScript exports a variable as a chart does, for the pod that creates the cluster.
func creatorScript(variable string, replicas int) *v1.PodSpec {
	script := fmt.Sprintf("if first; then\n  export %s=\"%d\"\nfi\nexec server\n", variable, replicas)
	return &v1.PodSpec{Containers: []v1.Container{{Command: []string{"bash", "-c"}, Args: []string{script}}}}
}

func redisShards(t *testing.T, set recognise.Set, size int, pod *v1.PodSpec) string {
	t.Helper()
	r := set.Named("bitnami-redis-cluster")
	shards := make([]string, size)
	for ordinal := range size {
		shard, err := r.Shard(ordinal, size, nil, pod)
		if err != nil {
			t.Fatal(err)
		}
		shards[ordinal] = shard
	}
	return strings.Join(shards, " ")
}

func TestRedisClusterIsPairedAsRedisCliPairsIt(t *testing.T) {
	set := compile(t, "")
	recorded, err := os.ReadFile("testdata/redis-cli.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(recorded)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		question, want, _ := strings.Cut(strings.TrimSpace(line), ": ")
		var size, replicas int
		if _, err := fmt.Sscanf(question, "n=%d r=%d", &size, &replicas); err != nil {
			t.Fatal(err)
		}
		if got := redisShards(t, set, size, creatorScript("REDIS_CLUSTER_REPLICAS", replicas)); got != want {
			t.Errorf("%s: got %s, want %s", question, got, want)
		}
	}
}

func TestWhereRedisClustersReplicasComeFrom(t *testing.T) {
	set := compile(t, "")
	inEnv := &v1.PodSpec{Containers: []v1.Container{{Env: []v1.EnvVar{{Name: "REDIS_CLUSTER_REPLICAS", Value: "2"}}}}}
	notLiteral := &v1.PodSpec{Containers: []v1.Container{{Args: []string{`export REDIS_CLUSTER_REPLICAS="$COUNT"`}}}}
	for name, c := range map[string]struct {
		size int
		pod  *v1.PodSpec
		want string
	}{
		"Valkey's script":       {9, creatorScript("VALKEY_CLUSTER_REPLICAS", 2), "0 1 2 2 0 0 1 1 2"},
		"a variable":            {9, inEnv, "0 1 2 2 0 0 1 1 2"},
		"none":                  {6, creatorScript("REDIS_CLUSTER_REPLICAS", 0), "0 1 2 3 4 5"},
		"one by default":        {6, &v1.PodSpec{}, "0 1 2 2 0 1"},
		"not a literal":         {6, notLiteral, "0 1 2 2 0 1"},
		"too few to have any":   {4, &v1.PodSpec{}, "0 1 2 3"},
		"more than it can have": {2, creatorScript("REDIS_CLUSTER_REPLICAS", 5), "0 0"},
	} {
		if got := redisShards(t, set, c.size, c.pod); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

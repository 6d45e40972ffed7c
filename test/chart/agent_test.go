package chart

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"sigs.k8s.io/yaml"

	"berth.dev/berth/internal/model/measured"
)

func agentPod(t *testing.T, values string) *corev1.Pod {
	t.Helper()
	out, err := template(t, "agent.enabled=true,"+values, "--show-only", "templates/agent/daemonset.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var set appsv1.DaemonSet
	if err := yaml.UnmarshalStrict([]byte(out), &set); err != nil {
		t.Fatal(err)
	}
	return &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
}

func TestTheAgentIsRestrictedButForItsReadOnlyMount(t *testing.T) {
	pod := agentPod(t, "")
	evaluator, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	if err != nil {
		t.Fatal(err)
	}
	restricted := api.LevelVersion{Level: api.LevelRestricted, Version: api.LatestVersion()}
	found := policy.AggregateCheckResults(evaluator.EvaluatePod(restricted, &pod.ObjectMeta, &pod.Spec))
	if diff := cmp.Diff([]string{"restricted volume types"}, found.ForbiddenReasons); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if mounts := pod.Spec.Containers[0].VolumeMounts; len(mounts) != 1 || !mounts[0].ReadOnly {
		t.Errorf("it mounts %+v", mounts)
	}
}

func TestTheSchedulerKnowsTheAgentsPodWhateverItsLabels(t *testing.T) {
	if _, isAgent := measured.AgentIn(agentPod(t, `podLabels.app\.kubernetes\.io/component=other`)); !isAgent {
		t.Error("it does not")
	}
}

func TestTheAgentsPathsReachItAsTyped(t *testing.T) {
	container := agentPod(t, "agent.hostPaths={/mnt/a b/},agent.directories.fast={/mnt/a b/$(NODE)}").Spec.Containers[0]
	for _, want := range []string{"--host-path=/mnt/a b/", "--directory=fast=/mnt/a b/$$(NODE)"} {
		if !slices.Contains(container.Args, want) {
			t.Errorf("the arguments %q lack %q", container.Args, want)
		}
	}
	if got := container.VolumeMounts[0].MountPath; got != "/host/mnt/a b" {
		t.Errorf("it is mounted at %q", got)
	}
}

func TestTheChartAndTheAgentAgreeOnAReserve(t *testing.T) {
	for text, isValid := range map[string]bool{
		"0%": true, "90%": true, "20Gi": true, "1.5Ti": true, "500Mi": true, "10G": true,
		"91%": false, "-1%": false, "7.5%": false, "15": false, "0.15": false, "20GB": false, "500m": false,
	} {
		out, chartErr := template(t, "agent.enabled=true,agent.reserve="+text)
		agentErr := new(measured.Reserve).Set(text)
		if (chartErr == nil) != isValid || (agentErr == nil) != isValid || (!isValid && !strings.Contains(out, "agent.reserve")) {
			t.Errorf("for %s the chart gives %v, and the agent %v", text, chartErr, agentErr)
		}
	}
}

func TestTheAgentIsRootOnlyOverNarrowMounts(t *testing.T) {
	for _, paths := range []string{"", ",agent.hostPaths={/mnt,/run/}"} {
		out, err := template(t, "agent.enabled=true,agent.readPrivateVolumes=true"+paths)
		if err == nil || !strings.Contains(out, "agent.hostPaths") {
			t.Errorf("with %q helm gave %v, want an error about agent.hostPaths", paths, err)
		}
	}
	pod := agentPod(t, "agent.readPrivateVolumes=true,agent.hostPaths={/mnt}")
	if added := pod.Spec.Containers[0].SecurityContext.Capabilities.Add; !slices.Equal(added, []corev1.Capability{"DAC_OVERRIDE"}) {
		t.Errorf("it has the capabilities %v", added)
	}
}

package main

import (
	"context"
	"math"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	resourcehelper "k8s.io/component-helpers/resource"

	"berth.dev/berth/test/internal/observe"
	"berth.dev/berth/test/perf/report"
)

// placement is what a scheduler made of one namespace, as the API has it.
type placement struct {
	// hosts are the nodes of each group's bound pods.
	hosts map[string][]string
	// stuck counts the pods that have no node.
	stuck int
	// milliCPU and diskBytes are what each node has given.
	milliCPU, diskBytes map[string]int64
}

func readPlacement(ctx context.Context, client kubernetes.Interface, namespace string) (placement, error) {
	p := placement{hosts: map[string][]string{}, milliCPU: map[string]int64{}, diskBytes: map[string]int64{}}
	pods, err := client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return p, err
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		if !observe.IsBound(pod) {
			p.stuck++
			continue
		}
		p.hosts[pod.Labels[groupLabel]] = append(p.hosts[pod.Labels[groupLabel]], pod.Spec.NodeName)
		requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
		p.milliCPU[pod.Spec.NodeName] += requests.Cpu().MilliValue()
	}
	volumes, err := client.CoreV1().PersistentVolumes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return p, err
	}
	for i := range volumes.Items {
		spec := &volumes.Items[i].Spec
		// The driver gives each volume one requirement: its node, or its zone.
		where := spec.NodeAffinity.Required.NodeSelectorTerms[0].MatchExpressions[0]
		if spec.ClaimRef.Namespace == namespace && where.Key == corev1.LabelHostname {
			p.diskBytes[where.Values[0]] += spec.Capacity.Storage().Value()
		}
	}
	return p, nil
}

func (p *placement) evenness(machines map[string]machine) report.Evenness {
	var cpu, disk []float64
	for name, m := range machines {
		cpu = append(cpu, float64(p.milliCPU[name])/float64(m.cpus*1000))
		disk = append(disk, float64(p.diskBytes[name])/float64(m.diskGiB<<30))
	}
	return report.Evenness{CPU: deviation(cpu), Disk: deviation(disk)}
}

// deviation returns the standard deviation of a population.
func deviation(values []float64) float64 {
	var mean, variance float64
	for _, v := range values {
		mean += v / float64(len(values))
	}
	for _, v := range values {
		variance += (v - mean) * (v - mean) / float64(len(values))
	}
	return math.Sqrt(variance)
}

// zoneSafe reports whether a majority of the members, given by their zones, outlives the loss of any zone.
func zoneSafe(memberZones []string) bool {
	inZone := map[string]int{}
	for _, zone := range memberZones {
		inZone[zone]++
		survivors := len(memberZones) - inZone[zone]
		if survivors <= len(memberZones)/2 {
			return false
		}
	}
	return len(memberZones) > 0
}

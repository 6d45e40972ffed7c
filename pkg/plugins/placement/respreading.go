package placement

import (
	"context"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/noderesources"

	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/model/survival"
	"berth.dev/berth/internal/model/topology"
	"berth.dev/berth/internal/scheduler/events"
)

// A member whose volume can follow it shares a node once its returnTimeout has passed. Berth moves nothing, so it tells the
// member when a restart would part them again. That is kept in memory. After a restart of the scheduler, the audit still says so.

// respreadInterval is how often the members that share a node are looked at.
const respreadInterval = 2 * time.Second

// doubledUp are the members that have been bound beside another, and have not been told yet.
type doubledUp struct {
	mu   sync.Mutex
	pods map[types.UID]*v1.Pod
}

func (d *doubledUp) add(pod *v1.Pod) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pods == nil {
		d.pods = map[types.UID]*v1.Pod{}
	}
	d.pods[pod.UID] = pod
}

func (d *doubledUp) takeAll() map[types.UID]*v1.Pod {
	d.mu.Lock()
	defer d.mu.Unlock()
	pods := d.pods
	d.pods = nil
	return pods
}

// watchDoubledUp runs until ctx ends.
func (pl *plugin) watchDoubledUp(ctx context.Context) {
	wait.UntilWithContext(ctx, func(context.Context) {
		for _, pod := range pl.doubledUp.takeAll() {
			latest := pl.state.Objects.Latest(pod)
			if latest == nil || latest.DeletionTimestamp != nil {
				continue
			}
			node := pl.placeOfItsOwn(latest)
			if node == "" {
				pl.doubledUp.add(pod)
				continue
			}
			pl.warn(latest, events.CanSpreadAgain, "Pod "+pod.Name+" shares a failure domain with another member, and node "+node+
				" could take it now; delete the pod while the other members are ready, and it returns with its volumes")
		}
	}, respreadInterval)
}

// placeOfItsOwn returns a node that would keep a bound member within the caps, is in service and has the room, or "".
func (pl *plugin) placeOfItsOwn(pod *v1.Pod) string {
	objects := pl.state.Objects
	fleet := objects.Fleet()
	db := objects.Resolve(objects.KeyOf(pod), pod, fleet)
	if db.Subject == nil || db.Err != nil {
		return ""
	}
	p := problem.New(db, pl.state.Profiles.Policy(db, pod), fleet, objects).Returning(true)
	p.Survival.Preferred = false
	ranking := survival.New(p.Survival).Rank(p.Subject)
	current, known := fleet.Index(pod.Spec.NodeName)
	if !known || ranking.Allows(current) {
		return "" // The nodes that exist allow nothing better.
	}
	for node := range ranking.Allowed() {
		name := fleet.Node(node).Name
		if topology.InService(objects.Node(name)) && pl.hasRoom(name, pod) {
			return name
		}
	}
	return ""
}

func (pl *plugin) hasRoom(node string, pod *v1.Pod) bool {
	info := framework.NewNodeInfo(pl.state.Objects.PodsOn(node)...)
	current := pl.state.Objects.Node(node)
	if current == nil {
		return false
	}
	info.SetNode(current)
	return len(noderesources.Fits(pod, info, nil, noderesources.ResourceRequestsOptions{EnablePodLevelResources: true})) == 0
}

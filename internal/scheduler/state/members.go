package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/lru"

	"berth.dev/berth/internal/kube/watch"
	"berth.dev/berth/internal/model/group"
	"berth.dev/berth/internal/scheduler/requeue"
	"berth.dev/berth/internal/scheduler/state/notes"
	"berth.dev/berth/internal/source/statefulsets"
)

// formerSitesKept bounds how many deleted nodes' sites are remembered.
const formerSitesKept = 2000

// followMembers sets up what the model needs, beyond the stores, to know who the members are and where their data is.
func (s *State) followMembers(ctx context.Context, leading <-chan struct{}) error {
	return errors.Join(s.addNotes(ctx, leading), s.watchMigration(), s.rememberSites())
}

// addNotes makes the Notes, and has them written if there is an API server. Their client has a rate limit of its own, so
// that no binding waits behind a note.
func (s *State) addNotes(ctx context.Context, leading <-chan struct{}) error {
	s.Notes = notes.New(s.Objects, s.Profiles, s.Clock)
	s.Notes.Home = s.homeToNote
	server := s.handle.KubeConfig()
	if server == nil {
		return nil
	}
	// It shares the scheduler's connection, whose transport lets no write through without a live lease.
	shared, _ := s.handle.ClientSet().CoreV1().RESTClient().(*rest.RESTClient)
	if shared == nil {
		return nil // A fake client has no connection.
	}
	server = rest.CopyConfig(server)
	server.RateLimiter = nil
	client, err := kubernetes.NewForConfigAndClient(server, shared.Client)
	if err != nil {
		return fmt.Errorf("making a client for notes: %w", err)
	}
	if err := s.Notes.Watch(s.handle.SharedInformerFactory()); err != nil {
		return fmt.Errorf("watching for outdated notes: %w", err)
	}
	go s.Notes.Run(ctx, client, leading)
	return nil
}

// watchOtherSets follows the StatefulSets of other API groups. The recognisers must be set, since they index each one.
func (s *State) watchOtherSets(ctx context.Context) (err error) {
	server := s.handle.KubeConfig()
	if server == nil {
		return nil
	}
	s.OtherSets, err = statefulsets.Watch(ctx, server, s.Objects.Sets, func(before, after *appsv1.StatefulSet) {
		s.setChanged(before, after)
		s.Notes.SetChanged(before, after)
	})
	return err
}

// watchMigration has pins derived again when a node migrates an in-tree volume plugin to CSI.
func (s *State) watchMigration() error {
	csiNodes := s.handle.SharedInformerFactory().Storage().V1().CSINodes().Informer()
	_, err := csiNodes.AddEventHandler(watch.Handler(func(before, after *storagev1.CSINode) {
		outdated := s.Objects.MigrationChanged(before, after)
		if outdated {
			s.Promises.MarkNode(cmp.Or(before, after).Name)
			s.Waker.Wake(requeue.Nodes{})
		}
	}))
	return err
}

// rememberSites keeps the sites of the latest nodes to be deleted, for the members there whose volumes have no note.
func (s *State) rememberSites() error {
	sites := lru.New(formerSitesKept)
	s.Objects.FormerSite = func(node string) group.Site {
		remembered, _ := sites.Get(node)
		site, _ := remembered.(group.Site)
		return site
	}
	nodes := s.handle.SharedInformerFactory().Core().V1().Nodes().Informer()
	_, err := nodes.AddEventHandler(watch.Handler(func(before, after *v1.Node) {
		if after != nil {
			return
		}
		// Any label may be a level of some policy, and a volume may know the node by either name.
		site := group.NewSite(before, slices.Collect(maps.Keys(before.Labels)))
		sites.Add(before.Name, site)
		sites.Add(before.Labels[v1.LabelHostname], site)
		s.Waker.Wake(requeue.Nodes{})
	}))
	return err
}

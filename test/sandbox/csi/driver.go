package csi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"berth.dev/berth/test/sandbox/internal/reconcile"
)

// DefaultName is the driver's name unless Options gives another.
const DefaultName = "csi.sandbox.berth.dev"

const workers = 8

// Options configures a Driver. The zero value is a driver that tracks capacity and publishes it at once.
type Options struct {
	// Name is the name of the CSIDriver, and the provisioner of its classes.
	Name string
	// PublishDelay is how long a measurement of free space takes to reach the API, unless a pool sets its own.
	PublishDelay time.Duration
	// NoCapacityTracking leaves storageCapacity off in the CSIDriver, and publishes nothing.
	NoCapacityTracking bool
}

// Driver is a running simulated driver. Its methods are safe for concurrent use.
type Driver struct {
	options  Options
	client   kubernetes.Interface
	recorder record.EventRecorder

	claims         corelisters.PersistentVolumeClaimLister
	volumes        corelisters.PersistentVolumeLister
	nodes          corelisters.NodeLister
	storageClasses storagelisters.StorageClassLister

	claimQueue, volumeQueue, nodeQueue *reconcile.Queue[cache.ObjectName]
	publishQueue                       *reconcile.Queue[*pool]

	// followPods starts watchPods, once.
	followPods func() error

	// mu guards the fields below and all that they point to. It is never held across an API call.
	mu           sync.Mutex
	classes      map[string]*class
	allocations  map[string]*allocation // by the name of the PersistentVolume
	failingNodes sets.Set[string]
	// provisioners are the names that it answers to.
	provisioners sets.Set[string]
}

// Start registers the driver and runs it until ctx ends. It has no room until AddPool is called.
func Start(ctx context.Context, client kubernetes.Interface, options Options) (*Driver, error) {
	options.Name = cmp.Or(options.Name, DefaultName)
	_, err := client.StorageV1().CSIDrivers().Create(ctx, &storagev1.CSIDriver{
		ObjectMeta: metav1.ObjectMeta{Name: options.Name},
		Spec:       storagev1.CSIDriverSpec{AttachRequired: new(false), StorageCapacity: new(!options.NoCapacityTracking)},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("registering CSI driver %s: %w", options.Name, err)
	}

	factory := informers.NewSharedInformerFactory(client, 0)
	core := factory.Core().V1()
	d := &Driver{
		options:        options,
		client:         client,
		recorder:       reconcile.NewRecorder(ctx, client, options.Name),
		claims:         core.PersistentVolumeClaims().Lister(),
		volumes:        core.PersistentVolumes().Lister(),
		nodes:          core.Nodes().Lister(),
		storageClasses: factory.Storage().V1().StorageClasses().Lister(),
		classes:        map[string]*class{},
		allocations:    map[string]*allocation{},
		failingNodes:   sets.New[string](),
		provisioners:   sets.New(options.Name),
	}
	d.followPods = sync.OnceValue(func() error { return d.watchPods(ctx, factory) })
	d.claimQueue = reconcile.NewQueue(d.syncClaim)
	d.volumeQueue = reconcile.NewQueue(d.syncVolume)
	d.nodeQueue = reconcile.NewQueue(d.syncNode)
	d.publishQueue = reconcile.NewQueue(d.syncCapacity)

	if err := errors.Join(
		feed(d.claimQueue, core.PersistentVolumeClaims().Informer()),
		feed(d.volumeQueue, core.PersistentVolumes().Informer()),
		feed(d.nodeQueue, core.Nodes().Informer()),
	); err != nil {
		return nil, fmt.Errorf("watching claims, volumes and nodes: %w", err)
	}
	factory.StartWithContext(ctx)
	err = factory.WaitForCacheSyncWithContext(ctx).AsError()
	go d.claimQueue.Run(ctx, workers)
	go d.volumeQueue.Run(ctx, workers)
	go d.nodeQueue.Run(ctx, workers)
	go d.publishQueue.Run(ctx, workers)
	return d, err
}

// StorageClass returns an expandable WaitForFirstConsumer class of this driver, for the caller to adjust and create.
func (d *Driver) StorageClass(name string) *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta:           metav1.ObjectMeta{Name: name},
		Provisioner:          d.options.Name,
		VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
		AllowVolumeExpansion: new(true),
	}
}

// feed adds the name of every object that changes to the queue.
func feed(queue *reconcile.Queue[cache.ObjectName], informer cache.SharedIndexInformer) error {
	enqueue := func(obj any) {
		if name, err := cache.DeletionHandlingObjectToName(obj); err == nil {
			queue.Add(name)
		}
	}
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    enqueue,
		UpdateFunc: func(_, obj any) { enqueue(obj) },
		DeleteFunc: enqueue,
	})
	return err
}

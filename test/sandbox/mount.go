package sandbox

import (
	"context"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
	volumeutil "k8s.io/kubernetes/pkg/volume/util"
)

// mountSecret keeps a directory in step with one of Berth's Secrets until the cluster closes, with the kubelet's own writer.
func (c *Cluster) mountSecret(name, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	writer, err := volumeutil.NewAtomicWriter(dir, name)
	if err != nil {
		return err
	}
	write := func(obj any) {
		files := map[string]volumeutil.FileProjection{}
		for key, data := range obj.(*corev1.Secret).Data {
			files[key] = volumeutil.FileProjection{Data: data, Mode: 0o600}
		}
		if err := writer.Write(files, nil); err != nil {
			klog.Background().Error(err, "Mounting a Secret", "name", name)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(c.Client.CoreV1().RESTClient(), "secrets", BerthNamespace,
			fields.OneTermEqualSelector("metadata.name", name)),
		ObjectType: &corev1.Secret{},
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: write, UpdateFunc: func(_, obj any) { write(obj) }},
	})
	ctx, cancel := context.WithCancel(context.Background())
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stops = append(c.stops, cancel)
	go informer.RunWithContext(ctx)
	return nil
}

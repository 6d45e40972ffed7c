package cluster

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/dynamic"

	"berth.dev/berth/internal/custom"
	"berth.dev/berth/internal/recognise"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	config "berth.dev/berth/pkg/apis/config/v1"
)

// Settings are the same for every profile, because profiles share their members and their seats.
type Settings struct {
	Recognisers []config.Recogniser
	SeatTimeout time.Duration
}

// Profile is what may differ between profiles.
type Profile struct {
	DefaultPolicy berth.Placement
}

// Configure adds a profile whose pods get seats. Call it from a plugin's factory.
func (c *Cluster) Configure(ctx context.Context, name string, profile Profile, settings Settings) error {
	c.profiles[name] = profile
	if c.settings != nil {
		if !reflect.DeepEqual(*c.settings, settings) {
			return errors.New("recognisers and seatTimeout must be the same in every profile")
		}
		return nil
	}
	recognisers, err := recognise.New(field.NewPath("recognisers"), settings.Recognisers)
	if err != nil {
		return err
	}
	c.settings, c.Index.Recognisers = &settings, recognisers

	// A scheduler that runs on a snapshot has no API server.
	var client dynamic.Interface
	if kubeConfig := c.handle.KubeConfig(); kubeConfig != nil {
		if client, err = dynamic.NewForConfig(kubeConfig); err != nil {
			return fmt.Errorf("making a client for custom resources: %w", err)
		}
	}
	c.sources = custom.Watch(ctx, client, c.namespaceChanged)
	c.Index.Declared, c.Index.Gang = c.sources.Declared, c.sources.MinMember
	return nil
}

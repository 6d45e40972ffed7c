package state

import (
	"context"
	"errors"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/model/recognise"
	"berth.dev/berth/internal/source/declared"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	berthconfig "berth.dev/berth/pkg/apis/config/v1"
)

// Settings are the same for every profile, because profiles share their members and their seats.
type Settings struct {
	Recognisers []berthconfig.Recogniser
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
	if c.handle.KubeConfig() == nil {
		c.sources = declared.Fixed(declared.ObjectsIn(ctx))
	} else if c.sources, err = declared.Watch(ctx, c.handle.KubeConfig(), c.namespaceChanged); err != nil {
		return err
	}
	c.Index.Declared, c.Index.Gang = c.sources.Declared, c.sources.MinMember
	return nil
}

package image

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing/fstest"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// contents is what an image is made of.
type contents struct {
	// base, if set, is the layer below files.
	base   fs.FS
	files  fstest.MapFS
	config oci.ImageConfig
}

func newContents() *contents { return &contents{files: fstest.MapFS{}} }

// add puts a file of this machine into the image, at a path with no leading slash.
func (c *contents) add(source, path string) error {
	data, readErr := os.ReadFile(filepath.Clean(source))
	info, statErr := os.Stat(source)
	if err := errors.Join(readErr, statErr); err != nil {
		return err
	}
	// The user's umask must not keep the image's user out.
	mode := fs.FileMode(0o644)
	if info.Mode()&0o100 != 0 {
		mode = 0o755
	}
	c.files[path] = &fstest.MapFile{Data: data, Mode: mode}
	return nil
}

// save writes the image in the format of docker save, which containerd, kind and podman all load.
func (c *contents) save(path, reference string) error {
	config := oci.Image{
		Platform: oci.Platform{OS: "linux", Architecture: runtime.GOARCH},
		Config:   c.config,
		RootFS:   oci.RootFS{Type: "layers"},
	}
	archive := fstest.MapFS{}
	var layerNames []string
	for i, layer := range []fs.FS{c.base, c.files} {
		if layer == nil {
			continue
		}
		data, err := tarOf(layer)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("layer%d.tar", i)
		archive[name] = &fstest.MapFile{Data: data, Mode: 0o644}
		layerNames = append(layerNames, name)
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, digest.FromBytes(data))
	}

	manifest := []map[string]any{{"Config": "config.json", "RepoTags": []string{reference}, "Layers": layerNames}}
	for name, value := range map[string]any{"config.json": config, "manifest.json": manifest} {
		data, err := json.Marshal(value)
		if err != nil {
			return err
		}
		archive[name] = &fstest.MapFile{Data: data, Mode: 0o644}
	}
	data, err := tarOf(archive)
	if err != nil {
		return err
	}
	// Another lab may be reading the archive that this one replaces.
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func tarOf(files fs.FS) ([]byte, error) {
	var buffer bytes.Buffer
	writer := tar.NewWriter(&buffer)
	if err := writer.AddFS(files); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return buffer.Bytes(), nil
}

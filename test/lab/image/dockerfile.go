package image

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"berth.dev/berth/test/internal/process"
	"berth.dev/berth/test/lab/supply"
)

// dockerfile is what Berth's Dockerfile says of its image. No engine is at hand to follow it, and no base image, so the
// lab runs the build stage's command in the repository itself, and puts the last stage together.
type dockerfile struct {
	// command builds the programs.
	command string
	// copies maps a pattern of files in the repository to a directory of the image.
	copies     map[string]string
	user       string
	entrypoint []string
}

var (
	mountFlag = regexp.MustCompile(`--mount=\S+\s*`)
	// copyFromBuild matches the one form of COPY that the last stage may use.
	copyFromBuild = regexp.MustCompile(`^--from=build((?:\s+/src/\S+)+)\s+(/|/\S*/)$`)
)

// parseDockerfile refuses what it does not understand, so that the lab's image cannot drift from the real one unnoticed.
func parseDockerfile(text string) (*dockerfile, error) {
	d := &dockerfile{copies: map[string]string{}}
	stage := 0
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", " ")) {
		line = strings.TrimSpace(strings.ReplaceAll(line, "$TARGETARCH", runtime.GOARCH))
		instruction, arguments, _ := strings.Cut(line, " ")
		var err error
		switch {
		case line == "" || strings.HasPrefix(line, "#"):
		case instruction == "FROM":
			stage++
		case stage == 1 && instruction == "RUN":
			d.command = mountFlag.ReplaceAllString(arguments, "")
		case stage > 1:
			err = d.addToLastStage(instruction, arguments)
		}
		if err != nil {
			return nil, fmt.Errorf("the Dockerfile's line %q: %w", line, err)
		}
	}
	return d, nil
}

func (d *dockerfile) addToLastStage(instruction, arguments string) error {
	switch instruction {
	case "ARG", "LABEL", "EXPOSE": // They change nothing that a kubelet runs.
		return nil
	case "USER":
		d.user = arguments
		return nil
	case "ENTRYPOINT":
		return json.Unmarshal([]byte(arguments), &d.entrypoint)
	case "COPY":
		match := copyFromBuild.FindStringSubmatch(arguments)
		if match == nil {
			return errors.New("the lab copies only files of the build stage's /src, into a directory")
		}
		for source := range strings.FieldsSeq(match[1]) {
			d.copies[strings.TrimPrefix(source, "/src/")] = match[2]
		}
		return nil
	}
	return errors.New("the lab does not know this instruction")
}

func makeBerth(ctx context.Context, cache supply.Cache) (*contents, error) {
	text, err := os.ReadFile(filepath.Join(cache.Root, "Dockerfile"))
	if err != nil {
		return nil, err
	}
	d, err := parseDockerfile(string(text))
	if err != nil {
		return nil, err
	}
	if err := (process.Command{Dir: cache.Root, Args: []string{"sh", "-c", d.command}}).Run(ctx); err != nil {
		return nil, err
	}

	c := newContents()
	c.config.User = d.user
	c.config.Entrypoint = d.entrypoint
	for pattern, dir := range d.copies {
		sources, _ := filepath.Glob(filepath.Join(cache.Root, pattern)) // A bad pattern matches nothing.
		if len(sources) == 0 {
			return nil, fmt.Errorf("the Dockerfile copies %s, which its build did not make", pattern)
		}
		for _, source := range sources {
			target := strings.TrimPrefix(path.Join(dir, filepath.Base(source)), "/")
			if err := c.add(source, target); err != nil {
				return nil, err
			}
		}
	}
	return c, nil
}

package supervisor

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
)

const (
	// askTimeout is for a question. A request may take as long as a checkpoint does.
	askTimeout = 3 * time.Second
	// caughtUpLag is how far a standby may be behind, and count as current.
	caughtUpLag = "64MB"
)

var restClient = &http.Client{Transport: &http.Transport{
	TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, //nolint:gosec // It calls only its own pod's loopback.
}}

// report is what this instance's Patroni says now.
type report struct {
	patroni.Status
	HasNoLeader bool `json:"cluster_unlocked"`
	isCaughtUp  bool
}

// call returns the body whatever the status is. Only a call with a request is authenticated.
func call(ctx context.Context, path string, request section) (status int, body []byte, err error) {
	url := fmt.Sprintf("https://127.0.0.1:%d%s", instance.PatroniPort, path)
	prepared, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if request != nil {
		prepared, err = newPost(ctx, url, request)
	}
	if err != nil {
		return 0, nil, err
	}
	response, err := restClient.Do(prepared)
	if err != nil {
		return 0, nil, err
	}
	defer func() { _ = response.Body.Close() }() // It was only read.
	body, err = io.ReadAll(response.Body)
	return response.StatusCode, body, err
}

func newPost(ctx context.Context, url string, request section) (*http.Request, error) {
	mounted, err := readSecrets()
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.SetBasicAuth(apiUser, mounted.apiPassword)
	return post, nil
}

func askPatroni(ctx context.Context) (report, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	status, body, err := call(ctx, "/replica?lag="+caughtUpLag, nil)
	if err != nil {
		return report{}, err
	}
	answer := report{isCaughtUp: status == http.StatusOK}
	err = json.Unmarshal(body, &answer)
	return answer, err
}

func tellPatroni(ctx context.Context, path string, request section) error {
	status, body, err := call(ctx, path, request)
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("%s has the answer %d from Patroni: %.200s", path, status, body)
	}
	return err
}

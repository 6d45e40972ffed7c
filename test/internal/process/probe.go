package process

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Probe returns a check that a URL answers 200.
func Probe(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := Fetch(ctx, client, url)
		return err
	}
}

// Fetch returns the body of a URL, and an error unless it answers 200.
func Fetch(ctx context.Context, client *http.Client, url string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
	return string(body), err
}

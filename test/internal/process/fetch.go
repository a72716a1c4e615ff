package process

import (
	"context"
	"fmt"
	"io"
	"net/http"
)

// Fetch returns the body of a page. Any status but 200 is an error, beside the body.
func Fetch(ctx context.Context, client *http.Client, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return body, fmt.Errorf("GET %s: %s", url, resp.Status)
	}
	return body, err
}

// Responds returns a readiness check that wants 200 from url.
func Responds(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := Fetch(ctx, client, url)
		return err
	}
}

package testbed

import (
	"fmt"
	"io"
	"net/http"
)

// Scrape returns the /metrics of a gateway's or a control plane's admin address.
func Scrape(admin string) (string, error) { return get(admin, "/metrics") }

// Ready fails unless the gateway with that admin address is ready.
func Ready(admin string) error { return answersOK(admin, "/readyz") }

func answersOK(admin, path string) error {
	_, err := get(admin, path)
	return err
}

// get fails unless the response is 200.
func get(admin, path string) (string, error) {
	// A compressor would stay in the heap that is being measured.
	client := http.Client{Timeout: Timeout, Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}}
	response, err := client.Get("http://" + admin + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s%s answers %s", admin, path, response.Status)
	}
	text, err := io.ReadAll(response.Body)
	return string(text), err
}

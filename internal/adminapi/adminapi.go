// Package adminapi finds a running stack and calls its admin listener.
package adminapi

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/renameio/v2"

	"github.com/adloom/adloom/internal/web"
)

// RuntimeFile is in the data folder of a stack that is ready.
const RuntimeFile = "runtime.json"

// Runtime says where a stack is.
type Runtime struct {
	PublicURL  string `json:"public_url"`
	AdminURL   string `json:"admin_url"`
	AdminToken string `json:"admin_token"`
	Kafka      string `json:"kafka"`
	Prefix     string `json:"prefix"`
	SQLURL     string `json:"sql_url"`
	SignInKey  string `json:"sign_in_key"`
	DemoURL    string `json:"demo_url,omitempty"`
}

// Read reads the RuntimeFile of a data folder.
func Read(folder string) (r Runtime, err error) {
	encoded, err := os.ReadFile(filepath.Join(folder, RuntimeFile))
	if err == nil {
		err = json.Unmarshal(encoded, &r)
	}
	return r, err
}

// Write writes the RuntimeFile whole, for its owner's eyes only.
func (r Runtime) Write(folder string) error {
	encoded, _ := json.Marshal(r, jsontext.Multiline(true))
	return renameio.WriteFile(filepath.Join(folder, RuntimeFile), append(encoded, '\n'), 0o600, renameio.WithTempDir(folder))
}

// Call returns the body of a successful answer. A refusal is a *web.Problem. headers are names and values.
func (r Runtime) Call(ctx context.Context, method, path string, body []byte, headers ...string) ([]byte, error) {
	answer, err := r.Open(ctx, method, path, body, headers...)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

// Open is Call for an answer that is read as it arrives.
func (r Runtime) Open(ctx context.Context, method, path string, body []byte, headers ...string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, strings.TrimRight(r.AdminURL, "/")+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+r.AdminToken)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from %s; is Adloom running? (%w)", r.AdminURL, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem := web.Fail(response.StatusCode, "%s answered %s", r.AdminURL, response.Status)
	_ = json.UnmarshalRead(response.Body, problem) // a proxy's page leaves it as it is
	return nil, problem
}

// Decode is Call with the answer decoded from JSON.
func (r Runtime) Decode(ctx context.Context, method, path string, body []byte, into any, headers ...string) error {
	answer, err := r.Call(ctx, method, path, body, headers...)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

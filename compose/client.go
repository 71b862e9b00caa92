package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/adloom/adloom/internal/adminapi"
)

// localStack finds a stack by its data folder.
type localStack struct {
	Data string `placeholder:"DIR" help:"The data folder of a running stack. Default: adloom-data, or else adloom-demo."`
}

func (l localStack) find() (adminapi.Runtime, error) {
	running, err := adminapi.Read(cmp.Or(l.Data, dataFolder))
	if l.Data == "" && errors.Is(err, fs.ErrNotExist) {
		running, err = adminapi.Read(demoFolder)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return running, fmt.Errorf("no Adloom is running in %s: start one with adloom up, or name its folder with --data", cmp.Or(l.Data, dataFolder))
	}
	return running, err
}

// client holds the flags of a command that calls the admin listener.
type client struct {
	localStack
	AdminURL   string `name:"admin-url" placeholder:"URL" help:"The admin listener of a stack elsewhere."`
	AdminToken string `placeholder:"TEXT" help:"Its token."`
}

func (c client) stack() (adminapi.Runtime, error) {
	if c.AdminURL == "" {
		return c.find()
	}
	return adminapi.Runtime{AdminURL: c.AdminURL, AdminToken: c.AdminToken}, nil
}

func (c client) open(ctx context.Context, method, path string) (io.ReadCloser, error) {
	stack, err := c.stack()
	if err != nil {
		return nil, err
	}
	return stack.Open(ctx, method, path, nil)
}

// print writes an answer to standard output as it is.
func (c client) print(ctx context.Context, method, path string, body []byte, headers ...string) error {
	stack, err := c.stack()
	if err != nil {
		return err
	}
	answer, err := stack.Call(ctx, method, path, body, headers...)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(answer)
	return err
}

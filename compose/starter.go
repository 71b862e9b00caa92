package compose

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

//go:embed starter.yaml
var starterCatalog []byte

type initCommand struct {
	File string `arg:"" default:"catalog.yaml" help:"Where to write it."`
}

func (c *initCommand) Run() error {
	file, err := os.OpenFile(c.File, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already: name another file", c.File)
	}
	if err != nil {
		return err
	}
	_, err = file.Write(starterCatalog)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	fmt.Printf("Wrote %[1]s. Edit it, start adloom up, and run: adloom apply %[1]s\n", c.File)
	return nil
}

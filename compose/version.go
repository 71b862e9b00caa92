package compose

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

type versionCommand struct{}

// Run prints the version that Go derives from the commit that was built.
func (versionCommand) Run() error {
	build, _ := debug.ReadBuildInfo()
	_, err := fmt.Println("adloom", build.Main.Version, build.GoVersion, runtime.GOOS+"/"+runtime.GOARCH)
	return err
}

// Adloom is a self-hosted ad server and audience platform.
package main

import (
	"os"

	"github.com/adloom/adloom/compose"
)

func main() {
	os.Exit(compose.Main(os.Args[1:]))
}

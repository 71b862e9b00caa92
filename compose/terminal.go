package compose

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// openInput opens a file, or standard input for "-".
func openInput(name string) (*os.File, error) {
	if name == "-" {
		return os.Stdin, nil
	}
	return os.Open(name)
}

func readInput(name string) ([]byte, error) {
	input, err := openInput(name)
	if err != nil {
		return nil, err
	}
	defer input.Close()
	return io.ReadAll(input)
}

// openWithBar is openInput, with a bar to write what is read to.
func openWithBar(name string) (*os.File, *progressbar.ProgressBar, error) {
	file, err := openInput(name)
	if err != nil {
		return nil, nil, err
	}
	size := int64(-1)
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	return file, newBar(size, progressbar.OptionShowBytes(true)), nil
}

// newBar shows only on a terminal. A total of -1 is unknown.
func newBar(total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	return progressbar.NewOptions64(total, append(options,
		progressbar.OptionSetWriter(os.Stderr), progressbar.OptionSetVisibility(term.IsTerminal(int(os.Stderr.Fd()))),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionThrottle(200*time.Millisecond), progressbar.OptionClearOnFinish())...)
}

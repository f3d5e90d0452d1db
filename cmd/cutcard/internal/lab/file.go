package lab

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/cutcard/cutcard/cmd/cutcard/internal/show"
)

// TestFile tests the sample at path, showing progress. "-" is standard input.
func TestFile(path string) (*Report, error) {
	if path == "-" {
		return testShowing("standard input", os.Stdin, -1)
	}
	info, err := os.Stat(path)
	if strings.Contains(path, "://") || err == nil && info.Mode()&(fs.ModeDir|fs.ModeSocket) != 0 {
		return nil, fmt.Errorf("%s is not a file of shuffles; to test a log, give its trust file with --trust", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	size := int64(-1)
	if info != nil && info.Size() > 0 {
		size = info.Size()
	}
	return testShowing(path, file, size)
}

func testShowing(name string, in io.Reader, size int64) (*Report, error) {
	bar := show.NewBar("bytes tested")
	defer bar.End()
	return TestSample(name, io.TeeReader(in, bar.Counting(size)))
}

// SaveHTML writes the page to path.
func (r *Report) SaveHTML(path string) error {
	var page bytes.Buffer
	if err := r.WriteHTML(&page); err != nil {
		return err
	}
	return os.WriteFile(path, page.Bytes(), 0o666)
}

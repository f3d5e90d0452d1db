// Package textfile reads the small files that people save or type.
package textfile

import (
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text of the file at path, without any byte-order mark.
// It refuses a file of more than limit bytes. The path "-" is standard input.
func Read(path string, limit int) ([]byte, error) {
	raw, err := readRaw(path, limit)
	if err != nil {
		return nil, err
	}
	return Decode(raw)
}

func readRaw(path string, limit int) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	raw, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d bytes; is it the right file?", file.Name(), limit)
	}
	return raw, nil
}

// Decode turns the bytes of a saved file into UTF-8 without a byte-order mark.
func Decode(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return text, err
}

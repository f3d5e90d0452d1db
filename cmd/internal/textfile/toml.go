package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
)

const maxTOMLSize = 1 << 20

// An UnknownKeyError names a key that a TOML file may not have.
type UnknownKeyError struct{ Key []string }

func (e *UnknownKeyError) Error() string { return "unknown key " + strings.Join(e.Key, ".") }

// TOML decodes the file at path into value, refusing unknown keys, and returns
// its bytes as they were saved. Errors quote no line, which might hold a misplaced secret.
func TOML(path string, value any) ([]byte, error) {
	raw, err := readRaw(path, maxTOMLSize)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	text, err := Decode(raw)
	if err == nil {
		err = checkKeys(text, reflect.TypeOf(value))
	}
	if err == nil {
		err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(value)
	}
	if malformed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := malformed.Position()
		return nil, fmt.Errorf("%s: line %d, column %d: %w", path, line, column, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return raw, nil
}

// A Duration is written like "90s", "1h30m" or "30d". It is a struct so that a bare
// number is never taken for nanoseconds.
type Duration struct{ time.Duration }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(string(text))
	if number, inDays := strings.CutSuffix(string(text), "d"); inDays {
		var days int64
		days, err = strconv.ParseInt(number, 10, 17) // more would overflow
		d.Duration = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || d.Duration <= 0 {
		return fmt.Errorf(`%.32q is not a positive duration such as "90s" or "10m"`, text)
	}
	return nil
}

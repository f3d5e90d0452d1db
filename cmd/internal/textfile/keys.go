package textfile

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// checkKeys stops at the first key that a type has no field for. The decoder would go
// through the whole file again for each one. All other faults are left to the decoder.
func checkKeys(text []byte, root reflect.Type) error {
	var parser unstable.Parser
	parser.Reset(text)
	top := place{parser: &parser, kind: root}
	for table := top; parser.NextExpression(); {
		var err error
		if line := parser.Expression(); line.Kind == unstable.KeyValue {
			err = table.check(line)
		} else {
			table, err = top.enter(line.Key())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// A place is a table of the file, and the type that it is decoded into.
type place struct {
	parser *unstable.Parser
	key    []string
	kind   reflect.Type
}

func (p place) check(node *unstable.Node) (err error) {
	if node.Kind == unstable.KeyValue {
		if p, err = p.enter(node.Key()); err != nil {
			return err
		}
		node = node.Value()
	}
	for inner := node.Children(); err == nil && inner.Next(); { // of an array or an inline table
		err = p.check(inner.Node())
	}
	return err
}

func (p place) enter(key unstable.Iterator) (place, error) {
	for key.Next() {
		for p.kind.Kind() == reflect.Pointer || p.kind.Kind() == reflect.Slice {
			p.kind = p.kind.Elem()
		}
		name := string(key.Node().Data)
		p.key = append(slices.Clip(p.key), name)
		var fields []reflect.StructField // a plain value has none
		if p.kind.Kind() == reflect.Struct {
			fields = reflect.VisibleFields(p.kind)
		}
		at := slices.IndexFunc(fields, func(field reflect.StructField) bool {
			tag := field.Tag.Get("toml")
			return tag != "" && tag != "-" && strings.ToLower(name) == tag
		})
		if at < 0 {
			return p, fmt.Errorf("line %d: %w", p.parser.Shape(key.Node().Raw).Start.Line, &UnknownKeyError{p.key})
		}
		p.kind = fields[at].Type
	}
	return p, nil
}

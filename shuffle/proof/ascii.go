package proof

import (
	"fmt"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// ASCIIJSON returns JSON text with every character beyond ASCII escaped, such as the dash of a signature line. It
// means the same, and survives being saved in any code page. Text that is ASCII already is returned as it is.
func ASCIIJSON(text []byte) []byte {
	var escaped []byte
	for {
		i := slices.IndexFunc(text, func(c byte) bool { return c >= utf8.RuneSelf })
		if i < 0 && escaped == nil {
			return text
		}
		if i < 0 {
			return append(escaped, text...)
		}
		r, size := utf8.DecodeRune(text[i:])
		escaped = append(slices.Grow(escaped, len(text)+16), text[:i]...)
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
		text = text[i+size:]
	}
}

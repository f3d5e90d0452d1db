package proof

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// DevelopmentPrefix begins the origin of every development appliance. Its key
// is in a software token, so its hands prove nothing. Verifiers point that out.
const DevelopmentPrefix = "dev.cutcard.invalid/"

var errHandNumber = errors.New("a hand's number is 1 to 2^53-1, in decimal without leading zeros")

// CheckOrigin reports whether origin may name a log.
func CheckOrigin(origin string) error {
	if !spelled(origin, 128, func(c byte) bool { return c > ' ' && c <= '~' && c != '+' }) {
		return fmt.Errorf("origin %.140q must be 1 to 128 printable ASCII characters, without space or +", origin)
	}
	return nil
}

// CheckTable reports whether table may name a table.
func CheckTable(table string) error { return checkLabel("table", table) }

func checkLabel(what, label string) error {
	allowed := func(c byte) bool { return alphanumeric(c) || c == '.' || c == '_' || c == ':' || c == '-' }
	if !spelled(label, 64, allowed) || !alphanumeric(label[0]) {
		return fmt.Errorf("%s %.70q must be 1 to 64 of A-Z a-z 0-9 . _ : - and begin with a letter or digit",
			what, label)
	}
	return nil
}

// CheckReason reports whether reason may be given for closing a hand unplayed.
func CheckReason(reason string) error { return checkName("reason", reason) }

// ParseHandNumber reads a hand's number as records and routes write it.
func ParseHandNumber(text string) (uint64, error) {
	n, ok := parseDecimal(text)
	if !ok || n == 0 {
		return 0, errHandNumber
	}
	return uint64(n), nil
}

func checkName(what, name string) error {
	if !spelled(name, 32, func(c byte) bool { return 'a' <= c && c <= 'z' || digit(c) || c == '-' }) {
		return fmt.Errorf("%s %.40q must be 1 to 32 of a-z 0-9 -", what, name)
	}
	return nil
}

// parseDecimal reads 0 to maxNumber, without sign or leading zero.
func parseDecimal(text string) (int64, bool) {
	if !spelled(text, 16, digit) || len(text) > 1 && strings.HasPrefix(text, "0") {
		return 0, false
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil && n <= maxNumber
}

// spelled reports whether text is 1 to most bytes, each of them allowed.
func spelled(text string, most int, allowed func(byte) bool) bool {
	if text == "" || len(text) > most {
		return false
	}
	for i := range len(text) {
		if !allowed(text[i]) {
			return false
		}
	}
	return true
}

func digit(c byte) bool        { return '0' <= c && c <= '9' }
func alphanumeric(c byte) bool { return digit(c) || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
func unprintable(r rune) bool  { return r < ' ' || r > '~' }

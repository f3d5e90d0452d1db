package wire

import (
	"cmp"
	"fmt"
	"net/http"
)

// A Code is a kind of refusal.
type Code string

// The protocol's codes. Only after Unavailable may the step have been logged.
const (
	BadRequest  Code = "bad_request"
	Forbidden   Code = "forbidden"
	NotFound    Code = "not_found"
	OutOfOrder  Code = "out_of_order"
	Conflict    Code = "conflict"
	Archived    Code = "archived"
	TooLarge    Code = "too_large"
	Overloaded  Code = "overloaded"
	Unavailable Code = "unavailable"
)

// An Error is a refusal. Its message names the cause and the way out, and
// never holds a secret.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Errorf makes a refusal with this code.
func (c Code) Errorf(format string, args ...any) *Error {
	return &Error{c, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

var statuses = map[Code]int{
	BadRequest: http.StatusBadRequest, Forbidden: http.StatusForbidden, NotFound: http.StatusNotFound,
	OutOfOrder: http.StatusConflict, Conflict: http.StatusConflict, TooLarge: http.StatusRequestEntityTooLarge,
	Overloaded: http.StatusTooManyRequests, Archived: http.StatusGone,
}

// Status returns the code's HTTP status.
func (c Code) Status() int { return cmp.Or(statuses[c], http.StatusServiceUnavailable) }

// Retry refuses a request that may succeed if it is sent again.
func Retry(cause error) *Error { return Unavailable.Errorf("%v; send the same request again", cause) }

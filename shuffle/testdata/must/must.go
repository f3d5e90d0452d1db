// Package must ends a test on an error that it does not expect. It is in testdata
// so that the tests of every folder can import it, and it is no part of the API.
package must

// Get returns value, or panics with err.
func Get[T any](value T, err error) T {
	Do(err)
	return value
}

// Do panics with err, unless that is nil.
func Do(err error) {
	if err != nil {
		panic(err)
	}
}

package hsm

/*
#cgo linux LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// dlerror is per thread, so it is read in the same call that fails.
static char *load_error(const char *path) {
	void *handle = dlopen(path, RTLD_LAZY);
	if (handle == NULL) return strdup(dlerror());
	dlclose(handle);
	return strdup("it has no C_GetFunctionList");
}
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/miekg/pkcs11"
)

// A library is a PKCS#11 library. Its state belongs to the whole process, so
// all keys share one value for it, and it is never unloaded.
type library struct {
	path  string
	users atomic.Int32

	// inside is held for reading by every call into the library, and for
	// writing to finalize it.
	inside sync.RWMutex
	epoch  int // how often it was finalized; handles do not outlive an epoch

	starting    sync.Mutex
	api         *pkcs11.Ctx
	initialized bool
}

var libraries sync.Map // path → *library

func acquireLibrary(path string) *library {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && filepath.IsAbs(path) {
		path = resolved
	}
	shared, _ := libraries.LoadOrStore(path, &library{path: path})
	l := shared.(*library)
	l.users.Add(1)
	return l
}

func (l *library) release() {
	if l.users.Add(-1) == 0 {
		l.finalize()
	}
}

// enter runs calls with the library initialized.
func (l *library) enter(calls func() error) error {
	l.inside.RLock()
	defer l.inside.RUnlock()
	if err := l.initialize(); err != nil {
		return err
	}
	return calls()
}

func (l *library) initialize() error {
	l.starting.Lock()
	defer l.starting.Unlock()
	if l.initialized {
		return nil
	}
	if l.api == nil {
		if l.api = pkcs11.New(l.path); l.api == nil {
			return fmt.Errorf("cannot load the PKCS#11 module %s: %s", l.path, loadError(l.path))
		}
	}
	if err := l.api.Initialize(); err != nil && !isCode(err, pkcs11.CKR_CRYPTOKI_ALREADY_INITIALIZED) {
		return fmt.Errorf("%s does not initialize; check the library's own configuration: %w", l.path, err)
	}
	l.initialized = true
	return nil
}

// finalize makes the library forget what it knows, such as that the token is
// absent. It does nothing while a call is inside, whose memory it would free.
func (l *library) finalize() {
	if !l.inside.TryLock() {
		return
	}
	defer l.inside.Unlock()
	if l.initialized {
		_ = l.api.Finalize() // Whatever went wrong, initializing is the next step.
		l.initialized = false
		l.epoch++
	}
}

// findToken returns the one token with cfg's label and serial number. Slot numbers are not stable.
func (l *library) findToken(cfg *Config) (slot uint, token pkcs11.TokenInfo, err error) {
	slots, err := l.api.GetSlotList(true)
	if err != nil {
		return 0, token, fmt.Errorf("listing tokens: %w", err)
	}
	var present []string
	matches := 0
	for _, candidate := range slots {
		info, err := l.api.GetTokenInfo(candidate)
		if isCode(err, pkcs11.CKR_TOKEN_NOT_PRESENT, pkcs11.CKR_TOKEN_NOT_RECOGNIZED) {
			continue
		} else if err != nil {
			return 0, token, fmt.Errorf("reading the token in slot %d: %w", candidate, err)
		}
		label, serial := unpad(info.Label), unpad(info.SerialNumber)
		if (cfg.Token == "" || label == cfg.Token) && (cfg.Serial == "" || sameSerial(serial, cfg.Serial)) {
			slot, token = candidate, info
			matches++
		}
		if label != "" {
			present = append(present, fmt.Sprintf("%q with serial %q", label, serial))
		}
	}
	const check = "(present: %s); check the config and the device's connection"
	switch list := cmp.Or(strings.Join(present, ", "), "none"); {
	case matches == 0 && cfg.Serial == "":
		err = fmt.Errorf("no token is labelled %q "+check, cfg.Token, list)
	case matches == 0:
		err = fmt.Errorf("no token has the serial number %q and the label, if one is set "+check, cfg.Serial, list)
	case matches > 1 && cfg.Serial == "":
		err = fmt.Errorf("%d tokens are labelled %q (present: %s); choose one by hsm.serial", matches, cfg.Token, list)
	case matches > 1:
		err = fmt.Errorf("%d tokens have the serial number %q (present: %s); set hsm.token", matches, cfg.Serial, list)
	}
	return slot, token, err
}

// sameSerial overlooks case and leading zeros, in which a library and the print on a device differ.
func sameSerial(reported, given string) bool {
	return reported != "" && strings.EqualFold(strings.TrimLeft(reported, " 0"), strings.TrimLeft(unpad(given), " 0"))
}

// unpad trims a fixed-width field. The standard pads with spaces; some devices use NULs.
func unpad(field string) string { return strings.TrimRight(field, " \x00") }

func isCode(err error, codes ...pkcs11.Error) bool {
	code, ok := errors.AsType[pkcs11.Error](err)
	return ok && slices.Contains(codes, code)
}

// loadError asks the dynamic linker what the binding does not tell.
func loadError(path string) string {
	cPath := C.CString(path)
	defer C.free(unsafe.Pointer(cPath))
	reason := C.load_error(cPath)
	defer C.free(unsafe.Pointer(reason))
	return C.GoString(reason)
}

package steward

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/cli"
)

const maxFormSize = 256 << 10

type (
	route  func(http.ResponseWriter, *http.Request) error
	routes map[string]route
)

// attesterRoutes change nothing. They take turns, so that a flood of them cannot use up the memory or the TPM.
func (s *Steward) attesterRoutes() routes {
	alone := inTurn()
	return routes{
		"boot":     alone(s.proveBoot),
		"identity": alone(s.command("attest identity")),
		"answer":   alone(s.command("attest answer - <challenge")),
		"evidence": alone(s.command("attest evidence --nonce={nonce}")),
	}
}

func (s *Steward) operatorRoutes() routes {
	alone := inTurn() // for those that change the box's own files
	all := routes{
		"status":        s.command("status"),
		"status.json":   s.command("status --json"),
		"hands":         s.command("hands"),
		"doctor":        s.command("doctor"),
		"checkpoint":    s.command("checkpoint"),
		"pause":         s.command("pause"),
		"resume":        s.command("resume"),
		"clear-entropy": s.command("clear entropy"),
		"clear-clock":   s.command("clear clock"),
		"clear-pin":     s.command("clear pin"),
		"void":          s.command("void -- {table} {hand}"),
		"forget":        s.command("forget -- {name}"),
		"retire":        s.command("retire --successor={successor} -- {origin}"),
		"join":          alone(s.command("join --checkpoint=- <checkpoint")),
		"migrate":       alone(s.command("migrate /var/lib/cutcard/data")),
		"seal":          alone(s.seal),
		"init":          alone(s.init),

		"journal":    journal,
		"access-log": s.accessLog,
		"backup":     alone(s.backup),

		"site":               alone(s.replaceSite),
		"upgrade":            alone(s.upgrade(true)),
		"upgrade-unsealed":   alone(s.upgrade(false)),
		"renew-certificate":  alone(s.renewCertificate),
		"switch-certificate": alone(s.switchCertificate),

		"stop": systemctl("stop", "cutcardd.service",
			"cutcardd.socket", "cutcardd-admin.socket", "cutcardd-metrics.socket"),
		"restart":  alone(afterHangUp("restart", "cutcard.target")),
		"reboot":   alone(afterHangUp("start", "reboot.target")),
		"poweroff": alone(afterHangUp("start", "poweroff.target")),
	}
	maps.Copy(all, s.attesterRoutes())
	return all
}

// handler serves POST /NAME, with a form or a signed file. A failure is a 409 with its cause as text.
func (all routes) handler(role string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		run, known := all[name]
		// A page in a browser that holds the client's certificate must not be able to call.
		if !known || r.Header.Get("Origin") != "" || r.Method != http.MethodPost {
			slog.Warn("refused a call", "role", role)
			http.Error(w, fmt.Sprintf("the %s may POST these: %s", role,
				strings.Join(slices.Sorted(maps.Keys(all)), ", ")), http.StatusForbidden)
			return
		}
		// Routes read only r.PostForm: FormValue would also store a multipart body of any size.
		body := r.Body
		r.Body = http.MaxBytesReader(w, body, maxFormSize)
		err := r.ParseForm()
		r.Body = body // a file is still unread, and its route has a limit of its own
		reply := &reply{ResponseWriter: w}
		if err == nil {
			err = run(reply, r)
		}
		slog.Info("a call ended", "role", role, "call", name, "succeeded", err == nil)
		if err != nil && reply.begun {
			panic(http.ErrAbortHandler) // so that half a backup cannot pass for a whole one
		} else if err != nil {
			http.Error(w, cli.Printable(err.Error()), http.StatusConflict)
		}
	})
}

type reply struct {
	http.ResponseWriter
	begun bool
}

func (r *reply) Write(content []byte) (int, error) {
	r.begun = true
	return r.ResponseWriter.Write(content)
}

func (r *reply) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// inTurn returns a wrapper whose routes run one at a time.
func inTurn() func(route) route {
	var turn sync.Mutex
	return func(run route) route {
		return func(w http.ResponseWriter, r *http.Request) error {
			turn.Lock()
			defer turn.Unlock()
			return run(w, r)
		}
	}
}

// command runs cutcardd with the words of line. {FIELD} stands for a field of the form, within one argument, and
// <FIELD gives one as the standard input.
func (s *Steward) command(line string) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		var input string
		var args []string
		for word := range strings.FieldsSeq(line) {
			if field, ok := strings.CutPrefix(word, "<"); ok {
				input = r.PostForm.Get(field)
			} else if before, field, ok := strings.Cut(word, "{"); ok {
				args = append(args, before+r.PostForm.Get(strings.TrimSuffix(field, "}")))
			} else {
				args = append(args, word)
			}
		}
		out, err := s.cutcardd(input, args...)
		if err == nil {
			_, err = w.Write(out)
		}
		return err
	}
}

func systemctl(args ...string) route {
	return func(http.ResponseWriter, *http.Request) error {
		_, err := output(exec.Command("systemctl", args...))
		return err
	}
}

// afterHangUp is for what ends the caller's own proxy.
func afterHangUp(verb, unit string) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Length", "0")
		if err := http.NewResponseController(w).Flush(); err != nil {
			return err
		}
		select {
		case <-r.Context().Done():
		case <-time.After(5 * time.Second):
		}
		return systemctl("--no-block", verb, unit)(w, r)
	}
}

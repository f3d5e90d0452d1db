package steward

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/cutcard/cutcard/cmd/internal/cli"
)

const maxFormSize = 256 << 10

type (
	route  func(http.ResponseWriter, *http.Request) error
	routes map[string]route
)

// attesterRoutes change nothing.
func (s *Steward) attesterRoutes() routes {
	return routes{
		"boot":     s.proveBoot,
		"identity": s.command("attest identity"),
		"answer":   s.command("attest answer - <challenge"),
		"evidence": s.command("attest evidence --nonce={nonce}"),
	}
}

func (s *Steward) operatorRoutes() routes {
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
		"join":          s.alone(s.command("join --checkpoint=- <checkpoint")),
		"migrate":       s.alone(s.command("migrate /var/lib/cutcard/data")),
		"seal":          s.alone(s.seal),
		"init":          s.alone(s.init),

		"journal":    journal,
		"access-log": s.accessLog,
		"backup":     s.alone(s.backup),

		"site":               s.alone(s.replaceSite),
		"upgrade":            s.alone(s.upgrade(true)),
		"upgrade-unsealed":   s.alone(s.upgrade(false)),
		"renew-certificate":  s.alone(s.renewCertificate),
		"switch-certificate": s.alone(s.switchCertificate),

		"stop": systemctl("stop", "cutcardd.service",
			"cutcardd.socket", "cutcardd-admin.socket", "cutcardd-metrics.socket"),
		"restart":  s.alone(afterHangUp("restart", "cutcard.target")),
		"reboot":   s.alone(afterHangUp("start", "reboot.target")),
		"poweroff": s.alone(afterHangUp("start", "poweroff.target")),
	}
	maps.Copy(all, s.attesterRoutes())
	return all
}

// handler serves POST /NAME with a form, or PUT /NAME with a file. A failure is a 409 with its cause as text.
func (all routes) handler(role string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		run, known := all[name]
		// A page in a browser that holds the client's certificate must not be able to call.
		if !known || r.Header.Get("Origin") != "" || r.Method != http.MethodPost && r.Method != http.MethodPut {
			slog.Warn("refused a call", "role", role)
			http.Error(w, fmt.Sprintf("the %s may POST these: %s", role,
				strings.Join(slices.Sorted(maps.Keys(all)), ", ")), http.StatusForbidden)
			return
		}
		var err error
		if r.Method == http.MethodPost {
			r.Body = http.MaxBytesReader(w, r.Body, maxFormSize)
			err = r.ParseForm()
		}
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

func (s *Steward) alone(run route) route {
	return func(w http.ResponseWriter, r *http.Request) error {
		s.changing.Lock()
		defer s.changing.Unlock()
		return run(w, r)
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
				input = r.PostFormValue(field)
			} else if before, field, ok := strings.Cut(word, "{"); ok {
				args = append(args, before+r.PostFormValue(strings.TrimSuffix(field, "}")))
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

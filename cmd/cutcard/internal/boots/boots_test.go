package boots

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/mod/sumdb/note"

	"github.com/cutcard/cutcard/cmd/internal/soft/swtpm"
	"github.com/cutcard/cutcard/cmd/internal/test/rig"
	"github.com/cutcard/cutcard/seedsvc/attest"
	"github.com/cutcard/cutcard/shuffle/facedown"
	"github.com/cutcard/cutcard/shuffle/proof"
	"github.com/cutcard/cutcard/shuffle/testdata/must"
	"github.com/cutcard/cutcard/tpm"
	"github.com/cutcard/cutcard/tpm/verify"
)

var zeros = make(verify.Digest, 32)

// A house has the log's key and a TPM, and logs what it likes.
type house struct {
	tpm    *tpm.Device
	signer note.Signer
	vkey   string
}

func newHouse(t *testing.T) house {
	chip := must.Get(swtpm.Start(rig.Dir(t)))
	t.Cleanup(chip.Stop)
	skey, vkey, err := note.GenerateKey(rand.Reader, "poker.example/a")
	return house{tpm.New(chip.Socket), must.Get(note.NewSigner(must.Get(skey, err))), vkey}
}

func (h house) checkpoint(size int64) string {
	text := proof.Checkpoint{Origin: h.signer.Name(), Size: size}.Text()
	return string(must.Get(note.Sign(&note.Note{Text: text}, h.signer)))
}

func (h house) judge() *Judge {
	return &Judge{
		names: []string{"box"}, enrolments: []*attest.Enrolment{{AK: must.Get(h.tpm.AK())}}, maxGap: time.Hour,
		policies: []*attest.Policy{{LogKey: h.vkey, PCRs: verify.PCRs{0: zeros}, Binary: zeros, Config: zeros, AllowExportedKey: true}},
	}
}

// audit takes a log's records after init, with commas between. "quote REASON SINCE SIZE" is a genuine quote, and a
// duration moves the clock. The trail is saved and taken up again after each record.
func (h house) audit(log string) *Report {
	begin := func() *Trail { return must.Get(h.judge().Begin(h.checkpoint(1))) }
	trail, now, index := begin(), time.Unix(1e9, 0), int64(0)
	fresh := *trail
	for text := range strings.SplitSeq("init, "+log, ", ") {
		if pause, err := time.ParseDuration(text); err == nil {
			now = now.Add(pause)
			continue
		}
		trail.Add(index, h.record(strings.Fields(text), now))
		trail.Report()
		var saved Trail
		must.Do(json.Unmarshal(must.Get(json.Marshal(trail)), &saved))
		trail, index = new(fresh), index+1
		must.Do(trail.GoOnFrom(&saved))
	}
	return trail.Report()
}

func (h house) record(words []string, now time.Time) proof.Record {
	event := &proof.Event{Time: now, Name: words[0]}
	switch {
	case words[0] == "deal":
		return &proof.Deal{Step: proof.Step{Time: now, Table: "t", Hand: 1}}
	case words[0] == "quote":
		number := func(i int) int64 { return must.Get(strconv.ParseInt(words[i], 10, 64)) }
		claims := attest.Claims{Checkpoint: h.checkpoint(number(3)), Binary: zeros, Config: zeros}
		claims.Key.Sensitive, claims.Token.Manufacturer = true, "Soci\xe9t\xe9" // not UTF-8
		event.Fields = must.Get(attest.LogQuote(attest.Statement{Reason: words[1], Since: number(2), Claims: claims}, nil, h.tpm.Quote))
	case len(words) == 3:
		event.Fields = []proof.Field{{Key: words[1], Value: words[2]}}
	}
	return event
}

func TestWhatQuotesVouchFor(t *testing.T) {
	h := newHouse(t)
	const begun = "start, quote start 1 2, "
	for _, c := range []struct {
		name, log string
		hands     Hands
		doubtFrom int64
		failure   string
	}{
		{"honest", begun + "deal, 1h, quote interval 1 4, deal", Hands{Attested: 1, Awaiting: 1}, 0, ""},
		{"a crash, and a long rest", begun + "deal, 9h, start, quote start 4 5", Hands{Unattested: 1}, 0, ""},
		{"a gap", begun + "61m, deal, quote interval 1 4", Hands{Attested: 1}, 0, "a gap"},
		{"a deal during a quote", begun + "deal, deal, quote interval 1 4", Hands{Attested: 1, Awaiting: 1}, 0, ""},
		{"and the next quote", begun + "deal, deal, quote interval 1 4, quote stop 1 6, stop", Hands{Attested: 2}, 0, ""},
		{"an event during a quote", begun + "deal, clock, quote stop 1 4, stop", Hands{Attested: 1}, 0, ""},
		{"deals slipped in before a borrowed quote", "start, deal, deal, quote start 1 2, stop", Hands{Unattested: 2}, 0, ""},
		{"two quotes swapped", begun + "deal, quote interval 1 4, quote interval 1 3", Hands{Attested: 1}, 4, "a replay"},
		{"a start that is left out", begun + "deal, quote start 3 4", Hands{Unattested: 1}, 2, "another made records"},
		{"a deal after the stop", begun + "stop, deal", Hands{Unattested: 1}, 4, "without a quote"},
		{"no quote at a start", "start, deal", Hands{Unattested: 1}, 1, "without a quote"},
		{"a copy that ends just after a takeover", begun + "takeover, 5s, deal", Hands{Awaiting: 1}, 0, ""},
		{"no quote a minute after it", begun + "takeover, 1m, deal", Hands{Unattested: 1}, 3, "without a quote"},
		{"no quote before the next takeover", begun + "takeover, deal, takeover", Hands{Unattested: 1}, 3, "without a quote"},
		{"an idle process with another daemon", "start binary-sha256 ff, stop, start, quote start 3 4, deal, quote stop 3 6",
			Hands{Doubted: 1}, 1, "it loaded the daemon ff"},
		{"an idle process with another config", begun + "takeover config-sha256 ff", Hands{}, 3, "it loaded the config ff"},
		{"an upgrade that names no measurement", begun + "upgrade", Hands{}, 2, "it sealed the PIN"},
	} {
		r, failures := h.audit(c.log), ""
		for _, boot := range r.Boots {
			for _, failure := range boot.Failures {
				failures += failure.Problem
			}
		}
		if r.Hands != c.hands || r.DoubtFrom != c.doubtFrom || r.Passed != (c.failure == "") || !strings.Contains(failures, c.failure) {
			t.Errorf("%s: %+v %s", c.name, r, failures)
		}
	}
	if r := h.audit(begun + "stop, entropy"); len(r.Boots) != 1 {
		t.Errorf("an event in the stop's batch made %d boots", len(r.Boots))
	}
}

func TestAStateIsRefusedOnceAnApprovalIsWithdrawn(t *testing.T) {
	h, other := newHouse(t), slices.Repeat(verify.Digest{1}, 32)
	for want, widen := range map[string]func(*Judge, *attest.Policy){
		"the attestation key": func(j *Judge, _ *attest.Policy) { j.enrolments = append(j.enrolments, &attest.Enrolment{}) },
		"gaps of 7200s":       func(j *Judge, _ *attest.Policy) { j.maxGap *= 2 },
		"a boot with pcr-7":   func(_ *Judge, p *attest.Policy) { p.PCRs = verify.PCRs{7: other} },
		"the daemon 0101":     func(_ *Judge, p *attest.Policy) { p.Binary = other },
		"the image with":      func(_ *Judge, p *attest.Policy) { p.Builds = []attest.Build{{PCRs: verify.PCRs{11: other}}} },
		"the config 0101":     func(_ *Judge, p *attest.Policy) { p.Configs = []verify.Digest{other} },
		"the escrow key":      func(_ *Judge, p *attest.Policy) { p.Escrow = []facedown.Key{{1}} },
		"have been copied":    func(_ *Judge, p *attest.Policy) { p.AllowExportedKey = true },
	} {
		strict, lax := h.judge(), h.judge()
		strict.policies[0].AllowExportedKey = false
		lax.policies = []*attest.Policy{strict.policies[0], new(*strict.policies[0])}
		widen(lax, lax.policies[1])
		narrow, wide := must.Get(strict.Begin(h.checkpoint(1))), must.Get(lax.Begin(h.checkpoint(1)))
		if err := wide.GoOnFrom(narrow); err != nil {
			t.Errorf("approving %s: %v", want, err)
		}
		if err := narrow.GoOnFrom(wide); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

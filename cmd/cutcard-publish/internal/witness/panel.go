// Package witness gathers cosignatures from the witnesses of a trust file.
package witness

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	cosignature "github.com/transparency-dev/formats/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/cmd/internal/logsource"
	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	// Once there is a quorum, the others have this long to join it.
	grace = 100 * time.Millisecond
	// The public witness network allows a log one request a second.
	pace = time.Second
)

// ErrNoQuorum means that a checkpoint cannot be published yet.
var ErrNoQuorum = errors.New("too few witnesses have cosigned, so the public checkpoint stays where it is")

// A Prover proves that head extends its first old entries. It is called concurrently.
type Prover func(head logsource.Head, old int64) (tlog.TreeProof, error)

// A Panel is the witnesses of one log. It is for one goroutine.
type Panel struct {
	trust   *proof.Trust
	prove   Prover
	report  func(name string, err error)
	members []*member
	answers chan answer
	askedAt time.Time
}

type member struct {
	name   string
	remote remote
	busy   bool
	signed proof.Checkpoint
	line   string
}

type answer struct {
	from   *member
	signed proof.Checkpoint
	line   string
	err    error
}

// NewPanel takes each witness that has a URL. Report is told how each request ended.
func NewPanel(trust *proof.Trust, prove Prover, report func(name string, err error)) (*Panel, error) {
	p := &Panel{trust: trust, prove: prove, report: report, answers: make(chan answer, len(trust.Witnesses()))}
	for _, w := range trust.Witnesses() {
		if w.URL == "" {
			report(w.Name, errors.New("its line in the trust file has no URL, so it is never asked"))
			continue
		}
		address, err := url.Parse(w.URL)
		if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Host == "" {
			return nil, fmt.Errorf("the URL of witness %q in the trust file must begin with https:// or http://",
				w.Name)
		}
		key, err := cosignature.NewVerifierForCosignatureV1(w.Key)
		if err != nil {
			return nil, err
		}
		endpoint := address.JoinPath("add-checkpoint").String()
		p.members = append(p.members, &member{name: w.Name, remote: remote{url: endpoint, key: key}})
	}
	return p, nil
}

// Due reports whether it is time for Cosign. A checkpoint that came sooner would go stale while the witnesses rest.
func (p *Panel) Due() bool { return time.Since(p.askedAt) >= pace }

// Cosign returns head with the cosignatures that it has so far, if they make a
// quorum. A slow witness holds nothing up unless the quorum needs it, and its
// answer is kept for the next call.
func (p *Panel) Cosign(ctx context.Context, head logsource.Head) (logsource.Head, error) {
	for len(p.answers) > 0 {
		p.take(<-p.answers)
	}
	asked := map[*member]bool{}
	for _, m := range p.members {
		if !m.busy && m.signed != head.Checkpoint && time.Until(m.remote.notBefore) <= pace {
			m.busy, asked[m], p.askedAt = true, true, time.Now()
			go func() {
				line, err := m.remote.cosign(ctx, head, p.prove)
				p.answers <- answer{m, head.Checkpoint, line, err}
			}()
		}
	}
	var enough <-chan time.Time
	for {
		cosigned, err := p.assemble(head)
		if len(asked) == 0 {
			return cosigned, err
		}
		if err == nil && enough == nil {
			enough = time.After(grace)
		}
		select {
		case a := <-p.answers:
			delete(asked, a.from)
			p.take(a)
		case <-enough:
			return cosigned, err
		case <-ctx.Done():
			return logsource.Head{}, ctx.Err()
		}
	}
}

func (p *Panel) take(a answer) {
	m := a.from
	m.busy = false
	if a.err == nil {
		m.signed, m.line = a.signed, a.line
	}
	p.report(m.name, a.err)
}

func (p *Panel) assemble(head logsource.Head) (logsource.Head, error) {
	signed := head.Signed
	for _, m := range p.members {
		if m.signed == head.Checkpoint {
			signed += m.line
		}
	}
	cosigned, err := logsource.OpenHead(p.trust, signed)
	if err == nil && !cosigned.Witnessed {
		err = ErrNoQuorum
	}
	return cosigned, err
}

package player

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/cutcard/cutcard/shuffle/proof"
)

const publisherTimeout = 15 * time.Second

// Sweep looks once in the public log for each hand whose close it has not yet found there. That finds the steps which
// the game server kept back, and a log that shows the public another history. Hands then has the findings. An error
// says that the publisher could not be read, which accuses nobody.
func (p *Player) Sweep(ctx context.Context) error {
	if p.config.Publisher == "" {
		return errors.New("the player's config names no publisher")
	}
	var pending []uint64
	err := p.update(func(n *notebook) error {
		return n.eachHand(func(h *hand) error {
			if !h.Published {
				pending = append(pending, h.Terms.Hand)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	var failures []error
	for _, number := range pending {
		if err := p.sweep(ctx, number); err != nil {
			failures = append(failures, fmt.Errorf("looking for hand %d in the public log: %w", number, err))
		}
	}
	return errors.Join(failures...)
}

func (p *Player) sweep(ctx context.Context, number uint64) error {
	public, err := p.fetch(ctx, number)
	if err != nil {
		return err
	}
	return p.update(func(n *notebook) error {
		h, err := n.hand(number)
		if errors.Is(err, errUnknownHand) {
			return nil
		} else if err != nil {
			return err
		}
		if public != nil && public.Origin() != n.Origin {
			return errors.New("the publisher serves another log")
		}
		if public != nil {
			h.compare(public, n.overdue(h))
		}
		h.Unpublished = !h.Published && h.records.Close != nil && time.Since(h.Heard) > patience
		if err := n.save(h); err != nil {
			return err
		}
		return n.prune(h)
	})
}

// compare holds the player's records to the public ones, and takes those that the player lacks.
func (h *hand) compare(public *proof.FaceDownHand, overdue bool) {
	file := public.File()
	for i := range min(len(public.Steps), len(h.records.Steps)) {
		if public.Steps[i].Link == h.records.Steps[i].Link {
			continue
		}
		other := *file.Commit
		if i > 0 {
			other = proof.Receipt{Record: file.Steps[len(file.Steps)-1], Proof: file.Proof}
		}
		h.refuse(other, conflict, "The public log has other records for this hand than you were shown: it has forked.")
		h.Published = true
		return
	}
	// The game server's feed for a hand in play is merely on its way, and taking its steps would stop the player.
	if len(public.Steps) > len(h.records.Steps) && (overdue || public.Close != nil || len(h.Refused) > 0) {
		h.records, h.Logged = *public, file
	}
	h.Published = public.Close != nil
}

// fetch returns a hand's verified public records, or nil if the publisher has none yet.
func (p *Player) fetch(ctx context.Context, number uint64) (*proof.FaceDownHand, error) {
	address, err := url.JoinPath(p.config.Publisher, "hands", p.config.Table, fmt.Sprint(number))
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Client{Timeout: publisherTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, nil
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the publisher answered %d", response.StatusCode)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, proof.MaxHandFileSize+1))
	if err != nil {
		return nil, err
	}
	file, err := proof.ParseFaceDownFile(text)
	if err != nil {
		return nil, err
	}
	records := proof.FaceDownFile{Commit: file.Commit, Steps: file.Steps, Proof: file.Proof}
	result := p.config.Trust.VerifyFaceDown(records)
	if len(result.Hand.Steps) != 1+len(file.Steps) {
		return nil, errors.New(result.Problem)
	}
	if commit := result.Hand.Commit; commit.Table != p.config.Table || commit.Hand != number {
		return nil, errors.New("the publisher served another hand")
	}
	return &result.Hand, nil
}

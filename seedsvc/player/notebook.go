package player

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/go-json-experiment/json"
	"go.etcd.io/bbolt"

	"github.com/cutcard/cutcard/shuffle/proof"
)

const (
	format       = 1
	keptVerified = 8 // hands
)

var (
	handsBucket, playerBucket, playerKey = []byte("hands"), []byte("player"), []byte("player")

	errUnknownHand = errors.New("the player has not followed that hand")
)

// A notebook is the player's file during one transaction. Its exported fields are stored.
type notebook struct {
	Format    int
	Table     string
	Origin    string
	Latest    uint64 // the highest hand that was followed
	Seated    bool
	Forgotten uint64 // the highest hand that was deleted

	Offered []secrets
	Spent   []secrets // the latest last; a seat that was missing plays on with its key alone

	config *Config
	hands  *bbolt.Bucket
}

func openFile(path string) (*bbolt.DB, error) {
	// Opening a file that was cut short panics, unless it is only for reading.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, ReadOnly: true})
		if err != nil {
			return nil, err
		}
		err = db.View(func(tx *bbolt.Tx) error {
			if tx.Size() > info.Size() {
				return errors.New("it has been cut short")
			}
			return nil
		})
		if err := errors.Join(err, db.Close()); err != nil {
			return nil, err
		}
	}
	return bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
}

// update makes all of a change durable, or none of it.
func (p *Player) update(change func(*notebook) error) error {
	return p.db.Update(func(tx *bbolt.Tx) error {
		own, err := tx.CreateBucketIfNotExists(playerBucket)
		if err != nil {
			return err
		}
		n := &notebook{Format: format, Table: p.config.Table, config: &p.config}
		if stored := own.Get(playerKey); stored != nil && json.Unmarshal(stored, n) != nil || n.Format != format {
			return errors.New("the player's file is damaged, or from a newer release")
		}
		if n.Table != p.config.Table {
			return fmt.Errorf("the player's file is for the table %s; give each table a file of its own", n.Table)
		}
		if n.hands, err = tx.CreateBucketIfNotExists(handsBucket); err != nil {
			return err
		}
		if err := change(n); err != nil {
			return err
		}
		return put(own, playerKey, n)
	})
}

func put(bucket *bbolt.Bucket, key []byte, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return errors.New("the hand's terms are not valid UTF-8") // the library's error might quote a secret
	}
	return bucket.Put(key, text)
}

func keyOf(number uint64) []byte { return binary.BigEndian.AppendUint64(nil, number) }

func (n *notebook) save(h *hand) error { return put(n.hands, keyOf(h.Terms.Hand), h) }

func (n *notebook) hand(number uint64) (*hand, error) {
	stored := n.hands.Get(keyOf(number))
	if stored == nil {
		return nil, errUnknownHand
	}
	h := new(hand)
	if json.Unmarshal(stored, h) != nil {
		return nil, fmt.Errorf("hand %d is damaged in the player's file", number)
	}
	result := n.config.Trust.VerifyFaceDown(h.Logged)
	if h.records = result.Hand; len(h.records.Steps) != 1+len(h.Logged.Steps) {
		return nil, fmt.Errorf("hand %d in the player's file does not hold under this trust file: %s",
			number, result.Problem)
	}
	return h, nil
}

func (n *notebook) eachHand(visit func(*hand) error) error {
	return n.hands.ForEach(func(key, _ []byte) error {
		h, err := n.hand(binary.BigEndian.Uint64(key))
		if err != nil {
			return err
		}
		return visit(h)
	})
}

// prune deletes a hand if it is old, and nothing is left to see or to report.
func (n *notebook) prune(h *hand) error {
	finished := h.records.Close != nil && (h.Published || n.config.Publisher == "")
	if !finished || h.Terms.Hand+keptVerified > n.Latest || len(n.view(h).Findings) > 0 {
		return nil
	}
	return n.forget(h.Terms.Hand)
}

func (n *notebook) forget(number uint64) error {
	n.Forgotten = max(n.Forgotten, number)
	return n.hands.Delete(keyOf(number))
}

// signed reports whether a trusted log vouches for the receipt, whatever its record says. That is the first check.
func signed(trust *proof.Trust, receipt proof.Receipt) bool {
	return trust.VerifyFaceDown(proof.FaceDownFile{Commit: &receipt}).Checks[0].Problem == ""
}

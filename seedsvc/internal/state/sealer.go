package state

import (
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/chacha20poly1305"
	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/cutcard/cutcard/seedsvc/internal/store"
)

// A Summary describes the appliance as of one batch.
type Summary struct {
	Size int64     `json:"size"`
	Root tlog.Hash `json:"root"`
	Time time.Time `json:"time"` // of the latest record

	Digests
	RowsSound bool `json:"rows_sound,omitzero"` // they were all checked once, and none has been found wrong since

	OpenHands map[string]int `json:"open_hands"` // by client

	Pruned int64            `json:"pruned,omitzero"` // the log's minimum index
	Copies map[string]int64 `json:"copies,omitzero"` // how far each publisher has come, by client

	Paused        bool   `json:"paused,omitzero"`
	Retired       bool   `json:"retired,omitzero"`
	ClockLeapt    bool   `json:"clock_leapt,omitzero"`
	EntropyHalted string `json:"entropy_halted,omitzero"`
}

// A Sealer encrypts and authenticates state with XChaCha20-Poly1305, binding each
// piece to the log and to its place. It is safe for concurrent use.
type Sealer struct {
	vkey    string
	aead    cipher.AEAD
	rowMACs sync.Pool // of hash.Hash
}

// NewSealer derives its keys from the token.
func NewSealer(vkey string, derive func(purpose string) ([32]byte, error)) (*Sealer, error) {
	sealKey, err := derive("seal")
	if err != nil {
		return nil, err
	}
	rowKey, err := derive("table rows")
	if err != nil {
		return nil, err
	}
	aead, err := chacha20poly1305.NewX(sealKey[:])
	return &Sealer{vkey, aead, sync.Pool{New: func() any { return hmac.New(sha256.New, rowKey[:]) }}}, err
}

// SealSummary seals the summary, for the store's head.
func (s *Sealer) SealSummary(head Summary) ([]byte, error) {
	plain, err := json.Marshal(head)
	return s.seal("the head", plain), err
}

// OpenSummary is the inverse of SealSummary.
func (s *Sealer) OpenSummary(sealed []byte) (head Summary, err error) {
	plain, err := s.open("the head", sealed)
	if err != nil {
		return head, err
	}
	err = json.Unmarshal(plain, &head, json.RejectUnknownMembers(true))
	return head, err
}

const scratchSize = 4 << 10

var scratches = sync.Pool{New: func() any { return new([scratchSize]byte) }}

// SealRow seals a table's hand numbers and seeds together.
func (s *Sealer) SealRow(row *Row) (store.Table, error) {
	scratch := scratches.Get().(*[scratchSize]byte)
	defer scratches.Put(scratch)
	plain, err := row.encode(scratch[:0])
	defer clear(plain)
	return store.Table{Name: row.Name, OpenSince: row.openSince(), Sealed: s.seal("table "+row.Name, plain)}, err
}

// OpenRow is the inverse of SealRow.
func (s *Sealer) OpenRow(stored store.Table) (*Row, error) {
	plain, err := s.open("table "+stored.Name, stored.Sealed)
	if err != nil {
		return nil, err
	}
	row, err := decodeRow(stored.Name, plain)
	if err == nil && row.openSince() != stored.OpenSince {
		return nil, fmt.Errorf("%w: the row of table %s misstates its open hands", store.ErrDamaged, stored.Name)
	}
	return row, err
}

// SealPage seals page n of a table's closed hands.
func (s *Sealer) SealPage(table string, n uint64, hands []Steps) (store.Page, error) {
	b := cryptobyte.NewBuilder(nil)
	addSteps(b, hands)
	plain, err := b.Bytes()
	return store.Page{Table: table, N: n, Sealed: s.seal(pagePlace(table, n), plain)}, err
}

// OpenPage is the inverse of SealPage.
func (s *Sealer) OpenPage(page store.Page) ([]Steps, error) {
	plain, err := s.open(pagePlace(page.Table, page.N), page.Sealed)
	if err != nil {
		return nil, err
	}
	hands, err := decodeSteps(plain)
	if err != nil || len(hands) != PageSize {
		return nil, errEncoding
	}
	return hands, nil
}

func pagePlace(table string, n uint64) string {
	return "page " + strconv.FormatUint(n, 10) + " of table " + table
}

// seal returns a random nonce and the ciphertext. The place is part of the
// stored format: it is authenticated, with the log's key.
func (s *Sealer) seal(place string, plain []byte) []byte {
	nonce := make([]byte, chacha20poly1305.NonceSizeX, chacha20poly1305.NonceSizeX+len(plain)+s.aead.Overhead())
	rand.Read(nonce)
	return s.aead.Seal(nonce, nonce, plain, []byte(s.vkey+"\n"+place))
}

func (s *Sealer) open(place string, sealed []byte) ([]byte, error) {
	if len(sealed) >= chacha20poly1305.NonceSizeX {
		nonce, ciphertext := sealed[:chacha20poly1305.NonceSizeX], sealed[chacha20poly1305.NonceSizeX:]
		if plain, err := s.aead.Open(nil, nonce, ciphertext, []byte(s.vkey+"\n"+place)); err == nil {
			return plain, nil
		}
	}
	return nil, fmt.Errorf("%w: %s is missing, or does not open under the token's key", store.ErrDamaged, place)
}

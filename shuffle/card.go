package shuffle

import (
	"fmt"
	"strings"
)

// A Card is 13 × suit + rank: 0 is the two of clubs and 51 the ace of spades.
type Card uint8

const (
	ranks     = "23456789TJQKA"
	suits     = "cdhs"
	cardCount = len(ranks) * len(suits)
)

// ParseCard reads a name such as "As" or "Tc".
func ParseCard(name string) (Card, error) {
	if len(name) == 2 {
		rank, suit := strings.IndexByte(ranks, name[0]), strings.IndexByte(suits, name[1])
		if rank >= 0 && suit >= 0 {
			return Card(len(ranks)*suit + rank), nil
		}
	}
	return 0, fmt.Errorf("%.16q is not a card: want a rank of %s, then a suit of %s", name, ranks, suits)
}

// String returns the card's name, such as "As".
func (c Card) String() string {
	name, err := c.AppendText(nil)
	if err != nil {
		return fmt.Sprintf("Card(%d)", uint8(c))
	}
	return string(name)
}

// AppendText appends the card's name to b.
func (c Card) AppendText(b []byte) ([]byte, error) {
	if int(c) >= cardCount {
		return nil, fmt.Errorf("no card has the id %d", uint8(c))
	}
	return append(b, c.rank(), suits[int(c)/len(ranks)]), nil
}

// MarshalText returns the card's name.
func (c Card) MarshalText() ([]byte, error) { return c.AppendText(nil) }

// UnmarshalText reads a card's name.
func (c *Card) UnmarshalText(name []byte) (err error) {
	*c, err = ParseCard(string(name))
	return err
}

func (c Card) rank() byte { return ranks[int(c)%len(ranks)] }
